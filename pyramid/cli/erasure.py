"""Commands that erase, after showing what would go."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial

from pyramid.cli.flags import Add, confirmation, whole_number
from pyramid.cli.output import agrees, brief, counted, show, warn
from pyramid.errors import ChangedError
from pyramid.memory import Memory
from pyramid.records import Erasure

_PREVIEWED = 15


def declare(add: Add) -> None:
    command = add(
        "forget",
        forget,
        "erase a message, atom, conversation or person for good",
        "It shows what would go, and asks first.",
    )
    target = command.add_mutually_exclusive_group(required=True)
    target.add_argument("id", nargs="?", metavar="ID", help="a message (m-…) or an atom (a-…)")
    target.add_argument("--conversation", metavar="NAME")
    target.add_argument("--subject", metavar="NAME", help="all they said, and every sentence that names them")
    command.add_argument("--related", action="store_true", help="also what the preview says probably belongs")
    confirmation(command)
    command.add_argument(
        "--shown", metavar="FINGERPRINT", help="erase only if it is what that preview showed"
    )

    command = add(
        "prune", prune, "erase what is past its retention", "Current atoms and their evidence stay."
    )
    command.add_argument(
        "--message-days", type=whole_number, metavar="N", help="default: the message_retention_days setting"
    )
    command.add_argument(
        "--atom-days", type=whole_number, metavar="N", help="default: the atom_retention_days setting"
    )
    confirmation(command)
    command.add_argument(
        "--shown", metavar="FINGERPRINT", help="erase only if it is what that preview showed"
    )


def forget(memory: Memory, options: Namespace) -> int:
    erase = partial(
        memory.forget,
        options.id,
        conversation=options.conversation,
        subject=options.subject,
        related=options.related,
    )
    return _erase(memory, options, erase, confirmed=options.yes)


def prune(memory: Memory, options: Namespace) -> int:
    erase = partial(memory.prune, message_days=options.message_days, atom_days=options.atom_days)
    # Retention in the settings is a decision already made, and has to run unattended.
    standing = options.message_days is None and options.atom_days is None
    return _erase(memory, options, erase, confirmed=options.yes or standing)


def _erase(memory: Memory, options: Namespace, erase: Callable[..., Erasure], confirmed: bool) -> int:
    shown = options.shown
    if options.dry_run or not confirmed:
        plan = erase(dry_run=True)
        asking = not options.dry_run and not options.json and sys.stdin.isatty()
        show(options, plan, [f"This would erase {_extent(plan)}.", *_preview(memory, plan)])
        if options.dry_run or not (plan.messages or plan.redacted or plan.atoms or plan.files):
            return 0
        if not asking or not agrees("Erase for good? [y/N] "):
            warn(f"Nothing was erased. To erase just this, pass --yes --shown {plan.fingerprint}.")
            return 1
        shown = plan.fingerprint
    try:
        result = erase(shown=shown)
    except ChangedError as error:
        warn(str(error))
        return _erase(memory, options, erase, confirmed=False)
    show(options, result, f"Erased {_extent(result)}.")
    for id in result.kept[:_PREVIEWED]:
        warn(f"Stays, on other evidence or as another wording: {id}  {brief(memory.trace(id).text, 100)}")
    for source in result.related[:_PREVIEWED]:
        warn(f"Stays, but probably belongs too: {source.message}  {brief(source.quote, 100)}")
    if more := len(result.related[_PREVIEWED:]):
        warn(f"…and {more:,} more. --json lists them all.")
    for place in result.not_cleaned:
        warn(f"Not cleaned, and may still hold the words: {place}")
    return 0


def _extent(erasure: Erasure) -> str:
    parts = f", words from {counted(len(erasure.redacted), 'other message')}" if erasure.redacted else ""
    copies = f", and what was shared of them into {', '.join(erasure.spaces)}" if erasure.spaces else ""
    return f"{counted(len(erasure.messages), 'message')}{parts} and {counted(len(erasure.atoms), 'atom')}{copies}"


def _preview(memory: Memory, plan: Erasure) -> Iterator[str]:
    for title, ids in (
        ("Messages", plan.messages),
        ("Messages that lose some words", plan.redacted),
        ("Atoms", plan.atoms),
        ("Atoms that stay, on other evidence or as another wording", plan.kept),
    ):
        if ids:
            yield f"{title}:"
            yield from (f"  {id}  {brief(memory.trace(id).text, 100)}" for id in ids[:_PREVIEWED])
        if len(ids) > _PREVIEWED:
            yield f"  …and {len(ids) - _PREVIEWED:,} more. --json lists them all."
    if plan.related:
        yield "Words that stay, but probably belong too (--related takes them):"
        yield from (f"  {each.message}  {brief(each.quote, 100)}" for each in plan.related[:_PREVIEWED])
    if more := len(plan.related[_PREVIEWED:]):
        yield f"  …and {more:,} more. --json lists them all."
    if plan.files:
        yield f"Files that change: {', '.join(plan.files)}"
