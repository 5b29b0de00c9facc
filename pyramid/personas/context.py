"""What an agent reads at startup: personas as their files stand, within a token budget."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice

from pyramid.documents import sections
from pyramid.documents.approval import approved_skills
from pyramid.documents.line_text import notes, shortened
from pyramid.documents.markup import named_atoms, one_line, split_lines
from pyramid.records import OWNER, Hit
from pyramid.scenarios.general_pages import general_page
from pyramid.store.people import People
from pyramid.store.rows import CORE, Document, Line, Stale, StoredAtom, StoredVersion
from pyramid.store.space import Store
from pyramid.text.names import slug
from pyramid.text.owners import is_project_key, project_name
from pyramid.text.tokens import count_tokens

# Hits for a query take turns with the persona's lines, at this many to each round of its sections.
_HITS_PER_ROUND = 4
_MESSAGE_CHARACTERS = 400
# A paragraph could fill the budget alone, so only a pinned one is given whole.
_LINE_CHARACTERS = 600
# The least that a title, a heading and one line cost.
_PAGE_TOKENS = 25
PROJECT_TITLE = "# Memory of this project"
_PROJECT_PACE = {sections.WORK: 0.05, sections.OPEN: 0.1, sections.COMMANDS: 0.3}
_JUST_FILED = 50
# Of a line that joins several atoms. Each id costs as much as five words.
_IDS_SHOWN = 2
_ALWAYS = -2.0
_LAST = 1_000.0


@dataclass(frozen=True)
class Entry:
    title: str
    section: str
    text: str
    id: str
    # The lowest go in first.
    rank: float
    nested: bool = False
    # The part of its page.
    slot: str = ""


def startup_context(store: Store, budget: int, subject: str | None, hits: Sequence[Hit]) -> str:
    return fitted([*page_entries(store, subject, budget), *further_entries(store, hits)], budget)


def page_entries(store: Store, subject: str | None, budget: int, only_project: bool = True) -> list[Entry]:
    """With no subject, the owner's page or else everyone's. A space's only project counts as one of them."""
    # The files may be a few messages behind. What is pinned or remembered can't wait for them.
    stated = store.atoms.stated_but_unfiled()
    people, personas = People(store), store.documents.every("persona")
    if any(each.stale == Stale.NOW for each in personas):
        # The worker files an atom first, and writes its persona a moment later.
        stated += store.atoms.lately_stated(_JUST_FILED)
    urgent = [*store.atoms.pinned(), *(a for a in stated if not project_name(a.owner))]
    pages: dict[str, list[Document]] = {}
    for persona in personas:
        pages.setdefault(people.key(persona.key), []).append(persona)
    person = people.key(subject or OWNER)
    # A project may be asked for by its page's title.
    person = next((key for key in pages if f"project-{project_name(key)}" == person), person)
    entries = _entries(store, people, person, pages.get(person, []), urgent)
    if subject is not None:
        return entries
    everyone = dict.fromkeys(
        [*(people.key(a.owner) for a in urgent), *islice(pages, budget // _PAGE_TOKENS + 1)]
    )
    others = [] if entries else [each for each in everyone if not project_name(each)]
    projects = [each for each in pages if project_name(each)]
    is_projects_own = is_project_key(store.layout.space) or not (entries or others)
    others += projects if only_project and len(projects) == 1 and is_projects_own else []
    return entries + [
        e for each in others for e in _entries(store, people, each, pages.get(each, []), urgent)
    ]


def further_entries(store: Store, hits: Sequence[Hit]) -> list[Entry]:
    # A message takes the room of four lines.
    places = accumulate((1 + 3 * (hit.layer == "message") for hit in hits), initial=0)
    entries = [
        relevant_entry(hit, place)
        for place, hit in zip(places, hits, strict=False)
        if hit.status != "retracted"
    ]
    # Only the titles: an agent reads a skill when it has a use for it.
    return entries + [
        Entry("# Skills", "", one_line(skill.title), skill.path, place + 0.8)
        for place, skill in enumerate(approved_skills(store))
        if skill.path not in {hit.id for hit in hits}
    ]


def fitted(entries: Sequence[Entry], budget: int) -> str:
    return _render(_fit(entries, budget))


def _entries(
    store: Store, people: People, person: str, personas: Sequence[Document], urgent: Sequence[StoredAtom]
) -> list[Entry]:
    versions = [store.documents.current(persona) for persona in personas]
    lines = [
        line
        for each in versions
        if each
        for line in each.lines
        if line.role in ("item", "prose", "index")
        or (line.role == "summary" and line.slot != sections.SUMMARY)
    ]
    joined = {line: named_atoms(line.written) for line in lines if line.role == "summary"}
    nested = {line for each in versions if each for line in _indented(each)}
    atoms = store.atoms.get(id for line in lines for id in joined.get(line, [line.atom]))
    scenarios = store.documents.get(atom.scenario for atom in atoms.values())
    main = next((persona for persona in personas if persona.key == person), None)
    title, language = (
        f'# Memory of {one_line(main.title if main else person)} (who is "I" below)',
        main.language if main else "en",
    )
    title = PROJECT_TITLE if project_name(person) else title
    pinned = sections.heading_of(sections.PINNED, language)

    successors = store.atoms.get(atom.superseded_by for atom in atoms.values() if not atom.is_current)
    fresh = [*urgent, *successors.values()]
    listed = {id for line in lines if line.role != "index" for id in joined.get(line, [line.atom])}
    entries = []
    for atom in {a.id: a for a in fresh if a.is_current and a.id not in listed}.values():
        if people.key(atom.owner) == person:
            section = pinned if atom.pinned else sections.heading_of("now", language)
            text = one_line(shortened(atom) + notes(atom, None))
            entries.append(Entry(title, section, text, atom.id, _ALWAYS if atom.pinned else 0))
    topics = {
        a.scenario: line.text for line in lines if line.role == "index" and (a := atoms.get(line.atom or ""))
    }
    topics = {id: text for id, text in topics.items() if id in scenarios and not general_page(scenarios[id])}
    shown = []
    for line in lines:
        stored = atoms.get(line.atom or "")
        if stored and line.role == "index" and stored.scenario in scenarios:
            shown.append(
                Entry(
                    title,
                    line.section,
                    line.text,
                    scenarios[stored.scenario].path,
                    _LAST - 1,
                    slot=sections.INDEX,
                )
            )
        elif line in joined:
            if stored and all(id in atoms and atoms[id].is_current for id in joined[line]):
                rank, ids = _rank(line, stored, lines, atoms), " ".join(joined[line][:_IDS_SHOWN])
                shown.append(Entry(title, line.section, line.text, ids, rank, slot=line.slot))
        elif stored and stored.is_current and stored.pinned:
            shown.append(Entry(title, pinned, line.text, stored.id, _ALWAYS))
        elif stored and stored.is_current and line.role != "index":
            # "Deposits paid" means little without its scenario.
            topic = topics.get(stored.scenario) if line.slot in ("goals", "now") else None
            text = f"{topic}: " * bool(topic) + _cut(line.text, _LINE_CHARACTERS)
            shown.append(
                Entry(
                    title,
                    line.section,
                    text,
                    stored.id,
                    _rank(line, stored, lines, atoms),
                    line in nested,
                    line.slot,
                )
            )
    shown += (entry for each in versions if each for entry in _summary(store, title, each))
    return sorted([*shown, *entries], key=lambda entry: entry.rank != _ALWAYS)


def _summary(store: Store, title: str, version: StoredVersion) -> Iterator[Entry]:
    """It says again what the lines say, so it gets only the room that they leave."""
    for line in (line for line in version.lines if (line.role, line.slot) == ("summary", sections.SUMMARY)):
        ids = named_atoms(line.written)
        if sum(atom.is_current for atom in store.atoms.get(ids).values()) == len(ids):
            yield Entry(title, line.section, line.text, " ".join(ids), _LAST)


def _indented(version: StoredVersion) -> list[Line]:
    physical = split_lines(version.text)
    return [
        line for line in version.lines if line.role == "prose" and physical[line.number - 1][:2].isspace()
    ]


def _rank(line: Line, atom: StoredAtom, lines: Sequence[Line], atoms: dict[str, StoredAtom]) -> float:
    """A person's own lines and standing instructions first; then each section's strongest, in turns."""
    if atom.origin == "typed" and line.role == "item":
        return -1.0
    rivals = (
        atoms.get(each.atom or "")
        for each in lines
        if each.section == line.section and each.role in ("item", "summary")
    )
    place = sum(_strength(rival) > _strength(atom) for rival in rivals if rival)
    if atom.type == "instruction" or line.role == "prose":
        return -0.5 + min(place, 100) / 1000
    if project_name(atom.owner):
        return _PROJECT_PACE.get(line.slot, 1.0) * (place + 1)
    pace = (
        0.1 if atom.facet in CORE else {"facts": 0.7, "people": 0.7, "preferences": 1.3}.get(line.slot, 1.0)
    )
    return place * pace + sections.ORDER.index(line.slot) / 100


def _strength(atom: StoredAtom) -> tuple[bool, bool, float, float]:
    return atom.origin != "reported", atom.origin == "remembered", atom.strength, atom.last_said.timestamp()


def relevant_entry(hit: Hit, place: int) -> Entry:
    if hit.layer == "skill":
        return Entry("# Relevant to the query", "", f"Skill: {one_line(hit.subject or '')}", hit.id, -1.25)
    text = one_line(hit.passage[: _LINE_CHARACTERS * 2])
    source = hit.sources[-1] if hit.sources else None
    if source and hit.layer == "message":
        # What matched may be anywhere in a passage.
        text = _cut(text, _MESSAGE_CHARACTERS * (1 if hit.passage == hit.text else 2))
        text = f'{one_line(source.speaker)} said on {source.at.date()}: "{text}"'
    elif source:
        about = (
            ""
            if slug(hit.subject or OWNER) in "-".join([*map(slug, text.split()), OWNER])
            else f"{one_line(hit.subject or '')}: "
        )
        reporter = f"reported by {one_line(source.speaker)}, " if source.role != "user" else ""
        text = f"{about}{_cut(text, _LINE_CHARACTERS)} ({reporter}{source.at.date()})"
    text += " (only proposed)" * (hit.lifecycle == "proposed")
    text += " (no longer holds)" * (hit.status == "superseded")
    return Entry("# Relevant to the query", "", text, hit.id, place / _HITS_PER_ROUND - 1.25)


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"


def _fit(entries: Sequence[Entry], budget: int) -> list[Entry]:
    """Pinned lines go in whatever the budget. Each of the others does if there is still room for it."""
    chosen: set[Entry] = set()
    used: set[str | tuple[str, ...]] = set()
    spent = 0
    for entry in sorted(entries, key=lambda entry: entry.rank):
        cost = count_tokens(_line(entry))
        cost += 0 if entry.title in used else count_tokens(f"\n{entry.title}\n")
        cost += 0 if (entry.title, entry.section) in used else count_tokens(f"\n## {entry.section}\n")
        if not {entry.id, (entry.title, "", entry.text)} & used and (
            entry.rank == _ALWAYS or spent + cost <= budget
        ):
            chosen.add(entry)
            used |= {entry.id, (entry.title, "", entry.text), entry.title, (entry.title, entry.section)}
            spent += cost
    return [entry for entry in dict.fromkeys(entries) if entry in chosen]


def _line(entry: Entry) -> str:
    return f"{'  ' * entry.nested}- {entry.text} [{entry.id}]\n"


def _render(entries: Sequence[Entry]) -> str:
    pages: dict[str, dict[str, list[str]]] = {}
    for entry in entries:
        pages.setdefault(entry.title, {}).setdefault(entry.section, []).append(_line(entry))
    return "\n".join(
        f"{title}\n"
        + "".join(f"\n## {name}\n" * bool(name) + "".join(lines) for name, lines in parts.items())
        for title, parts in pages.items()
    )
