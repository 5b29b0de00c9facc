"""Commands that do from the terminal what an edit does, and settle conflicts."""

from __future__ import annotations

from argparse import Namespace

from pyramid.cli.flags import Add, paging, whole_number
from pyramid.cli.output import atom_line, brief, counted, moment, show, show_page, source_line, warn, warn_of
from pyramid.errors import PyramidError
from pyramid.memory import Memory
from pyramid.records import RESOLUTIONS, Conflict, Entity


def declare(add: Add) -> None:
    command = add("pin", pin, "keep an atom in the startup context")
    command.add_argument("id", metavar="ID")
    command.add_argument("--undo", action="store_true", help="unpin it")

    command = add(
        "retract",
        retract,
        "withdraw an atom, as deleting its line does",
        "Its history stays; `forget` erases.",
    )
    command.add_argument("id", metavar="ID", help="an atom, or a file to withdraw all of")
    command.add_argument(
        "--undo", action="store_true", help="bring back an atom that was retracted or superseded"
    )

    command = add("conflicts", conflicts, "list pairs of atoms that may not both hold")
    command.add_argument("--resolved", "--all", action="store_true", help="also those that are settled")
    paging(command)

    command = add(
        "resolve",
        resolve,
        "settle a conflict",
        "supersede: one atom replaces the other. retain: both hold. annotate: both stay, with your note.",
    )
    command.add_argument("id", metavar="ID")
    command.add_argument("how", nargs="?", choices=RESOLUTIONS)
    command.add_argument("words", nargs="?", metavar="NOTE", help="the same as --note")
    command.add_argument("--note", help="why")
    command.add_argument(
        "--keep", metavar="ATOM", help="with supersede: the atom that stays (default: the newer)"
    )
    command.add_argument("--undo", action="store_true", help="open it again")

    command = add("entities", entities, "list, merge or split the people, places and things that atoms name")
    command.add_argument("name", nargs="?", metavar="NAME", help="show this one, with its relations")
    change = command.add_mutually_exclusive_group()
    change.add_argument("--merge-into", metavar="OTHER", help="say that NAME is another name for OTHER")
    change.add_argument(
        "--split",
        nargs="*",
        metavar="ATOM",
        help="part NAME from other names, or what these atoms mean by it from the rest",
    )
    paging(command)

    command = add("versions", versions, "list, show or put back earlier versions of a file")
    command.add_argument("path", metavar="FILE", help="such as personas/user.md")
    choice = command.add_mutually_exclusive_group()
    choice.add_argument("--show", type=whole_number, metavar="N", help="print version N")
    choice.add_argument(
        "--revert", "--restore", type=whole_number, metavar="N", help="put version N back; memory follows"
    )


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
