"""What the status of a decision record says, and which records it names as replaced or replacing."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache
from urllib.parse import unquote

from pyramid.projects.outline import LINK
from pyramid.text.record_words import meanings

_DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}")
_VOID = re.compile(r"~~.{0,500}?~~|<(s|del|strike)>.{0,500}?</\1>|^\[ \].*", re.DOTALL)
_CLAUSES = re.compile(r"[,;:()|→⇒]|[-=]>|\.(?:\s|$)|\s[-–—]\s|\s(?:and|but|then)\s")
_FILLER = r"(?:(?:this|adr|decision|record|it|is|was|has|been|now|later|currently|status|x)\s+)*"
# After a status, these go on to say when or by what. Any other word makes it the start of a sentence.
_GOES_ON = re.compile(r"$|(?:by|on|in|as|at|with|since|per|see|for|because|due|after|adr|link)\b")
_SUBJECT = r"(?:(?:note|update|status)\W+)?(?:(?:this|it)\s+(?:(?:adr|decision|record|document)\s+)?)?"
_VERB = r"super[sc]ee?de|replace|obsolete|deprecate"
_RELATION = re.compile(
    rf"(?P<partly>(?:partially|partly)\s+)?\b(?:(?P<newer>(?:{_VERB})d(?:[\s_-]*by|\s+with)?)|(?:{_VERB})s)\b"
    r"(?P<in_part>\W*(?:in part|partially|partly|parts? of))?"
    r"|\b(?P<other>amend(?:s|ed)|clarifie[sd]|refine[sd]|relate[sd]|extend(?:s|ed)|see also|depends)\b",
    re.IGNORECASE,
)
_OPENING = re.compile(rf"(?i)[\W_]*{_SUBJECT}(?:(?:is|was|has been)\s+)?(?:now\s+)?")
_NUMBERED = re.compile(r"(?i)\W*(?:(?:adr|madr|decision|record)s?[\W_]{0,3})?(\d{1,14})(?!\d)")
_REFERENCE = re.compile(
    rf"{LINK.pattern}|([\w./-]{{1,200}}\.md)\b|(?i:\b(?:adr|decision|record)s?[\W_]{{0,3}}(\d{{1,14}}))"
    # A bare number, unless it starts a link or a file's name, or counts things, as in "replaces 3 servers".
    r"|(?:^(?:(?!\[[^\]]{0,500}\][(\[])[\W_]){0,20}|(?:,|&|\band)\s*#?)(\d{1,5})\b(?![\w-]{0,200}\.md| (?!and\b)[a-z])"
)


@cache
def _words() -> str:
    return "|".join(map(re.escape, sorted(meanings("lifecycles"), key=len, reverse=True)))


def is_unfilled(status: str) -> bool:
    """A template's list of choices, with none chosen."""
    bare = _VOID.sub("", status).lower()
    return len(re.findall(rf"\b(?:{_words()})\s*(?:\||/|,? or )", bare)) >= 2


def lifecycle_in(lines: Iterable[str]) -> str | None:
    """Many teams keep a history here, so the latest state counts."""
    states: list[tuple[str, str]] = []
    lines = [_VOID.sub("", line) for line in lines]
    for line in lines:
        day = next(iter(re.findall(r"\d{4}-\d\d-\d\d", LINK.sub("", line))), "")
        # A link's label is another record's title, unless it is a badge or the status itself.
        bare = LINK.sub(lambda m: m[1] if m[1].lower() in meanings("lifecycles") else " link ", line)
        bare = re.sub(r"(?i)\badr\W?\d+", " link ", bare)
        for clause in _CLAUSES.split(re.sub(r":\w+:|<[^<>]{1,200}>", " ", bare).lower()):
            words = " ".join(re.findall(r"[^\W\d_]+(?:'t)?", clause))
            found = re.match(rf"{_FILLER}({_words()})\b ?(.*)", words)
            if found and (not states or _GOES_ON.match(found[2])):
                states.append((day, meanings("lifecycles")[found[1]]))
    if not states:
        found = re.search(rf"\b(?:{_words()})\b", " ".join(lines[:1]).lower())
        return meanings("lifecycles")[found[0]] if found else None
    if all(day for day, _ in states) and len({day for day, _ in states}) == len(states):
        return max(states)[1]
    settled = [state for _, state in states if state != "proposed"] or ["proposed"]
    return "superseded" if "superseded" in settled and settled[0] != "rejected" else settled[-1]


def relations_in(text: str, anywhere: bool) -> Iterator[tuple[str, str]]:
    """Pairs of "newer" or "older" and a reference. In running text, only a sentence about this record counts."""
    text = _VOID.sub("", text)
    # A title in a link may itself say "replace".
    masked = LINK.sub(lambda found: "x" * len(found[0]), text).replace("_", " ")
    found = list(_RELATION.finditer(masked))
    for relation, following in zip(found, [*found[1:], None], strict=False):
        if relation["other"] or relation["partly"] or relation["in_part"]:
            continue
        before = re.split(r"[.!]\s|\n", masked[max(relation.start() - 200, 0) : relation.start()])[-1]
        if re.search(r"(?i)\b(?:not|never|be|may|might|would|will)\s*$", before):
            continue
        if re.match(r"(?i)\s+this\b", masked[relation.end() :][:10]):
            earlier = text[relation.start() - len(before) : relation.start()]
            yield from (("older", each) for each in references_in(earlier) if anywhere)
            continue
        if not anywhere and not _OPENING.fullmatch(before):
            continue
        end = following.start() if following else len(text)
        stop = re.search(r"(?<!\d)[.;]\s|\s(?:because|which|since|see)\s", masked[relation.end() : end])
        rest = text[relation.end() : relation.end() + stop.start() if stop else end]
        for reference in references_in(rest):
            yield "newer" if relation["newer"] else "older", reference


def references_in(text: str) -> Iterator[str]:
    """Each is a file, a "#" and a number, of which either may be missing."""
    for found in _REFERENCE.finditer(text):
        label, target, file, named, bare = found.groups()
        if label is not None:
            path = unquote((target or "").partition("#")[0])
            is_elsewhere = re.search(r"/(?:issues|pull|merge_requests|browse)/", path)
            yield "#" if is_elsewhere else f"{path}#{number_in(label) or ''}"
        elif file:
            yield f"{file}#"
        elif named or not _DATE.match(text, found.start(5)):
            yield f"#{int(named or bare)}"


def names_a_relation(text: str) -> bool:
    """Whether the records that it names may be there for another reason than replacing this one."""
    return any(not each["newer"] for each in _RELATION.finditer(LINK.sub("", text)))


def number_in(name: str) -> str | None:
    """The number that a file's name or a title starts with."""
    found = _NUMBERED.match(name)
    return str(int(found[1])) if found and not _DATE.match(name, found.start(1)) else None
