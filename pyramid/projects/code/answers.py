"""What `code` says about a symbol or a file."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator, Sequence

from pyramid.errors import PyramidError
from pyramid.projects.code.graph import Graph, Symbol
from pyramid.projects.code.modules import File, Modules
from pyramid.projects.filters import bears_on, from_root
from pyramid.records import RECORD_TYPES, Atom, Code, Definition, Use
from pyramid.store.atoms import AtomFilter
from pyramid.store.knowledge import Taken
from pyramid.store.space import Store
from pyramid.store.views import with_sources

_MODULE = "<module>"


def answer(store: Store, asked: str, depth: int) -> Code:
    projects: dict[str, list[Taken]] = {}
    for each in store.knowledge.taken():
        if each.kind == "code":
            projects.setdefault(each.project, []).append(each)
    if not projects:
        raise PyramidError("This space holds no code. Run `pyramid ingest PATH` on a project first.")
    definitions: list[Definition] = []
    importers: list[Use] = []
    affected: list[Use] = []
    callers: list[Use] = []
    names: set[str] = set()
    asked = from_root(store, asked).replace("\\", "/").removeprefix("./").removesuffix("()")
    for project, sources in projects.items():
        modules = Modules(sources)
        files = [file for file in modules.files.values() if _is_at(project, file, asked)]
        symbols = [Symbol(f, name) for f in files for name in f.definitions] or _symbols(
            project, modules, asked
        )
        names |= {name.rpartition(".")[2] for file in modules.files.values() for name in file.definitions}
        if not (files or symbols):
            continue
        definitions += [Definition(file.path, "file", project, file.path, 1, file.message) for file in files]
        definitions += [_definition(project, each) for each in symbols]
        graph = Graph(modules)
        callers += [_use(c.caller, c.line, c.certain, 1) for s in symbols for c in graph.callers.get(s, ())]
        importers += _importers(modules, files, symbols)
        affected += _affected(graph, symbols, depth)
    if not definitions:
        close = difflib.get_close_matches(re.split("[.:]", asked)[-1], names)
        hint = f"Did you mean {' or '.join(close)}?" if close else "If it is new, run `pyramid ingest` again."
        raise PyramidError(f'No symbol or file "{asked}" is known. {hint}')
    return Code(
        tuple(definitions),
        _sorted(callers),
        _sorted(importers),
        _sorted(affected),
        _records(store, definitions),
    )


def _is_at(project: str, file: File, path: str) -> bool:
    return f"/{project}/{file.path}".endswith(f"/{path}")


def _symbols(project: str, modules: Modules, asked: str) -> list[Symbol]:
    path, _, name = asked.replace("::", ":").rpartition(":")
    found = []
    for file in modules.files.values():
        if path and not _is_at(project, file, path):
            continue
        module = re.sub(r"(?:/__init__|/index)?\.\w+$", "", f"/{project}/{file.path}")
        prefixes = [each.replace("/", ".") for each in (module, f"/{project}/{file.path}".rpartition("/")[0])]
        own = [n for n in file.definitions if any(f"{each}.{n}".endswith(f".{name}") for each in prefixes)]
        found += [Symbol(file, each) for each in ([name] if path and name in own else own)]
    # Fields and variables often share a function's name, and are seldom what is meant.
    return [each for each in found if each.defined.kind != "variable"] or found


def _definition(project: str, symbol: Symbol) -> Definition:
    kind = "method" if symbol.defined.kind == "property" else symbol.defined.kind
    return Definition(symbol.name, kind, project, symbol.file.path, symbol.defined.line, symbol.file.message)


def _use(symbol: Symbol, line: int, certain: bool, depth: int) -> Use:
    return Use(symbol.name or _MODULE, symbol.file.path, line, certain, depth)


def _sorted(uses: Sequence[Use]) -> tuple[Use, ...]:
    """Certain uses first, and each place once."""
    places: dict[tuple[str, int, str], Use] = {}
    for use in sorted(uses, key=lambda use: (not use.certain, use.depth, use.path, use.line)):
        places.setdefault((use.path, use.line, use.name), use)
    return tuple(places.values())


def _importers(modules: Modules, files: Sequence[File], symbols: Sequence[Symbol]) -> Iterator[Use]:
    for file in modules.files.values():
        lines = [line for line, other in modules.imported_by(file) if other in files][:1] if files else []
        for _, module, member, line in () if files else file.facts["imports"]:
            if any(each.name == member and each.file in modules.find(file, module) for each in symbols):
                lines.append(line)
        yield from (Use(_MODULE, file.path, line, True) for line in lines)


def _affected(graph: Graph, symbols: Sequence[Symbol], depth: int) -> list[Use]:
    """Each definition that reaches the symbols through calls, by a certain way if there is one."""
    found: dict[Symbol, Use] = {}
    for guesses in (False, True):
        seen, step = set(symbols), list(symbols)
        for distance in range(1, depth + 1):
            calls = [c for each in step for c in graph.callers.get(each, ()) if guesses or c.certain]
            step = [each for each in dict.fromkeys(call.caller for call in calls) if each not in seen]
            for call in calls:
                if call.caller not in seen:
                    found.setdefault(call.caller, _use(call.caller, call.line, not guesses, distance))
            seen.update(step)
            if not step:
                break
    return list(found.values())


def _records(store: Store, definitions: Sequence[Definition]) -> tuple[Atom, ...]:
    """Those that concern its file, or name it as code. Rejected and superseded ones come last."""
    paths = {each.path for each in definitions}
    names = {
        name
        for each in definitions
        for name in (each.name, each.name.rpartition(".")[2])
        if each.kind != "file"
    }
    records = [
        atom for atom in with_sources(store, store.atoms.select(AtomFilter(RECORD_TYPES))) if atom.lifecycle
    ]
    texts = store.messages.get(
        atom.sources[0].message for atom in records if atom.sources and atom.origin == "ingested"
    )

    def concerns(atom: Atom) -> bool:
        file = texts.get(atom.sources[0].message) if atom.sources else None
        text = file.text if file else atom.text
        # A plain word may be only a word, but one in backticks, or written like an identifier, is a name.
        named = re.findall(r"`([\w.$]+)(?:\(\))?`", text)
        named += [word for word in re.findall(r"\w+(?:\.\w+)*", text) if re.search(r"[_.]|[a-z][A-Z]", word)]
        return not names.isdisjoint((*named, *atom.concerns)) or any(
            bears_on(c, p) for c in atom.concerns for p in paths
        )

    return tuple(sorted(filter(concerns, records), key=lambda atom: atom.status != "current"))
