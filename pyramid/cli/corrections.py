"""Commands that do from the terminal what an edit does, and settle conflicts."""

from __future__ import annotations

from argparse import Namespace

from pyramid.cli.output import atom_line, brief, counted, moment, show, show_page, source_line, warn, warn_of
from pyramid.errors import PyramidError
from pyramid.memory import Memory
from pyramid.records import Conflict, Entity


def pin(memory: Memory, options: Namespace) -> None:
    atom = memory.pin(options.id, undo=options.undo)
    show(options, atom, atom_line(atom))


def retract(memory: Memory, options: Namespace) -> None:
    if not options.id.lower().endswith((".md", ".markdown")):
        atom = memory.retract(options.id, undo=options.undo)
        return show(options, atom, atom_line(atom))
    if options.undo:
        options.usage_error("--undo takes an atom. `pyramid list --status retracted` shows them.")
    atoms = memory.retract_file(options.id)
    show(options, atoms, map(atom_line, atoms))


def conflicts(memory: Memory, options: Namespace) -> None:
    warn_of(memory.sync().problems)
    show_page(options, memory.conflicts(resolved=options.resolved), _conflict_lines, "No open conflicts.")


def _conflict_lines(conflict: Conflict) -> str:
    lines = [f"{conflict.id}  {conflict.status}: {conflict.reason}"]
    for side, atom in (("newer", conflict.newer), ("older", conflict.older)):
        lines += [
            f"  {side}  {atom_line(atom)}",
            *(f"         {source_line(each)}" for each in atom.sources[-1:]),
        ]
    return "\n".join([*lines, *([f"  note   {conflict.note}"] if conflict.note else [])])


def resolve(memory: Memory, options: Namespace) -> None:
    if bool(options.how) == options.undo:
        options.usage_error("say how: supersede, retain or annotate; or pass --undo alone")
    note = options.note or options.words
    conflict = memory.resolve(options.id, how=options.how, note=note, keep=options.keep, undo=options.undo)
    show(options, conflict, _conflict_lines(conflict))


def entities(memory: Memory, options: Namespace) -> None:
    warn_of(memory.sync().problems)
    if options.name is None and (options.merge_into or options.split is not None):
        options.usage_error("name the entity to merge or split")
    if options.merge_into:
        memory.merge_entity(options.name, into=options.merge_into)
        warn(f'"{options.name}" is now another name for "{options.merge_into}".')
    elif options.split is not None:
        memory.split_entity(options.name, atoms=options.split)

    def describe(entity: Entity) -> str:
        aliases = f"  also {', '.join(entity.aliases)}" if entity.aliases else ""
        lines = [f"{entity.name}  ({entity.type}, {counted(len(entity.atoms), 'atom')}){aliases}"]
        for id in entity.atoms if options.name else ():
            others = ", ".join(relation.entity for relation in entity.relations if relation.atom == id)
            lines.append(f"  {id}  {brief(memory.trace(id).text)}{f'  → {others}' if others else ''}")
        return "\n".join(lines)

    show_page(options, memory.entities(name=options.name), describe, "No current atom names such an entity.")


def versions(memory: Memory, options: Namespace) -> None:
    if options.revert is not None:
        memory.revert(options.path, version=options.revert)
        return show(
            options, memory.versions(options.path)[-1], f"{options.path} is back at version {options.revert}."
        )
    kept = memory.versions(options.path)
    if options.show is None:
        return show(options, kept, (f"{each.number:>5}  {moment(each.at)}  {each.by}" for each in kept))
    version = next((each for each in kept if each.number == options.show), None)
    if version is None:
        raise PyramidError(f"{options.path} has no version {options.show}. Leave out --show to list them.")
    show(options, version, version.text.removesuffix("\n").removesuffix("\r"))
