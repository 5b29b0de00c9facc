"""Reading a query: the words to look for, and whom and when it asks about."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path

from pyramid.recall.periods import MONTHS, Period, named_periods
from pyramid.recall.query import Query
from pyramid.records import OWNER, ROLES
from pyramid.store.people import People
from pyramid.store.postings import Term
from pyramid.store.reader import View
from pyramid.store.space import Store
from pyramid.store.stems import stems_of_word
from pyramid.text.inflections import beginning
from pyramid.text.names import fold
from pyramid.text.unicode import has_cjk
from pyramid.text.words import content_words, naming, stop_words, words

# A pasted page can serve as a query, but its beginning is enough to search by.
_READ_CHARACTERS = 2_000
_MAX_TERMS = 64
_FIRST_PERSON = re.compile(r"\b(?:I|i|[Mm]y|me)\b|我")
_ASSISTANTS_WORDS = re.compile(
    r"\b(?:you (?:had |have )?(?:said|told|gave|wrote|made|[a-z]{3,}ed)|did you|the assistant)\b"
    r"|你.{0,6}(?:推荐|建议|说|告诉|提供|分享)",
    re.IGNORECASE,
)
_WHEN = re.compile(
    r"^\W*when\b|\bwhen (?:did|was|is|will)\b|\bhow long\b|\b(?:what|which) (?:day|date|month|year)\b"
    r"|什么时候|哪一?[天年]|多久",
    re.IGNORECASE,
)

# What a question wants back: one thing, all of a kind, events in their order, or the whole of a matter.
ONE, SET, ORDER, SUMMARY = "one", "set", "order", "summary"
_KINDS = {
    ORDER: r"\b(?:timeline|in (?:what|which) order|in order(?! to| for| that)|the order (?:in which|of)"
    r"|chronolog)|顺序|时间线",
    SUMMARY: r"\b(?:summar[yi]|sum up|recap|overview|catch me up|over time"
    r"|tell me (?:all |everything )?about(?: \S+){1,4}$"
    r"|how (?:has|have|did|is) .{1,80}? (?:go|gone|going|changed?|evolved?|progress(?:ed)?|develop(?:ed)?)\b)"
    "|总结|回顾|进展",
    SET: r"\bhow many\b|^\W*(?:list|name)\b|\b(?:what|which|who) (?:are|were)\b|^\W*(?:what|where|who) (?:has|have)\b"
    r"|\b(?:what|which)(?: \w+){0,3}? (?!does|has|was|his)\w+[^s\W]s (?:do|does|did|has|have|is|are|was|were)\b"
    "|哪些|几[个次种]",
}
_KIND_CUES = {kind: re.compile(pattern, re.IGNORECASE) for kind, pattern in _KINDS.items()}
# Words about the asking, which the messages sought don't have. The second list is ordinary in other questions.
_ASKING = re.compile(
    r"\b(?:mention(?:ed)?|discuss(?:ed)?|(?:talk(?:ed)?|sa(?:y|id)) about|(?:bring|brought|comes?|came) up"
    r"|(?:tell|remind) me|our (?:conversation|chat|discussion)s?|how many|(?:kind|type|sort)s? of)\b",
    re.IGNORECASE,
)
_ASKING_WIDELY = re.compile(
    r"\b(?:summar\w+|recap|overview|timeline|order|chronolog\w+|list|give|please|different|various|across|throughout"
    r"|including|comprehensive|(?:walk|take) me|(?:\w+ )?items|(?:aspect|thing|topic|conversation)s?)\b",
    re.IGNORECASE,
)
# What is meant letter by letter: words in quotes, and what is written as code, a path or a serial number.
_LITERAL = re.compile(
    r"(?<!\w)[\"“`]([^\"”`\n]{3,80})[\"”`]"
    r"|(?<![\w/.-])(?=[\w/.-]*?(?:\w[_/]\w|\w\w\.[A-Za-z]|[a-z][A-Z]|[A-Z]-?\d|\d{5}))([\w/.-]{3,200}\w)",
    re.ASCII,
)
_MOST_LITERALS = 3
_OF_TIME_OR_ASKING = re.compile(
    rf"\d+\w*|(?:{'|'.join(MONTHS)})\w*|\w*days?|(?:week|weekend|month|year)s?|last|ago|night|morning"
    r"|happen\w*|talk\w*|sa(?:y|id)|ask\w*|discuss\w*|work\w*|[\d年月日号天周昨前上个去聊说做]+"
)
_FORMERLY = re.compile(
    r"\b(?:before|previous(?:ly)?|used? to|former(?:ly)?)\b|以前|之前|原来|曾经", re.IGNORECASE
)
_FILLER = re.compile(
    r"(?:\W|\b(?:ok(?:ay)?|k|yes|yeah|yep|no|nope|sure|right|fine|good|great|nice|cool|perfect|thanks?|thx|you|please"
    r"|continue|proceed|go|carry|keep|going|ahead|on|do|it|that|again|try|done|next|hi|hey|hello|bye|lol|haha|hmm"
    r"|sounds|looks|got|so|much|a|lot)\b|[好的谢继续嗯行对是吧请你了])+",
    re.IGNORECASE,
)
_PAST_TENSE = re.compile(r"\b(?:did|was|were|used|my (?:previous|former))\b|[^\x00-\x7f]", re.IGNORECASE)


@dataclass(frozen=True)
class Cues:
    # Each term is a set of stems, any of which counts as a match.
    terms: tuple[Term, ...]
    kind: str
    literals: tuple[str, ...]
    # The query without the name of the person asked about, which would otherwise drown what is asked.
    topic: str
    # Of a request for an order or a summary, whose many words are mostly about the asking: the rest.
    gist: str
    # Every name of the person asked about first, and of the others.
    speakers: tuple[str, ...]
    other_speakers: tuple[str, ...]
    # The stems by which a third party would mention the first.
    mentions: Term
    periods: tuple[Period, ...]
    # It asks what was said or done then, and names nothing else.
    is_only_a_time: bool
    asks_when: bool
    # It asks how things were, or when they came about, and not how they are.
    asks_past: bool
    asks_assistant: bool
    # False if the terms are only stop words, for want of others.
    has_content: bool
    # It asks for what a newer statement has replaced.
    asks_former: bool
    # It only keeps a conversation going.
    is_filler: bool

    def names_day(self, day: date) -> bool:
        return any(period.first <= day < period.end for period in self.periods)


def read_cues(store: Store, view: View, query: Query) -> Cues:
    text = query.text[:_READ_CHARACTERS]
    named = _named_speakers(text, view.speakers)
    topic = text
    for written in list(named)[:1]:
        topic = re.sub(rf"(?:{naming(written).pattern})(?:['’]s\b)?", "", topic, flags=re.IGNORECASE)
    kind = next((kind for kind, cue in _KIND_CUES.items() if cue.search(text)), ONE)
    sought = _ASKING.sub(" ", topic)
    sought = _ASKING_WIDELY.sub(" ", sought) if kind in (ORDER, SUMMARY) else sought
    content = content_words(sought) or content_words(topic) or content_words(query.text)
    periods = tuple(named_periods(text, query.now.date()))
    asks_assistant = bool(_ASSISTANTS_WORDS.search(text))
    asked = list(named.values()) or [[OWNER]] * (bool(_FIRST_PERSON.search(text)) and not asks_assistant)
    people = People(store) if asked else None
    aliases = [tuple(key for name in names if people for key in people.keys(name)) for names in asked]
    return Cues(
        terms=terms_of(content or words(text), view.has_beginnings),
        kind=kind,
        literals=_literals(text, content, sought != topic or words(text) == content),
        topic=topic if content_words(topic) else text,
        gist=" ".join(content) if kind in (ORDER, SUMMARY) else "",
        speakers=aliases[0] if aliases else (),
        other_speakers=tuple(key for keys in aliases[1:] for key in keys),
        mentions=tuple(
            stem for term in terms_of(words(next(iter(named), ""))[-1:], view.has_beginnings) for stem in term
        ),
        periods=periods,
        is_only_a_time=bool(periods) and all(map(_OF_TIME_OR_ASKING.fullmatch, content)),
        asks_when=bool(_WHEN.search(text)),
        asks_past=bool(_PAST_TENSE.search(text) and (_FORMERLY.search(text) or _WHEN.search(text))),
        asks_assistant=asks_assistant,
        has_content=bool(content),
        asks_former=bool(_PAST_TENSE.search(text) and _FORMERLY.search(text)),
        is_filler=bool(_FILLER.fullmatch(text)),
    )


def is_code(text: str) -> bool:
    found = _LITERAL.fullmatch(text[:_READ_CHARACTERS])
    return bool(found and found[2])


def _literals(text: str, content: Sequence[str], asks_for_words: bool) -> tuple[str, ...]:
    found = [quoted or code for quoted, code in _LITERAL.findall(text)]
    # So is a word or two that stands alone, or in no more than "did we discuss…?"
    if not found and asks_for_words and len(content) <= 2 and len(" ".join(content)) > 2:
        return (" ".join(content),)
    # A pasted page is full of them, and asks for none.
    return tuple(found) if len(found) <= _MOST_LITERALS else ()


def terms_of(wanted: Sequence[str], has_beginnings: bool) -> tuple[Term, ...]:
    terms: list[Term] = []
    for word in list(dict.fromkeys(wanted))[:_MAX_TERMS]:
        family = _irregular().get(word, (word,))
        found = [stem for each in family for stem in stems_of_word(each)]
        more = stems_of_word(" ".join(beginning(family[0]))) if has_beginnings else ()
        if len(family) > 1 or len(found) == 1:
            terms.append(tuple(sorted({*found, *more})))
        else:
            # A word that the tokenizer splits becomes several terms.
            terms += [(stem,) for stem in (*found, *more)]
    return tuple(dict.fromkeys(terms))[:_MAX_TERMS]


@cache
def _irregular() -> dict[str, tuple[str, ...]]:
    lines = Path(__file__).with_name("irregular_words.txt").read_text(encoding="utf-8").splitlines()
    return {word: tuple(line.split()) for line in lines if not line.startswith("#") for word in line.split()}


def _named_speakers(text: str, speakers: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """Each name as the query has it, in its order, with the speakers it may mean. A first name will do."""
    named: dict[str, list[str]] = {}
    for word in re.findall(r"[^\W_]+(?:['’](?!s\b)[^\W_]+)?", text):
        key = fold(re.sub("['’]", "", word))
        if has_cjk(word):
            for first in sorted((each for each in speakers if len(each) > 1 and each in key), key=key.index):
                named[first] = speakers[first]
        elif key in speakers and key not in ROLES:
            full = [name for name in speakers[key] if naming(name).search(text)]
            # "Will" is a name where "will" is not, and "The Editor" has no first name.
            if key in stop_words() and (word.islower() or not full or text.startswith(f"{word} ")):
                continue
            longest = max(full, key=len, default=word)
            named[longest] = [name for name in full if len(name) == len(longest)] or speakers[key]
    return named
