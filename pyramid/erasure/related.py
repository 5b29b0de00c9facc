"""What an erasure does not take, though it probably belongs: a first name, a "she", another form of a word."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from pyramid.documents.line_text import DATE_NOTE, own_words
from pyramid.records import Message
from pyramid.store.messages import BLACKOUT, Cut, black_out
from pyramid.store.space import Store
from pyramid.text.names import slug
from pyramid.text.person_name import PersonName, Span
from pyramid.text.unicode import is_chinese
from pyramid.text.words import stop_words

_SENTENCE = re.compile(rf"(?:[^.!?。！？\n{BLACKOUT}]|[.!?](?=[^\s{BLACKOUT}]))+[.!?。！？]*")
_PRONOUN = re.compile(r"(?i)\b(?:she|her|hers|he|him|his)\b|她|(?<!其)他")
# Words that agree in this many letters are taken for forms of one: "diabetes" and "diabetic".
_STEM = 6
# A word tells of one matter only if few messages have it. A long erasure is about too many to tell.
_MOST_MESSAGES = 20
_MOST_ATOMS = 20


def sentences_at(message: Message, spans: Iterable[Span]) -> Iterator[Cut]:
    """A name with a full stop in it spans two sentences, so they are matched by position."""
    sentences = list(_SENTENCE.finditer(message.text))
    ends = [each.end() for each in sentences]
    for start, end in spans:
        place = bisect_right(ends, start)
        while place < len(sentences) and sentences[place].start() < end:
            yield Cut(message.id, ends[place] - len(sentences[place][0].lstrip()), ends[place])
            place += 1


def parts_of(names: Sequence[str]) -> list[str]:
    """Mira and Novak, of Mira Novak."""
    parts = [part for name in names for part in name.split() if len(part) > 2 and not part.endswith(".")]
    parts += [name[1:] for name in names if len(name) == 3 and is_chinese(name)]
    return [part for part in dict.fromkeys(parts) if part not in names and part.lower() not in stop_words()]


def related(store: Store, cuts: Sequence[Cut], atoms: set[str], names: Sequence[str]) -> list[Cut]:
    """Beside these cuts, which take these atoms or the person with these names."""
    cut: dict[str, list[Cut]] = {}
    for each in cuts:
        cut.setdefault(each.message, []).append(each)

    def left_of(message: Message) -> Message:
        return (
            replace(message, text=black_out(message.text, cut[message.id])) if message.id in cut else message
        )

    found = _of_person(store, names, left_of) if names else _on_the_matter(store, atoms, left_of)
    named = [*cuts, *found] if names or len(atoms) <= _MOST_ATOMS else []
    found += _pronouns(store, named, left_of, bool(names))
    reworded = store.atoms.citations(store.atoms.rewordings(atoms)).values()
    return list(dict.fromkeys([*found, *(Cut(c.message, c.start, c.end) for each in reworded for c in each)]))


def _of_person(store: Store, names: Sequence[str], left_of: Callable[[Message], Message]) -> list[Cut]:
    parts = parts_of(names)
    patterns, speakers = [PersonName(each) for each in (*names, *parts)], {slug(each) for each in parts}
    found = []
    for message in (left_of(each) for each, _ in store.messages.every()):
        if slug(message.speaker) in speakers and message.text.strip(BLACKOUT):
            found.append(Cut(message.id))
            continue
        spans = (span for each in patterns for span in each.likely_spans(message.text))
        # "Mira Patel" is someone else.
        if alone := [
            span for span in spans if not re.match(r" [A-Z][a-z]", message.text[span[1] : span[1] + 3])
        ]:
            found += sentences_at(message, alone)
    return found


def _on_the_matter(store: Store, atoms: set[str], left_of: Callable[[Message], Message]) -> list[Cut]:
    stems: set[str] = set()
    for atom in store.atoms.get(atoms if len(atoms) <= _MOST_ATOMS else ()).values():
        words = re.findall(r"[^\W\d_]{3,}", DATE_NOTE.sub("", own_words(atom)))
        words = [each for each in words if each.lower() not in stop_words()]
        # Long words and abbreviations are the rare ones, unless they are verbs, as "called" is.
        long = (each for each in words if len(each) >= _STEM and not each.endswith(("ed", "ly")))
        telling = sorted(long, key=len)[-2:]
        stems |= {each[:_STEM].lower() for each in (*telling, *filter(str.isupper, words))}
    if not stems:
        return []
    pattern = re.compile("|".join(rf"\b{each}" + r"\b" * (len(each) < _STEM) for each in sorted(stems)), re.I)
    found: dict[str, dict[str, list[Cut]]] = {}
    for message, _ in store.messages.every():
        if message.role in ("user", "assistant") and pattern.search(message.text):
            spans: dict[str, list[Span]] = {}
            for word in pattern.finditer((message := left_of(message)).text):
                spans.setdefault(word[0].lower(), []).append(word.span())
            for stem, each in spans.items():
                if len(found.setdefault(stem, {})) <= _MOST_MESSAGES:
                    found[stem][message.id] = list(sentences_at(message, each))
    return [
        cut
        for each in found.values()
        if len(each) <= _MOST_MESSAGES
        for cuts in each.values()
        for cut in cuts
    ]


def _pronouns(
    store: Store, cuts: Sequence[Cut], left_of: Callable[[Message], Message], reads_on: bool
) -> list[Cut]:
    """The sentences after a cut that go on with "she" or "he". With `reads_on`, also in the next two messages."""
    ends: dict[str, set[int | None]] = {}
    for cut in cuts:
        ends.setdefault(cut.message, set()).add(cut.end)
    found = []
    for message in store.messages.get(ends).values():
        if message.kind != "said" or message.role == "tool":
            continue
        marks = sorted(end or len(message.text) for end in ends[message.id])
        goes_on, passed = False, 0
        for sentence in _sentences(left_of(message)):
            assert sentence.start is not None
            goes_on |= passed < (passed := bisect_right(marks, sentence.start))
            if goes_on := goes_on and bool(_PRONOUN.search(message.text, sentence.start, sentence.end or 0)):
                found.append(sentence)
        for later in (
            store.messages.following(message.id, 2) if reads_on and (goes_on or passed < len(marks)) else ()
        ):
            for sentence in _sentences(left_of(later)) if later.role != "tool" else ():
                if not _PRONOUN.search(later.text, sentence.start or 0, sentence.end or 0):
                    break
                found.append(sentence)
    return found


def _sentences(message: Message) -> Iterator[Cut]:
    cuts = sentences_at(message, [(0, len(message.text))])
    return (cut for cut in cuts if any(map(str.isalnum, message.text[cut.start : cut.end])))
