"""A project's code files, and which of them an import means."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from pyramid.projects.code.languages import LANGUAGES
from pyramid.store.knowledge import Taken

_SCRIPT_ENDINGS = [ending for ending, (family, _, _) in LANGUAGES.items() if family == "script"]


class Defined(NamedTuple):
    name: str
    kind: str
    line: int
    # What a function returns, or what a class extends, as expressions.
    types: list[str]


@dataclass(eq=False)
class File:
    """Its facts are described in parsing.py."""

    path: str
    message: str
    facts: dict[str, Any]

    @property
    def about(self) -> str:
        return str(self.facts.get("about", ""))

    @cached_property
    def family(self) -> str:
        return LANGUAGES[posixpath.splitext(self.path)[1].lower()][0]

    @cached_property
    def definitions(self) -> dict[str, Defined]:
        return {each[0]: Defined(*each) for each in self.facts["definitions"]}

    @cached_property
    def imports(self) -> dict[str, tuple[str, str]]:
        """The module, and the name in it, behind each name that an import binds."""
        return {name: (module, member) for name, module, member, _ in self.facts["imports"]}


class Modules:
    def __init__(self, sources: Sequence[Taken]) -> None:
        files = [File(each.path, each.message, json.loads(each.facts)) for each in sources]
        self.files = {file.path: file for file in files if "definitions" in file.facts}
        self._go_roots = {
            f.facts["module"]: posixpath.dirname(f.path) for f in files if f.facts.get("module")
        }
        self._packages: dict[str, list[File]] = {}
        self._dotted: dict[str, list[File]] = {}
        self._found: dict[tuple[str, str], list[File]] = {}
        for file in self.files.values():
            if file.family == "go":
                self._packages.setdefault(posixpath.dirname(file.path), []).append(file)
            elif file.family == "python":
                self._name_python(file, sources[0].project)

    def _name_python(self, file: File, project: str) -> None:
        """Any folder that is not itself a package may be on the import path."""
        parts = file.path[:-3].removesuffix("__init__").rstrip("/").split("/")
        if "__init__.py" in self.files:
            self._dotted.setdefault(".".join(filter(None, [project, *parts])), []).append(file)
        for start in range(len(parts)):
            if posixpath.join(*parts[:start], "__init__.py") not in self.files:
                self._dotted.setdefault(".".join(parts[start:]), []).append(file)

    def package_of(self, file: File) -> list[File]:
        """The files whose names need no import here."""
        return [file, *self._packages[posixpath.dirname(file.path)]] if file.family == "go" else [file]

    def find(self, origin: File, module: str) -> list[File]:
        """Empty for a module from outside the project. Only a Go package has several files."""
        key = (origin.path, module)
        if key not in self._found:
            search = {"python": self._python, "go": self._go, "script": self._script}[origin.family]
            self._found[key] = search(posixpath.dirname(origin.path), module)
        return self._found[key]

    def imported_by(self, file: File) -> Iterator[tuple[int, File]]:
        for _, module, member, line in file.facts["imports"]:
            inner = self.find(file, submodule(module, member)) if member and file.family == "python" else []
            yield from ((line, each) for each in inner or self.find(file, module))

    def _python(self, folder: str, module: str) -> list[File]:
        name = module.lstrip(".")
        if dots := len(module) - len(name):
            base = posixpath.join(folder, *[".."] * (dots - 1), *filter(None, name.split(".")))
            return self._first(f"{base}.py", posixpath.join(base, "__init__.py"))
        found = self._dotted.get(module, [])
        return sorted(found, key=lambda file: -len(posixpath.commonprefix([file.path, f"{folder}/"])))[:1]

    def _script(self, folder: str, module: str) -> list[File]:
        if module.startswith("."):
            bases = [posixpath.join(folder, module)]
        elif module.startswith(("@/", "~/")):
            # The usual aliases for a package's source folder.
            above = ["/".join(folder.split("/")[:depth]) for depth in range(folder.count("/") + 1, -1, -1)]
            bases = [posixpath.join(each, inner, module[2:]) for each in above for inner in ("src", "")]
        else:
            return []
        # TypeScript names a module by the file that it is compiled to.
        stems = [s for b in bases for s in (b, posixpath.splitext(b)[0], posixpath.join(b, "index"))]
        return self._first(*bases, *(stem + ending for stem in stems for ending in _SCRIPT_ENDINGS))

    def _go(self, _: str, module: str) -> list[File]:
        for root in sorted(self._go_roots, key=len, reverse=True):
            if f"{module}/".startswith(f"{root}/"):
                return self._packages.get(f"{self._go_roots[root]}{module[len(root) :]}".strip("/"), [])
        named = [] if self._go_roots else [each for each in self._packages if module.endswith(f"/{each}")]
        return self._packages[max(named, key=len)] if named else []

    def _first(self, *paths: str) -> list[File]:
        return [self.files[path] for path in map(posixpath.normpath, paths) if path in self.files][:1]


def submodule(module: str, name: str) -> str:
    return module + name if module.endswith(".") else f"{module}.{name}"
