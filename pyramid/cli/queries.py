"""Commands that get things out of memory."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator

from pyramid.cli import projects
from pyramid.cli.flags import Add, atom_types, filters, paging, where, whole_number
from pyramid.cli.llm import status_lines
from pyramid.cli.output import (
    atom_line,
    brief,
    counted,
    moment,
    show,
    show_page,
    source_line,
    state_of,
    warn,
    warn_of,
)
from pyramid.memory import Memory
from pyramid.records import (
    LAYERS,
    STATUSES,
    SURE,
    Atom,
    Conversation,
    Hit,
    Message,
    Source,
    Trace,
)

_PASSAGE_CHARACTERS = 800


def declare(add: Add) -> None:
    command = add("recall", recall, "search every layer by words and meaning")
    command.add_argument("query", nargs="+", metavar="QUERY")
    command.add_argument("--limit", type=whole_number, default=10, metavar="N", help="default: 10")
    command.add_argument("--layer", choices=LAYERS, help="default: the best of all, without repeats")
    filters(command)
    command.add_argument(
        "--conversation",
        metavar="NAME",
        help="only from this conversation: its id or title, or the start of either",
    )
    command.add_argument("--since", metavar="TIME", help="only what was said then or later")
    command.add_argument("--until", metavar="TIME", help="only what was said then or earlier")
    command.add_argument("--budget", type=whole_number, metavar="TOKENS", help="stop at this much text")
    command.add_argument("--deep", action="store_true", help="rerank with a cross-encoder; slower")
    command.add_argument(
        "--spaces", type=lambda text: text.split(","), metavar="NAMES", help="search these spaces; * is all"
    )
    command.add_argument("--explain", action="store_true", help="show why each hit ranked")

    command = add("list", list_atoms, "list every atom that fits the filters")
    filters(command)
    command.add_argument("--status", choices=(*STATUSES, "all"), help="default: current")
    command.add_argument("--entity", metavar="NAME", help="only those that name this person or thing")
    command.add_argument("--changed-since", metavar="TIME", help="only those recorded or changed since then")
    command.add_argument(
        "--not-type", type=atom_types, action="extend", metavar="TYPE", help="leave these out"
    )
    command.add_argument("--not-subject", metavar="NAME", help="leave these out")
    command.add_argument("--not-status", choices=STATUSES, help="every status but this")
    command.add_argument("--not-entity", metavar="NAME", help="leave these out")
    projects.record_filters(command)
    paging(command)

    command = add("trace", trace, "follow an item down to its words, or a message up to what rests on it")
    command.add_argument(
        "target", metavar="ID_OR_LOCATION", help="a-…, m-…, personas/user.md:12 or a whole file"
    )

    command = add("log", log, "print the messages in the order they were said")
    command.add_argument(
        "--conversation",
        metavar="NAME",
        help="only this conversation: its id or title, or the start of either",
    )
    where(command)
    paging(command)

    paging(
        add(
            "conversations",
            conversations,
            "list the conversations, the latest first, with titles and summaries",
        )
    )

    add("status", status, "count what each layer holds, and show waiting and failed work")


def recall(memory: Memory, options: Namespace) -> None:
    warn_of(memory.sync().problems)
    hits = memory.recall(
        " ".join(options.query),
        limit=options.limit,
        layer=options.layer,
        types=options.type,
        subject=options.subject,
        conversation=options.conversation,
        as_of=options.as_of,
        known_at=options.known_at,
        budget=options.budget,
        deep=options.deep,
        explain=options.explain,
        spaces=options.spaces,
        since=options.since,
        until=options.until,
        where=options.where,
    )
    show(options, hits, (line for hit in hits for line in _hit_lines(hit, bool(options.spaces))))
    if not hits and not options.json:
        unknown = options.conversation and not memory.log(conversation=options.conversation, limit=1)
        warn(f'There is no conversation "{options.conversation}".' if unknown else "Nothing found that fits.")
    elif hits and hits[0].score < SURE and not options.json:
        warn("Nothing fits well. These are the nearest.")


def _hit_lines(hit: Hit, with_space: bool) -> Iterator[str]:
    state = state_of(hit)
    status = "" if state == "current" else f"  ({state})"
    space = f"[{hit.space}]  " * with_space
    text = brief(hit.text) if hit.layer != "message" else brief(hit.passage, _PASSAGE_CHARACTERS)
    if hit.layer == "message" and hit.passage != hit.text:
        text = "…" * bool(hit.sources[0].start) + text + "…" * (not hit.text.rstrip().endswith(hit.passage))
    yield f"{space}{hit.id}  {hit.location or hit.type or hit.layer}  {text}{status}"
    for source in hit.sources[-2:]:
        where = f"{source.speaker}, {source.at.date()}, in {hit.conversation_title}"
        yield f"    {where if hit.layer == 'message' else source_line(source)}"
    if len(hit.path) > 1:
        yield f"    through {' → '.join(hit.path)}"
    if hit.why:
        yield f"    score {hit.score:.2f}: {', '.join(f'{stage} {share:+.2f}' for stage, share in hit.why)}"


def list_atoms(memory: Memory, options: Namespace) -> None:
    warn_of(memory.sync().problems)
    status = options.status or ("all" if options.not_status else "current")
    atoms = memory.atoms(
        types=options.type,
        subject=options.subject,
        status=None if status == "all" else status,
        as_of=options.as_of,
        known_at=options.known_at,
        changed_since=options.changed_since,
        entity=options.entity,
        not_types=options.not_type,
        not_subject=options.not_subject,
        not_status=options.not_status,
        not_entity=options.not_entity,
        lifecycle=options.lifecycle,
        not_lifecycle=options.not_lifecycle,
        concerns=options.concerns,
        has_rationale=options.has_rationale,
        successors_of=options.successors_of,
        where=options.where,
    )
    if options.status == "current" and not options.as_of:
        # A lifecycle lifts only the default.
        atoms = [atom for atom in atoms if atom.status == "current"]
    waiting = memory.status().waiting
    if waiting and not options.json:
        warn(f"{counted(waiting, 'message')} not distilled yet. Run `pyramid process`.")
    show_page(options, atoms, atom_line, "No atoms fit.")


def log(memory: Memory, options: Namespace) -> None:
    if options.count:
        count = (
            len(memory.log(conversation=options.conversation, where=options.where))
            if options.conversation or options.where
            else memory.status().messages
        )
        return show(options, count, str(count))
    messages = memory.log(
        conversation=options.conversation, limit=options.limit, offset=options.offset, where=options.where
    )
    show(options, messages, map(_message_line, messages))


def _message_line(message: Message) -> str:
    text = message.text.replace("\n", "\n    ")
    return f"{message.id}  {moment(message.at)}  {brief(message.conversation, 24)}  {message.speaker}: {text}"


def conversations(memory: Memory, options: Namespace) -> None:
    if options.count:
        count = len(memory.conversations())
        return show(options, count, str(count))
    found = memory.conversations(options.limit, options.offset)
    show(options, found, (line for each in found for line in _conversation_lines(each)))
    if not found and not options.json:
        warn("There are no conversations to show.")


def _conversation_lines(conversation: Conversation) -> Iterator[str]:
    days = " to ".join(dict.fromkeys(str(at.date()) for at in (conversation.started, conversation.ended)))
    yield f"{conversation.title}  ({days}, {counted(conversation.messages, 'message')}, {conversation.id})"
    yield from (f"    {line}" for line in conversation.summary.splitlines())


def trace(memory: Memory, options: Namespace) -> None:
    found = memory.trace(options.target)
    show(options, found, _upward(found) if found.layer == "message" else _downward(found))


def _downward(found: Trace) -> Iterator[str]:
    if found.layer != "atom":
        yield f"{found.layer}: {brief(found.text, 1000)}"
    for atom in found.atoms:
        yield from _atom_tree(atom, found)
    yield from (f"└─ {source_line(source)}" for source in found.sources if not found.atoms)
    yield from _section("Shown at", found.locations)
    yield from _section("Replaces", [atom_line(atom) for atom in found.replaces])
    yield from _section(
        "History",
        [
            f"{moment(c.at)}  {c.action} by {c.by}"
            + f" in {c.file}" * bool(c.file)
            + f"  ({c.message})" * bool(c.message)
            for c in found.history
        ],
    )


def _atom_tree(atom: Atom, found: Trace) -> Iterator[str]:
    yield atom_line(atom)
    for source in atom.sources:
        last = source is atom.sources[-1]
        yield f"{'└─' if last else '├─'} {source_line(source)}"
        yield from (f"{'   ' if last else '│  '}{line}" for line in _turns(source, found))


def _turns(source: Source, found: Trace) -> Iterator[str]:
    turns = [message for message in found.messages if message.conversation == source.conversation]
    place = next((index for index, message in enumerate(turns) if message.id == source.message), None)
    if place is None:
        return
    if turns[place].kind in ("document", "code", "commit"):
        line = turns[place].text.count("\n", 0, source.start) + 1
        yield f"in {source.external_id}" + f", line {line}" * (turns[place].kind == "document")
        return
    if turns[place].kind != "said":
        yield f"{'typed into a file' if turns[place].kind == 'edit' else turns[place].kind} at {moment(source.at)}"
        return
    yield f"in {dict(found.conversation_titles)[source.conversation]}, {moment(source.at)}:"
    for message in turns[max(place - 1, 0) : place + 2]:
        text = message.text
        if message.id == source.message and source.quote != text:
            before = "…" * (source.start > 100) + text[max(source.start - 100, 0) : source.start]
            text = f"{before}«{source.quote}»{text[source.end :]}"
        yield f"{'>' if message.id == source.message else ' '} {message.speaker}: {brief(text, 400)}"


def _upward(found: Trace) -> Iterator[str]:
    yield f"{found.id}  message" + f"  ({found.status})" * (found.status != "current")
    yield from (f"   {line}" for line in _turns(found.sources[0], found))
    yield from _section("Atoms that rest on it", [atom_line(atom) for atom in found.atoms] or ["none"])
    yield from _section("Shown at", found.locations)


def _section(title: str, lines: list[str] | tuple[str, ...]) -> list[str]:
    return ["", f"{title}:", *(f"  {line}" for line in lines)] if lines else []


def status(memory: Memory, options: Namespace) -> None:
    now = memory.status()
    lines = [
        now.path,
        f"  L3 personas   {now.personas:>9,}",
        f"  L2 scenarios  {now.scenarios:>9,}",
        f"  L1 atoms      {now.atoms:>9,}  (and {now.superseded:,} superseded, {now.retracted:,} retracted)",
        f"  L0 messages   {now.messages:>9,}  ({now.waiting:,} waiting, {len(now.failed):,} failed)",
        f"  Conflicts     {now.conflicts:>9,}",
        *(status_lines(now.llm) if now.llm else ()),
        *_section("Could be read better", now.notices),
        *_section("Failed (`pyramid process` tries again)", now.failed),
        *_section("Files that need attention", [str(problem) for problem in now.problems]),
    ]
    show(options, now, lines)
