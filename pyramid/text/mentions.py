"""The people, places and things that a statement names."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pyramid.text.names import slug
from pyramid.text.unicode import has_cjk
from pyramid.text.words import stop_words, words

_TOKEN = re.compile(r"(?:[A-Z]\.){1,3}|\.?[^\W_](?:[\w+#&/'’.-]*[\w+#])?|\S")
# Small words that stand inside names, as in "Bank of England".
_JOINERS = frozenset(
    {"of", "the", "for", "de", "del", "da", "di", "du", "la", "le", "van", "von", "der", "&"}
)
_NO_NAME = re.compile(
    r"January|February|March|April|May|June|July|August|September|October|November|December"
    r"|(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)days?|Correction|User|I|AM|PM"
)
_PEOPLE = (
    "sister|brother|mother|father|mom|mum|dad|son|daughter|wife|husband|partner|girlfriend|boyfriend|friend"
    "|colleague|coworker|manager|boss|cousin|aunt|uncle|neighbou?r|doctor|teacher|landlord"
)
# What the words just before a name show it to be.
_KINDS = {
    "person": re.compile(
        rf"\b(?:{_PEOPLE})(?:,| is|'s name is)?(?: called| named)? $|\bmarried(?: to)? $", re.I
    ),
    "organisation": re.compile(
        r"\b(?:work(?:s|ed|ing)?|job|interns?) (?:at|for) $|\b(?:employer|company)(?: is)? $"
    ),
    "place": re.compile(
        r"\b(?:live[sd]?|living|born|based|located|grew up|office) in $|\b(?:trip|flew) to $"
    ),
}
_CHINESE = {
    "person": re.compile(
        r"(?:同事|朋友|[姐妹哥弟]{2}|儿子|女儿|老[婆公板]|妻子|丈夫)"
        r"(?:(?:名叫|叫做|叫)([\u4e00-\u9fff]{2,3})|([小老阿][\u4e00-\u9fff])(?=[在是有住]))"
    ),
    "organisation": re.compile(r"(?<!现)在([\u4e00-\u9fff]{2,10}?)(?:工作|上班|实习)"),
    "place": re.compile(r"(?:住在|搬到了?|位于|来自|总部在|办公室在)([\u4e00-\u9fff]{2,6}?)(?=[了，。的]|$)"),
    "": re.compile(r"《([^《》]{1,30})》|(?<![a-zA-Z0-9])([A-Z][A-Za-z0-9+#]+)"),
}
_CHINESE_LEAD = re.compile(r"([\u4e00-\u9fff]{2,8}?)(?:的|位于|在|是|有)")
_LAST_PHRASE = re.compile(
    r"\b(?:of|is|in|on|for|at|to|with|by|uses?|plays?) (?:the |an? )?((?:[a-z][\w-]+ ?){1,3})\.?$"
)
_LEGAL_FORM = re.compile(r"-(?:inc|ltd|llc|gmbh|corp|corporation|plc|ag)$")
_LONGEST_STATEMENT = 1_000
_LONGEST_NAME = 100
# Below this length, a doubled letter or an accent often makes another name: Ana and Anna.
_SHORTEST_LOOSE = 7


@dataclass(frozen=True)
class Mention:
    name: str
    # "person", "place", "organisation", "thing" (a common noun), or "" if the words don't show.
    kind: str
    # True if the statement is about it; False if the statement only leads to it.
    is_subject: bool

    @property
    def key(self) -> str:
        return name_key(self.name)


def name_key(name: str) -> str:
    return slug(re.sub(r"(?i)^the ", "", name.strip()))


def loose_key(key: str) -> str:
    """Equal for spellings that differ by accents, spacing, a legal form or, in a long name, a doubled letter."""
    letters = "".join(c for c in unicodedata.normalize("NFD", _LEGAL_FORM.sub("", key)) if c.isalnum())
    return re.sub(r"([a-hj-wyz])\1", r"\1", letters) if len(letters) >= _SHORTEST_LOOSE else letters


def mentions(text: str, subject: str, speaker: str, named: Iterable[str] = ()) -> list[Mention]:
    """The speaker is left out: nearly everything is about them, so they would connect everything."""
    text = text[:_LONGEST_STATEMENT]
    found = list(_in_chinese(text, subject, speaker) if has_cjk(text) else _in_english(text, subject))
    if not any(each.is_subject for each in found) or subject.startswith(f"{speaker}'s "):
        kind = (
            "person" if re.search(rf"\b(?:{_PEOPLE})$", subject) else "" if subject[:1].isupper() else "thing"
        )
        found.append(Mention(subject, kind, True))
    found += [Mention(name, "", name in subject) for name in named if not any(name in m.name for m in found)]
    unique = {each.key: each for each in reversed(found) if len(each.name) <= _LONGEST_NAME}
    return [each for key, each in reversed(unique.items()) if key not in (slug(speaker), "user", "team")]


def _in_english(text: str, subject: str) -> Iterator[Mention]:
    at = text.lower().find(subject.lower())
    subject_end = at + len(subject) if 0 <= at <= len("The ") else 0
    end = 0
    for start, end in names_in(text, first_counts=bool(subject_end) and subject[:1].isupper()):
        name = text[start:end]
        kind = next(
            (kind for kind, cue in _KINDS.items() if cue.search(text[max(start - 40, 0) : start])), ""
        )
        is_subject = start < subject_end or name == subject or (kind == "person" and start <= subject_end + 2)
        yield Mention(name, kind, is_subject)
        if is_subject and " of " in name and not text.startswith(name):
            # "The Mayor of Leeds" is about Leeds.
            yield Mention(name.partition(" of ")[2], "", True)
    last = _LAST_PHRASE.search(text, max(end, subject_end))
    if last and not stop_words().intersection(last[1].split()):
        yield Mention(last[1].strip(), "thing", False)


def names_in(text: str, first_counts: bool = False) -> Iterator[tuple[int, int]]:
    """Runs of capitalised words. The first word of a sentence is capitalised anyway, so it needs vouching for."""
    run: list[re.Match[str]] = []
    for token in [*_TOKEN.finditer(text), None]:
        word = re.sub("['’]s$", "", token[0]) if token else ""
        capital = any(letter.isupper() for letter in word[:4]) and not _NO_NAME.fullmatch(word)
        opening = token is not None and token.start() == 0 and not first_counts
        if token and ((capital and not opening) or (run and (word in _JOINERS or word[:1].isdigit()))):
            run.append(token)
            if word == token[0]:
                continue
        while run and run[-1][0] in _JOINERS:
            run.pop()
        if run and any(each[0].lower() not in stop_words() for each in run):
            yield run[0].start(), run[-1].end() - 2 * run[-1][0].endswith(("'s", "’s"))
        run = []


def _in_chinese(text: str, subject: str, speaker: str) -> Iterator[Mention]:
    for kind, pattern in _CHINESE.items():
        for found in pattern.finditer(text):
            name = found[found.lastindex or 0]
            yield Mention(
                name, kind, found.start() == 0 or name in subject or (kind == "person" and subject != speaker)
            )
    if not text.startswith(("用户", speaker)) and (lead := _CHINESE_LEAD.match(text)):
        yield Mention(lead[1], "", True)


@cache
def _kin() -> frozenset[str]:
    return frozenset(Path(__file__).with_name("kin_words.txt").read_text(encoding="utf-8").split())


def mentions_someone(text: str) -> bool:
    """Whether it has a word for a relative, a friend or a pet."""
    return any(word in _kin() or word.removesuffix("s") in _kin() for word in words(text))
