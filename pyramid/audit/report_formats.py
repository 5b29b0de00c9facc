"""An audit report as one HTML file that loads and runs nothing, and as CSV that computes nothing."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from html import escape
from string import Template

from pyramid.audit.reports import Finding, Report
from pyramid.records import STATUSES, Change, Source
from pyramid.store.space import Store

# Enough of a long message on each side of a quote to show how it was meant.
_CONTEXT_CHARACTERS = 400
# Spreadsheets skip leading blanks, and some take the full-width signs too.
_FORMULA = re.compile(r"[\t\r\n]|[\s\x00-\x1f\ufeff]*[=+\-@＝＋－＠]")
_ATOM_COLUMNS = (
    *("text", "type", "subject", "status", "pinned", "valid_from", "valid_until", "recorded_at"),
    *("superseded_by", "origin", "made_by"),
)
_SOURCE_COLUMNS = ("message", "conversation", "external_id", "role", "speaker", "at", "quote", "start", "end")


def as_csv(report: Report) -> str:
    """One row for each source of each atom."""
    stream = io.StringIO()
    writer = csv.writer(stream, quoting=csv.QUOTE_ALL)
    writer.writerow(("atom", *_ATOM_COLUMNS, *_SOURCE_COLUMNS, "shown_in", "history", "conflicts"))
    for finding in report.findings:
        atom = finding.atom
        rest = (finding.locations, map(_told, finding.history), _disputes(finding))
        joined = ["; ".join(each) for each in rest]
        for source in atom.sources or (None,):
            own = (getattr(atom, name) for name in _ATOM_COLUMNS)
            cited = (getattr(source, name, None) for name in _SOURCE_COLUMNS)
            writer.writerow(map(_cell, (atom.id, *own, *cited, *joined)))
    # Without the mark, Excel reads UTF-8 as a local code page.
    return "\ufeff" * (not stream.getvalue().isascii()) + stream.getvalue()


def _cell(value: object) -> str:
    text = "" if value is None else value.isoformat() if isinstance(value, datetime) else str(value)
    return f"'{text}" if _FORMULA.match(text) else text


def formatted(store: Store, report: Report, format: str) -> str:
    return as_csv(report) if format == "csv" else as_html(report, store.layout.template("report.html"))


def as_html(report: Report, template: str) -> str:
    counts = Counter(finding.atom.status for finding in report.findings)
    tally = ", ".join(f"{counts[status]:,} {status}" for status in STATUSES)
    faults = "".join(f"<li>{escape(fault)}</li>" for fault in report.tampering)
    sections = (
        f"<h2>{status.title()}</h2>\n"
        + "\n".join(_article(report, each) for each in report.findings if each.atom.status == status)
        for status in STATUSES
        if counts[status]
    )
    return Template(template).safe_substitute(
        about=escape(report.about),
        space=escape(report.space),
        at=_moment(report.at),
        atoms=tally,
        messages=f"{len(report.messages):,}",
        seals=f'<ul class="fault">{faults}</ul>'
        if faults
        else "Every message of the space matches its seal.",
        findings="\n".join(sections) or "<p>No atom rests on this.</p>",
    )


def _article(report: Report, finding: Finding) -> str:
    atom = finding.atom
    until = f" until {atom.valid_until.date()}" if atom.valid_until else ""
    facts = {
        "Atom": f"{atom.id}, {atom.type} about {atom.subject}" + ", pinned" * atom.pinned,
        "Held": f"from {atom.valid_from.date()}{until}",
        "Recorded": f"{_moment(atom.recorded_at)}, {atom.origin} by {atom.made_by}",
        "Shown in": ", ".join(finding.locations),
        "Conflicts": "\n".join(_disputes(finding)),
        "History": "\n".join(map(_told, finding.history)),
    }
    rows = "".join(f"<dt>{name}</dt><dd>{escape(value)}</dd>" for name, value in facts.items() if value)
    if atom.superseded_by:
        successor = escape(atom.superseded_by)
        rows += f'<dt>Replaced by</dt><dd><a href="#{successor}">{successor}</a></dd>'
    quotes = "".join(_quoted(report, source) for source in atom.sources)
    return f'<article id="{escape(atom.id)}"><h3>{escape(atom.text)}</h3>{quotes}<dl>{rows}</dl></article>'


def _quoted(report: Report, source: Source) -> str:
    message = report.messages.get(source.message)
    text = message.text if message else ""
    start, end = max(source.start - _CONTEXT_CHARACTERS, 0), source.end + _CONTEXT_CHARACTERS
    before = "…" * (start > 0) + text[start : source.start]
    after = text[source.end : end] + "…" * (end < len(text))
    who = source.speaker + f" ({source.role})" * (source.speaker != source.role)
    origin = f"{who}, {_moment(source.at)}, in {source.conversation}, {source.message}"
    return (
        f"<figure><blockquote>{escape(before)}<mark>{escape(source.quote)}</mark>{escape(after)}</blockquote>"
        f"<figcaption>{escape(origin)}</figcaption></figure>"
    )


def _disputes(finding: Finding) -> Iterator[str]:
    for each in finding.conflicts:
        other = each.newer if each.older.id == finding.atom.id else each.older
        yield f"{each.status}, with {other.id}: {other.text}" + f" Note: {each.note}" * bool(each.note)


def _told(change: Change) -> str:
    place, cause = f" in {change.file}" * bool(change.file), f" ({change.message})" * bool(change.message)
    return f"{_moment(change.at)}: {change.action}, by {change.by}{place}{cause}"


def _moment(at: datetime) -> str:
    return at.isoformat(" ", "minutes")
