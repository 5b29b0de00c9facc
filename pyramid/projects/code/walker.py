"""The walk over a syntax tree that all languages share, and the facts that it gathers.

A value is written as a chain of steps joined by dots, which `graph.py` follows once every file is known:
`Store.().atoms` is the member `atoms` of what calling `Store` gives. Local variables are replaced by their
chains during the walk, so a file's facts depend on that file alone.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

from tree_sitter import Node

CALL, INDEX, EACH, BASE = "()", "[]", "~", "^"
# These make a list, or a mapping, of the value so far.
LIST, MAPPING = "*", "%"
UNKNOWN, LITERAL = "?", "!"
# Longer chains seldom resolve, and generated code can make them endless.
_LONGEST_CHAIN = 300
_DEEPEST = 30
_SIGNATURE_CHARACTERS = 160


@dataclass(frozen=True)
class Scope:
    name: str = ""
    # "module", "class" or "function".
    kind: str = "module"
    # The class whose method this is, or is within.
    owner: str = ""
    values: dict[str, str] = field(default_factory=dict)

    def inner(self, name: str, kind: str) -> Scope:
        return Scope(
            self.qualified(name),
            kind,
            self.qualified(name) if kind == "class" else self.owner,
            {**self.values},
        )

    def qualified(self, name: str) -> str:
        return f"{self.name}.{name}" if self.name else name


Step = tuple[Node | None, Scope] | Callable[[], object]


def words(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def child(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def children(node: Node | None) -> list[Node]:
    return [each for each in node.named_children if each.type != "comment"] if node else []


def then(chain: str, *steps: str) -> str:
    return UNKNOWN if chain == UNKNOWN or len(chain) > _LONGEST_CHAIN else ".".join((chain, *steps))


class Walker:
    """A method named `on_` and a node's type handles such nodes, and returns the steps to take within."""

    # By a node's type: the fields of its object and its member; and the field of what it calls.
    members: ClassVar[dict[str, tuple[str, str]]] = {}
    calls: ClassVar[dict[str, str]] = {}
    # Nodes that have the value of their first child, and those whose value is never the project's own.
    wrappers: ClassVar[tuple[str, ...]] = ()
    literals: ClassVar[tuple[str, ...]] = ()

    def __init__(self) -> None:
        self.definitions: dict[str, tuple[str, str, int, list[str]]] = {}
        self.imports: list[tuple[str, str, str, int]] = []
        self.made: dict[tuple[str, int, str], None] = {}
        self.signatures: list[str] = []

    def walk(self, root: Node) -> None:
        handlers = {name[3:]: getattr(self, name) for name in dir(self) if name.startswith("on_")}
        waiting: list[Step] = [(root, Scope())]
        while waiting:
            if callable(step := waiting.pop()):
                step()
                continue
            node, scope = step
            if node is None:
                continue
            if (kind := node.type) in self.calls:
                self.call(child(node, self.calls[kind]), scope)
            if kind in handlers:
                waiting += reversed(list(handlers[kind](node, scope)))
            else:
                waiting += [(each, scope) for each in reversed(node.named_children) if each.named_child_count]

    def about(self, root: Node) -> str:
        """The comment that opens the file."""
        first = [each.type == "comment" for each in root.named_children[:40]]
        opening = root.named_children[: [*first, False].index(False)]
        return "\n".join(line.strip("/* \t") for each in opening for line in words(each).split("\n"))

    def call(self, callee: Node | None, scope: Scope) -> None:
        if callee is None:
            return
        chain = self.value(callee, scope)
        if chain == UNKNOWN and callee.type in self.members:
            chain = f"{UNKNOWN}.{words(child(callee, self.members[callee.type][1]))}"
        if chain[0] != LITERAL and chain != UNKNOWN:
            self.made[scope.name, callee.end_point[0] + 1, chain] = None

    def value(self, node: Node | None, scope: Scope, depth: int = 0) -> str:
        if node is None or depth > _DEEPEST:
            return UNKNOWN
        if (kind := node.type) == "identifier":
            return scope.values.get(name := words(node), name)
        if kind in self.members:
            holder, member = self.members[kind]
            return then(self.value(child(node, holder), scope, depth + 1), words(child(node, member)))
        if kind in self.calls:
            return then(self.value(child(node, self.calls[kind]), scope, depth + 1), CALL)
        if kind in self.wrappers:
            return self.value(next(iter(children(node)), None), scope, depth + 1)
        return LITERAL if kind in self.literals else self.other_value(node, scope, depth + 1)

    def other_value(self, node: Node, scope: Scope, depth: int) -> str:
        return UNKNOWN

    def define(self, name: str, kind: str, node: Node, types: Iterable[str] = ()) -> None:
        known = [each for each in types if each != UNKNOWN]
        before = self.definitions.get(name)
        if before and kind == "variable":
            before[3].extend(known)
        elif not (before and before[1] == "property"):
            self.definitions[name] = (name, kind, (child(node, "name") or node).start_point[0] + 1, known)
        if kind != "variable" and not before:
            self.signatures.append(words(node).partition("\n")[0][:_SIGNATURE_CHARACTERS])

    def bind(self, target: Node | None, chain: str, scope: Scope) -> Callable[[], None]:
        """A step, so that `x = x.next()` is read with the old `x`."""
        return partial(self._bind, target, chain, scope)

    def _bind(self, target: Node | None, chain: str, scope: Scope) -> None:
        if target is None:
            return
        if target.type in self.members:
            holder, member = (child(target, each) for each in self.members[target.type])
            if scope.owner and self.value(holder, scope) == self.instance(scope):
                self.define(f"{scope.owner}.{words(member)}", "variable", target, [chain])
        elif not target.type.endswith(("identifier", "identifier_pattern")):
            for each in (
                children(target) if "subscript" not in target.type and "index" not in target.type else ()
            ):
                if each.type != "property_identifier" and each.descendant_count < _DEEPEST:
                    self._bind(each, UNKNOWN, scope)
        elif scope.kind == "function":
            scope.values[words(target)] = chain
        else:
            self.define(scope.qualified(words(target)), "variable", target, [chain])

    def instance(self, scope: Scope) -> str:
        """The chain of `self` or `this`. A slash stands for the dot within a nested class's name."""
        return then(scope.owner.replace(".", "/"), CALL) if scope.owner else UNKNOWN

    def returns(self, node: Node, scope: Scope) -> Iterable[Step]:
        if (function := self.definitions.get(scope.name)) and scope.kind == "function" and not function[3]:
            chain = self.value(next(iter(children(node)), None), scope)
            function[3].extend([chain] * (chain[0] not in (UNKNOWN, LITERAL)))
        return [(each, scope) for each in children(node)]
