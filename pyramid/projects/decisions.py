"""Reading a decision record: adr-tools, MADR 2 to 4, and what teams make of them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import PurePosixPath

from dateutil import parser as dates

from pyramid.projects.outline import Outline, Span, plain
from pyramid.projects.statuses import (
    is_unfilled,
    lifecycle_in,
    names_a_relation,
    number_in,
    references_in,
    relations_in,
)
from pyramid.text.record_words import concern_named, listed, section_named

# An atom is read in lists, so it has the title and the decision's first sentences. `trace` has the rest.
_DECISION_CHARACTERS = 260
_WHY_CHARACTERS = 600
_LABEL = re.compile(r"[\W_]{0,6}([^\W\d_][^:：\n*_]{1,30})[*_]{0,2}\s?[:：](?:[*_]{1,2}(?=\s|$))?")
_TITLE_NUMBER = re.compile(r"(?i)^\[?(?:m?adr[\W_]{0,2}\d+\]?[\s.:)–—-]*|\d+(?:\]|\s?[.:)–—-])\s+|0\d+\s+)")
_PLACEHOLDER = re.compile(r"(?i)(?:adr\W*\w*\W+|number\. )?(?:\$?[\[{<][^\]}>]*[\]}>]+|(?:short )?title)")
_BECAUSE = re.compile(
    r"(?i)\b(?:because|due to|in order to|so that|the (?:\w+ )?reasons? (?:for|is|are|was))\b[\s:,]*"
)


@dataclass(frozen=True)
class Decision:
    text: str
    number: str | None
    lifecycle: str
    date: datetime | None
    evidence: tuple[Span, ...]
    why: Span | None
    # References to the records that replace it, and to those that it replaces.
    newer: tuple[str, ...]
    older: tuple[str, ...]
    components: tuple[str, ...]
    # Why the lifecycle is only a guess, if it is.
    doubt: str | None


def read_decision(path: str, outline: Outline) -> Decision | None:
    """None if the document is not a decision record. `path` may start with folders above the project."""
    file, parts = PurePosixPath(path), _parts(outline)
    title = _title(outline)
    name = plain(title.text).strip("\"'") if title else re.sub(r"[-_]+", " ", file.stem)
    status = [line for span in parts.get("status", ()) for line in span.lines()]
    if _is_template(file, name) or not _is_record(file, name, parts):
        return None
    unfilled = any(is_unfilled(line.text) for line in status[:1])
    said = None if unfilled else lifecycle_in(line.text for line in status)
    relations = [] if unfilled else list(dict.fromkeys(_relations(outline, parts)))
    # In MADR the status is optional, and a record without one stands.
    lifecycle = said or ("proposed" if status or "decision" not in parts else "accepted")
    decision = _opening(_statement(parts), parts.get("decision", []))
    why = _why(parts, status, lifecycle)
    number = number_in(file.stem) or (number_in(name) if _TITLE_NUMBER.match(name) else None)
    text = _TITLE_NUMBER.sub("", name) or name
    text += f"{'' if text[-1:] in '.?!。' else '.'} {_flowing(decision)}" if decision else ""
    evidence = (title, *status[:1], *decision, why)
    return Decision(
        text=f"ADR {number}: {text}" if number else text,
        number=number,
        lifecycle=lifecycle,
        date=_date([*parts.get("date", ()), *status]),
        evidence=tuple(each for each in evidence if each and each.text),
        why=why,
        newer=tuple(reference for side, reference in relations if side == "newer"),
        older=tuple(reference for side, reference in relations if side == "older"),
        components=tuple(_components(parts)),
        doubt=f'the status "{status[0].text[:60]}" is not known, so it counts as proposed.'
        if status and not said
        else None,
    )


def find_referenced(reference: str, origin: str, numbers: Mapping[str, str | None]) -> str | None:
    """The path of the record that a reference means, among `numbers`: each record's number by its path."""
    target, _, number = reference.rpartition("#")
    folder = posixpath.dirname(origin)
    if (exact := posixpath.normpath(posixpath.join(folder, target))) in numbers:
        return exact
    # Links go stale when a record is renamed, or lead to the published page.
    stem = PurePosixPath(target).stem
    found = [path for path in numbers if stem and PurePosixPath(path).stem == stem]
    if not found and "://" not in target and (number := number_in(stem) or number):
        found = [path for path, each in numbers.items() if each == number and path != origin]
    near = [path for path in found if posixpath.dirname(path) == folder] or found
    return near[0] if len(near) == 1 else None


def _parts(outline: Outline) -> dict[str, list[Span]]:
    """The record's words by what they are, whether in front matter, a labelled line, a table or a section."""
    parts: dict[str, list[Span]] = {}
    for label, value in _fields(outline):
        if (name := section_named(label)) and value.text.strip("\"'"):
            parts.setdefault(name, [value])
    within, depth = None, 0
    for section in outline.sections:
        name = section_named(section.heading.text) if section.heading else None
        if within == "status" and not name and section.level > depth and section.heading:
            parts.setdefault("status", []).append(section.heading)
        elif name and name not in parts:
            within, depth = name, section.level
        elif name or section.level <= depth or within in ("status", "date"):
            within = None
        rows = [_joined(row) for row in section.rows[1:] if row] if within == "status" else []
        if within and (section.paragraphs or rows):
            parts.setdefault(within, []).extend([*section.paragraphs, *rows])
    return parts


def _joined(row: list[Span]) -> Span:
    text = row[0].text
    for cell in row[1:]:
        text += "|".center(cell.start - row[0].start - len(text)) + cell.text
    return Span(row[0].start, text)


def _fields(outline: Outline) -> Iterator[tuple[str, Span]]:
    yield from outline.front.items()
    in_head = True
    for section in outline.sections:
        name = section_named(section.heading.text) if section.heading else None
        # Further down, "Status:" is that of an option or of something else.
        in_head = in_head and name in (None, "status", "date")
        lines = [line for each in section.paragraphs for line in each.lines()] if in_head and not name else []
        for line in [*([section.heading] if section.heading else ()), *lines]:
            # Several fields may share a line.
            starts = [
                0,
                *(each.end() for each in re.finditer(r" [|·•] (?=[*_]*[\w ]{2,20}[*_]*:)", line.text)),
            ]
            for part in map(line.part, starts, [*(start - 3 for start in starts[1:]), None]):
                if found := _LABEL.match(part.text):
                    yield found[1], part.part(found.end())
        rows = section.rows if in_head and not name else []
        if len(rows) == 2 and sum(bool(section_named(cell.text)) for cell in rows[0]) > 1:
            yield from ((label.text, value) for label, value in zip(*rows, strict=False))
        yield from ((row[0].text, row[1]) for row in rows if len(row) == 2)


def _title(outline: Outline) -> Span | None:
    first = next((each for each in outline.sections if each.heading), None)
    if first and first.heading and not section_named(first.heading.text):
        return first.heading if first.level == 1 else outline.front.get("title", first.heading)
    return outline.front.get("title")


def _is_template(file: PurePosixPath, title: str) -> bool:
    words = set(re.findall(r"[a-z]+", file.stem.lower()))
    named = words <= listed("not_records") and bool(words & {"template", "readme", "index", "toc"})
    # A record may be a folder of its own, with its text in a README.
    is_folder = "template" not in words and number_in(file.parent.name)
    in_templates = file.parent.name.lower() in ("template", "templates") and not number_in(file.stem)
    return (named and not is_folder) or in_templates or bool(_PLACEHOLDER.fullmatch(title))


def _is_record(file: PurePosixPath, title: str, parts: Mapping[str, list[Span]]) -> bool:
    filed = any(re.sub(r"[\s_]", "-", each.lower()) in listed("folders") for each in file.parts[-3:-1])
    numbered = bool(number_in(file.parent.name if file.stem.lower() in ("readme", "index") else file.stem))
    called = any(re.match(r"(?i)\W?m?adr[\W_]{0,2}\d", each) for each in (file.stem, title))
    body = len(parts.keys() & {"context", "options", "consequences", "drivers", "rationale"})
    if "status" in parts and "decision" in parts:
        return bool(body or filed or numbered or called)
    if "status" in parts:
        return called or (filed and bool(numbered or body)) or (numbered and "context" in parts)
    if "decision" in parts:
        return called or body + filed + numbered >= 2
    return bool(body and (called or (filed and numbered)))


def _relations(outline: Outline, parts: Mapping[str, list[Span]]) -> Iterator[tuple[str, str]]:
    status = parts.get("status", [])
    # The records may follow as a list, below the line that says what they are.
    said = re.sub(r"(?<!:)\n(?!\[)", ".\n", "\n".join(span.text.replace("\n", " ") for span in status))
    yield from (named := list(relations_in(said, True)))
    if not named and lifecycle_in([said]) == "superseded" and not names_a_relation(said):
        # As in "Superseded. See ADR-7."
        yield from (("newer", each) for each in references_in(said))
    for label, value in _fields(outline):
        yield from relations_in(f"{label} {value.text}", False)
    for section in outline.sections:
        heading = section.heading.text if section.heading else ""
        if section_named(heading) == "options":
            continue
        for paragraph in section.paragraphs:
            yield from relations_in(paragraph.text, False)
            if re.fullmatch(r"(?i)super[sc]ede(?:s|d by):?", heading):
                yield from relations_in(f"{heading} {paragraph.text}", False)


def _statement(parts: Mapping[str, list[Span]]) -> list[Span]:
    spans = parts.get("decision", [])
    return [each for each in spans if plain(each.text).lower().startswith("chosen option")] or spans


def _opening(statement: list[Span], section: list[Span]) -> list[Span]:
    """The decision's first sentences and, if they end in a colon, the start of the list that follows."""
    spans = [each.lead(_DECISION_CHARACTERS) for each in statement[:1]]
    for each in section[section.index(statement[0]) + 1 :] if spans and spans[0].text.endswith(":") else ():
        if sum(len(span.text) for span in spans) > _DECISION_CHARACTERS:
            break
        spans.append(each.lead(_DECISION_CHARACTERS))
    return spans


def _flowing(spans: list[Span]) -> str:
    first, *items = (plain(each.text) for each in spans)
    return f"{first} {'; '.join(each.rstrip('.') for each in items)}." if items else first


def _why(parts: Mapping[str, list[Span]], status: list[Span], lifecycle: str) -> Span | None:
    """The most direct reason that the record gives. In adr-tools' layout that is often only the context."""
    reasons = []
    for span in [*status, *_statement(parts)]:
        if (found := _BECAUSE.search(span.text)) and span.text[found.end() :].strip(". ")[-1:] not in ":":
            reasons.append(span.part(found.start()))
        elif found and span in (decision := parts.get("decision", [])):
            reasons += decision[decision.index(span) + 1 :][:1]
    candidates = [*parts.get("rationale", ()), *reasons, *parts.get("drivers", ()), *parts.get("context", ())]
    if lifecycle == "rejected":
        notes = [each for each in parts.get("status", ()) if len(plain(each.text).split()) > 4]
        told = [e for name in ("decision", "consequences") for e in parts.get(name, ()) if "reject" in e.text]
        candidates = [*parts.get("rejection", ()), *notes, *told, *candidates]
    # adr-tools fills a new record's context with this prompt.
    real = (each for each in candidates if not each.text.startswith(("The issue motivating this", "{")))
    return next((each.lead(_WHY_CHARACTERS) for each in real), None)


def _date(spans: list[Span]) -> datetime | None:
    """A date such as 03/04/2021 could be either of two, so it is passed over."""
    written = r"\d{4}[-/.]\d\d?[-/.]\d\d?|(?:\d\d?\w{0,2} [A-Z]\w{2,8}|[A-Z]\w{2,8} \d\d?\w{0,2}),? \d{4}"
    for each in (each for span in spans for each in re.findall(written, plain(span.text))):
        try:
            if 1970 < (day := dates.parse(each)).year < 3000:
                return day.replace(tzinfo=UTC)
        except (ValueError, OverflowError):
            continue
    return None


def _components(parts: Mapping[str, list[Span]]) -> Iterator[str]:
    for span in parts.get("concerns", ()):
        names = (concern_named(each.strip(" -[]\"'")) for each in re.split(r"[,;\n]", span.text))
        yield from (name for name in names if 0 < len(name.split()) <= 3 and len(name) <= 200)
