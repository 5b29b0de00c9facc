"""Following each call's chain to the definition that it reaches.

It is worked out when asked, from each file's own facts, so a changed file never makes another one stale.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pyramid.projects.code import walker as w
from pyramid.projects.code.modules import Defined, File, Modules, submodule
from pyramid.text.record_words import listed

_CONSTRUCTORS = ("__init__", "constructor")
# Imports, aliases and base classes can go round in circles.
_DEEPEST = 24
# A name that more methods have says too little about which of them is meant.
_MOST_GUESSES = 8


class Symbol(NamedTuple):
    file: File
    name: str

    @property
    def defined(self) -> Defined:
        return self.file.definitions[self.name]


@dataclass(frozen=True)
class Value:
    # "symbol", "instance", "base", "module", "outside", "gives" (a function that gives `inner`), LIST or MAPPING.
    kind: str
    symbol: Symbol | None = None
    # A module is known by the file that imports it and its name there.
    module: tuple[File, str] | None = None
    inner: Value | None = None


class Call(NamedTuple):
    caller: Symbol
    line: int
    certain: bool


_OUTSIDE = Value("outside")


class Graph:
    def __init__(self, modules: Modules) -> None:
        self.modules = modules
        self._values: dict[tuple[File, str, str], Value | None] = {}

    @cached_property
    def callers(self) -> dict[Symbol, list[Call]]:
        found: dict[Symbol, list[Call]] = {}
        for file in self.modules.files.values():
            for scope, line, chain in file.facts["calls"]:
                for target, certain in self._targets(file, scope, chain):
                    found.setdefault(target, []).append(Call(Symbol(file, scope), line, certain))
        return found

    @cached_property
    def _methods(self) -> dict[tuple[str, str], list[Symbol]]:
        found: dict[tuple[str, str], list[Symbol]] = {}
        for file in self.modules.files.values():
            for each in file.definitions.values():
                if each.kind == "method":
                    found.setdefault((file.family, each.name.rpartition(".")[2]), []).append(
                        Symbol(file, each.name)
                    )
        return found

    def _targets(self, file: File, scope: str, chain: str) -> Iterator[tuple[Symbol, bool]]:
        value, name = self._follow(file, scope, chain, 0), chain.rpartition(".")[2]
        if value and value.module and file.family == "script":
            value = self._member(value, "default", 0)
        namesakes = self._methods.get((file.family, name), []) if "." in chain else []
        if value is None:
            if name not in listed("common_methods") and len(namesakes) <= _MOST_GUESSES:
                yield from ((each, False) for each in namesakes)
        elif value.symbol and value.kind in ("symbol", "base"):
            classes = self._lineage(value.symbol, 0)[value.kind == "base" :]
            if value.kind == "symbol":
                yield value.symbol, True
            made = (self._own(each, name) for each in classes for name in _CONSTRUCTORS)
            if constructor := next(filter(None, made), None):
                yield constructor, True
            if value.symbol.defined.kind == "method" and f".{w.BASE}." not in chain:
                yield from ((each, False) for each in namesakes if self._overrides(each, value.symbol))

    def _overrides(self, method: Symbol, called: Symbol) -> bool:
        """Whether a call may end up here instead. In Go, any type may satisfy an interface."""
        own, other = (self._global(e.file, e.name.rpartition(".")[0], 0) for e in (method, called))
        if method == called or not (own and own.symbol and other and other.symbol):
            return False
        if called.file.family == "go":
            return other.symbol.defined.kind == "type"
        return other.symbol in self._lineage(own.symbol, 0)

    def _follow(self, file: File, scope: str, chain: str, depth: int) -> Value | None:
        """None if it is not known, which is not the same as being from outside the project."""
        key = (file, scope, chain)
        if key in self._values or depth > _DEEPEST:
            return self._values.get(key)
        self._values[key] = None
        first, *steps = chain.split(".")
        value = self._named(file, scope, first.replace("/", "."), depth + 1)
        for step in steps:
            value = value and self._step(value, step, depth + 1)
        self._values[key] = value
        return value

    def _named(self, file: File, scope: str, name: str, depth: int) -> Value | None:
        if name in (w.UNKNOWN, w.LITERAL):
            return _OUTSIDE if name == w.LITERAL else None
        while scope:
            around = file.definitions.get(scope)
            if f"{scope}.{name}" in file.definitions and around and around.kind in ("function", "method"):
                return self._value_of(Symbol(file, f"{scope}.{name}"), depth)
            scope = scope.rpartition(".")[0]
        return self._global(file, name, depth) or (None if name in file.definitions else _OUTSIDE)

    def _global(self, file: File, name: str, depth: int) -> Value | None:
        if depth > _DEEPEST:
            return None
        if name in file.imports and (
            name not in file.definitions or file.definitions[name].kind == "variable"
        ):
            module, member = file.imports[name]
            imported = Value("module", module=(file, module))
            return self._member(imported, member, depth + 1) if member else imported
        for each in self.modules.package_of(file):
            if name in each.definitions:
                return self._value_of(Symbol(each, name), depth)
        if (file, "*", name) in self._values:
            return self._values[file, "*", name]
        self._values[file, "*", name] = None
        stars = (
            m
            for bound, module, _, _ in file.facts["imports"]
            if bound == "*"
            for m in self.modules.find(file, module)
        )
        found = self._values[file, "*", name] = next(
            filter(None, (self._global(m, name, depth + 1) for m in stars)), None
        )
        return found

    def _value_of(self, symbol: Symbol, depth: int) -> Value | None:
        if symbol.defined.kind not in ("variable", "property"):
            return Value("symbol", symbol)
        is_holder = symbol.file.family == "script" and not symbol.defined.types and "." not in symbol.name
        return Value("instance", symbol) if is_holder else self._result(symbol, depth)

    def _result(self, symbol: Symbol, depth: int) -> Value | None:
        values = [self._follow(symbol.file, symbol.name, each, depth + 1) for each in symbol.defined.types]
        return next((each for each in values if each and each is not _OUTSIDE), next(iter(values), None))

    def _step(self, value: Value, step: str, depth: int) -> Value | None:
        if step in (w.LIST, w.MAPPING):
            return Value(step, inner=value)
        if step in (w.INDEX, w.EACH):
            return value.inner if value.kind == w.LIST or (value.kind, step) == (w.MAPPING, w.INDEX) else None
        if step == w.BASE:
            return Value("base", value.symbol)
        if step != w.CALL:
            return self._member(value, step, depth)
        if value.module:
            if not self.modules.find(*value.module):
                return _OUTSIDE
            default = self._member(value, "default", depth)
            return self._step(default, step, depth) if default and not default.module else None
        if value.kind == "symbol" and value.symbol:
            is_class = value.symbol.defined.kind in ("class", "type")
            return Value("instance", value.symbol) if is_class else self._result(value.symbol, depth)
        return value.inner if value.kind == "gives" else _OUTSIDE if value is _OUTSIDE else None

    def _member(self, value: Value, name: str, depth: int) -> Value | None:
        if value.module:
            origin, module = value.module
            files = self.modules.find(origin, module)
            if origin.family == "python":
                found = self._global(files[0], name, depth + 1) if files and files[0] is not origin else None
                if not found and (self.modules.find(origin, submodule(module, name)) or not files):
                    return Value("module", module=(origin, submodule(module, name)))
                return found
            if not files:
                return _OUTSIDE
            # CommonJS has no default export, and gives the module itself.
            return self._global(files[0], name, depth + 1) or (value if name == "default" else None)
        if value.symbol:
            for each in self._lineage(value.symbol, depth)[value.kind == "base" :]:
                if member := self._own(each, name):
                    return self._value_of(member, depth)
            return _OUTSIDE if value.kind == "base" else None
        if value.kind == w.MAPPING and name in ("values", "get", "pop", "setdefault"):
            return Value("gives", inner=Value(w.LIST, inner=value.inner) if name == "values" else value.inner)
        return _OUTSIDE

    def _own(self, owner: Symbol, name: str) -> Symbol | None:
        name = f"{owner.name}.{name}"
        return next(
            (Symbol(f, name) for f in self.modules.package_of(owner.file) if name in f.definitions), None
        )

    def _lineage(self, symbol: Symbol, depth: int) -> list[Symbol]:
        """A class and all that it extends, nearest first."""
        found = [symbol]
        for each in found:
            for chain in each.defined.types if each.defined.kind in ("class", "type") else ():
                base = self._follow(each.file, each.name.rpartition(".")[0], chain, depth + 1)
                if base and base.symbol and base.symbol not in found:
                    found.append(base.symbol)
        return found
