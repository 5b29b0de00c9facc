"""Copying a record, a skill or a wiki page into another space, with no more evidence than was shown.

The evidence goes as quotes, each a new message there. So a trace in that space ends at words that were shared,
and can't lead back into this one.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from pyramid.atoms.timeline import Timeline, supersede
from pyramid.audit.traces import find_atom, predecessors
from pyramid.documents import markup
from pyramid.documents.approval import APPROVED, DRAFT, status_of, with_status
from pyramid.documents.blocks import parse
from pyramid.documents.folder import folder_of
from pyramid.documents.patches import located
from pyramid.documents.regeneration import discard
from pyramid.documents.state import find_document
from pyramid.erasure.copies import SHARED, conversation_from
from pyramid.errors import PyramidError
from pyramid.home.layout import DEFAULT_SPACE, Layout, space_folder
from pyramid.projects.outline import plain
from pyramid.projects.records import create, new_atom, settle
from pyramid.records import OWNER, Message, Shared, Source
from pyramid.store.knowledge import Link, Standing
from pyramid.store.rows import PRODUCT, Cause, Citation, Document, Line, StoredAtom, StoredVersion
from pyramid.store.shares import Shares, Tie
from pyramid.store.space import Store
from pyramid.store.views import source_of, sources_of, with_sources
from pyramid.text.limits import STATEMENT_CHARACTERS
from pyramid.text.names import ATOM_ID, MESSAGE_ID, fold, make_id
from pyramid.text.times import now

_KINDS = ("skill", "wiki")
# A link into the home would lead nowhere in another space, and its file name may say too much.
_INNER_LINK = re.compile(r"(?<!\\)\[((?:[^\[\]\\]|\\.){0,300})\]\((?![a-z]+:)[^()\n]{0,1000}\)")
_USER = re.compile(r"^(?:[Uu]ser\b|用户)")
_ID = re.compile(rf" ?(?:{MESSAGE_ID}|{ATOM_ID})")


@dataclass(frozen=True)
class Parcel:
    item: StoredAtom | Document
    text: str
    evidence: tuple[Source, ...]
    # All that lent it words, whether or not it goes along.
    originals: tuple[str, ...]
    lifecycle: str | None = None
    # For what this atom replaced, the messages that went to other spaces.
    outdated: tuple[Tie, ...] = ()


def share(
    store: Store, item: str, to: str, evidence: bool, dry_run: bool, sync: Callable[[Store], object]
) -> Shared:
    """`sync` brings a space's files and atoms in step."""
    folder = space_folder(to)
    if folder == store.layout.space or not store.backend.of(folder).exists():
        raise PyramidError(f'There is no other space "{to}". `pyramid spaces create` makes one.')
    with closing(store.sibling(folder)) as target:
        # Under this space's lock alone, so that an erasure here comes wholly before or after.
        with store.write_lock.held():
            parcel = pack(store, item, evidence)
            if dry_run:
                return Shared(item, to, parcel.text, parcel.evidence, None)
            messages = entries(store, parcel)
            tie(store, parcel, folder, messages)
            for message in messages:
                target.messages.add(message)
        with target.write_lock.held():
            sync(target)
            copy = deliver(target, parcel, messages, store.layout.name)
        sync(target)
    return Shared(item, to, parcel.text, parcel.evidence, copy)


def pack(store: Store, item: str, with_evidence: bool) -> Parcel:
    if re.fullmatch(ATOM_ID, item):
        atom = find_atom(store, item)
        (shown,) = with_sources(store, [atom])
        if not atom.is_current and not shown.lifecycle:
            raise PyramidError(f"{item} is {atom.status}, so it is not shared.")
        replaced = {each.id for each in predecessors(store, [atom], None)} - {item}
        outdated = tuple(Shares(store.memory_db).of(replaced))
        atom = _named(atom, store.layout)
        return Parcel(atom, atom.text, shown.sources, _behind(store, [item]), shown.lifecycle, outdated)
    document = find_document(store, item if "/" in item or "\\" in item else f"skills/{item}/SKILL.md")
    if document.kind not in _KINDS or not (version := store.documents.current(document)):
        raise PyramidError("Only a skill, a wiki page or a record (by its id) can be shared.")
    if document.kind == "skill" and status_of(store, document) != APPROVED:
        raise PyramidError(f"{document.path} is a draft. Approve it before you share it.")
    atoms = [id for line in version.lines for id in (line.atom, *markup.named_atoms(line.written)) if id]
    cited = list(dict.fromkeys(id for line in version.lines for id in line.cites.split()))
    evidence: list[Source] = []
    if with_evidence:
        evidence += (source for each in sources_of(store, atoms).values() for source in each)
        steps = (each for each in store.messages.get(cited).values() if document.kind == "skill")
        evidence += (source_of(each, 0, len(each.text)) for each in steps)
    text = markup.MARKER.sub("", _INNER_LINK.sub(_label, markup.without_source_links(version.text)))
    text = re.sub(r"(?m)^\[\^.*\n?| +$", "", text)
    return Parcel(
        document, text, tuple(dict.fromkeys(evidence)), (document.id, *cited, *_behind(store, atoms))
    )


def _named(atom: StoredAtom, origin: Layout) -> StoredAtom:
    """In a team, "User" could be anyone."""
    if atom.is_record or atom.owner != OWNER or origin.space == DEFAULT_SPACE:
        return atom
    name = origin.name[0].upper() + origin.name[1:]
    text, subject = (_USER.sub(lambda _: name, each) for each in (atom.text, atom.subject))
    return replace(atom, text=text, subject=subject, owner=name)


def _label(link: re.Match[str]) -> str:
    return _ID.sub("", link[1])


def _behind(store: Store, atoms: Sequence[str]) -> tuple[str, ...]:
    citations = (each for cited in store.atoms.citations(atoms).values() for each in cited)
    return (*atoms, *(id for each in citations for id in each.messages))


def entries(store: Store, parcel: Parcel) -> list[Message]:
    """The messages that the other space gets: the quotes, or a page and then its quotes."""
    origin = conversation_from(store)
    page = (
        [] if isinstance(parcel.item, StoredAtom) else [(parcel.text, "system", store.layout.name, now(), "")]
    )
    quotes = [(each.quote, each.role, each.speaker, each.at, each.message) for each in parcel.evidence]
    messages = []
    for text, role, speaker, at, original in (*page, *quotes):
        identity = make_id("s", parcel.item.id, parcel.text, original, text)
        messages.append(
            Message(make_id("m", origin, identity), text, role, speaker, origin, at, identity, SHARED)
        )
    return messages


def tie(store: Store, parcel: Parcel, target: str, messages: Sequence[Message]) -> None:
    """Before the copy is made, so that no copy can exist that erasure doesn't know of."""
    with store.transaction():
        ties = (Tie(each, target, message.id) for each in set(parcel.originals) for message in messages)
        Shares(store.memory_db).add(ties)
    store.memory_db.flush()


def deliver(target: Store, parcel: Parcel, messages: Sequence[Message], origin: str) -> str:
    """Returns the copy's id or path. The caller holds that space's write lock, and has stored the messages."""
    if len(target.messages.get(each.id for each in messages)) < len({each.id for each in messages}):
        raise PyramidError(f'This was erased from "{target.layout.name}" before, so it was not shared again.')
    if isinstance(parcel.item, StoredAtom):
        with target.transaction():
            id = _atom(target, parcel.item, messages, origin)
            if parcel.lifecycle:
                standing = target.knowledge.standings([id]).get(id) or Standing(id, "")
                target.knowledge.put(replace(standing, stated=parcel.lifecycle))
                settle(target, [id], Cause(origin, messages[0].id))
            _retire(target, parcel, id, messages[0])
            return id
    return _page(target, parcel.item, messages, origin)


def _retire(target: Store, parcel: Parcel, id: str, message: Message) -> None:
    """Earlier copies of what the original has replaced."""
    cited = target.atoms.citing(tie.copy for tie in parcel.outdated if tie.target == target.layout.space)
    new, cause = target.atoms.get([id])[id], Cause(SHARED, message.id)
    for old in target.atoms.get(each.atom for each in cited).values():
        if target.knowledge.standings([old.id]):
            target.knowledge.link([Link(id, "supersedes", old.id, message.id, "stated")])
            settle(target, [old.id], cause)
        # The lines of a shared page are tied to every atom on it.
        elif old.is_current and old.id != id and old.kind != "shared line":
            supersede(target, old, new, cause)


def _statements(target: Store, page: Message, title: str, origin: str) -> None:
    """Each line of a wiki page becomes an atom, which is how recall finds it."""
    heading = ""
    for line in re.finditer(r"(?m)^(?:(#+)|[-*]) +(\S.*)", page.text):
        if line[1]:
            heading = f"{plain(line[2])}: " * (line[1] != "#")
        elif words := plain(re.sub(r"<a id=.*?</a>", "", line[2]))[:STATEMENT_CHARACTERS]:
            id = target.atoms.free_id(page.id, line.start())
            atom = new_atom(id, heading + words, "artifact", page, title)
            create(
                target,
                replace(atom, kind="shared line", origin="reported", made_by=origin),
                page,
                [line.span(2)],
            )


def _atom(target: Store, atom: StoredAtom, messages: Sequence[Message], origin: str) -> str:
    if known := target.atoms.citing(each.id for each in messages):
        return known[0].atom
    copy = StoredAtom(
        id=target.atoms.free_id(messages[0].id),
        **{
            name: getattr(atom, name)
            for name in ("text", "type", "subject", "weight", "first_said", "last_said")
        },
        owner=atom.owner,
        personal=False,
        kind="record" if atom.prose else "statement",
        origin="reported",
        made_by=origin,
        valid_from=atom.valid_from,
        valid_until=atom.valid_until,
        stated_until=atom.valid_until,
        recorded_at=now(),
        changed_at=now(),
    )
    copy = target.atoms.save(copy, SHARED, Cause(origin, messages[0].id))
    for each in messages:
        target.atoms.cite(Citation(copy.id, each.id, 0, len(each.text), copy.text, copy.origin, each.at))
    Timeline(target).index(copy)
    return copy.id


def _page(target: Store, original: Document, messages: Sequence[Message], origin: str) -> str:
    path = PurePosixPath(original.path)
    # A wiki has its own pages of the same names. A skill's folder must have the skill's name.
    place = (
        original.path
        if original.kind == "skill"
        else f"{path.parts[0]}/shared/{make_id(path.stem, origin)}.md"
    )
    id, key = make_id("d", SHARED, origin, original.id), f"{original.kind}:~{SHARED} {messages[0].id}"
    if (earlier := target.documents.one(id)) and earlier.key == key:
        return earlier.path
    if earlier and any(line.hold == "typed" for each in target.documents.versions(id) for line in each.lines):
        raise PyramidError(f"Someone has edited the copy at {earlier.path}. Remove it there first.")
    if earlier:
        discard(target, earlier)
    if fold(place) in map(fold, folder_of(target).scan()):
        raise PyramidError(f'"{target.layout.name}" has its own {place}. Nothing was changed there.')
    # The other space's agents get a skill only once someone there has approved it.
    text = with_status(messages[0].text, DRAFT) if original.kind == "skill" else messages[0].text
    text = f"{text.rstrip()}\n\n{markup.marker(id, 1)}\n"
    cites = " ".join(each.id for each in messages)
    lines = tuple(
        located(
            Line(f"{SHARED}:{n}", None, block.kind, "placed", block.slot, block.markdown, cites=cites), block
        )
        for n, block in enumerate(parse(text).blocks)
    )
    document = Document(id, original.kind, place, key, original.title, original.language, version=1)
    version = StoredVersion(id, 1, 1, PRODUCT, now(), text, lines)
    with target.transaction():
        cited = target.atoms.citing([earlier.key.rpartition(" ")[2]]) if earlier else []
        for old in target.atoms.get(each.atom for each in cited).values():
            target.atoms.save(replace(old, status="retracted"), "retracted", Cause(origin, messages[0].id))
        if original.kind == "wiki" and not target.atoms.citing([messages[0].id]):
            _statements(target, messages[0], original.title, origin)
        target.documents.put(document)
        target.documents.put_version(version)
        if not (hash := folder_of(target).write(place, text.encode(), None)):
            raise PyramidError(f"{place} was saved just now. Look at it, and try again.")
        target.documents.adopt(replace(document, hash=hash), version)
    return place
