"""With no LLM, the sentences that answer a question stand in for an answer."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pyramid.llm.batches import turns_before
from pyramid.llm.terms import terms
from pyramid.models.catalog import NO_MODEL, RERANKER, reads
from pyramid.recall.cues import ONE, ORDER, SET, Cues
from pyramid.recall.periods import MONTHS
from pyramid.recall.picker import Picker, load_picker
from pyramid.records import OWNER, SURE, Answer, Hit, Message, Source
from pyramid.store.rows import SET_ASIDE
from pyramid.store.space import Store
from pyramid.store.views import with_sources
from pyramid.text.mentions import mentions_someone
from pyramid.text.prose import split_sentences
from pyramid.text.unicode import is_chinese
from pyramid.text.words import words

QUOTES = "quotes"
# For a question that wants many things.
_MOST_QUOTES = 6
_QUOTE_CHARACTERS = 400
_SEARCHED_CHARACTERS = 50_000
# An atom's message is read whole, if it is no longer than this.
_READ_WHOLE = 800
# In log odds: what the picker must give the first hit, and how much more for each later place and for each factor
# of e by which a hit's score is lower. Search has put the best match ahead, and what holds and is newer.
_ANSWERS, _FOR_EACH_PLACE, _FOR_A_LOWER_SCORE = -1.5, 0.6, 4
# A further item of a set.
_ANSWERS_TOO = 0.7
# A search's score below which not even the picker is asked.
_HOPELESS = 0.1
_EARLIER = re.compile(
    r"(?i)\b(?:before|previous(?:ly)?|former(?:ly)?|used? to|originally|earlier|old)\b(?! (?:is|am|are)\b)"
    "|以前|之前|原来"
)
# What dates a question. The words that are sought were said in the present tense.
_THEN = re.compile(
    rf"(?i)\bbefore\b[^?]*|{_EARLIER.pattern[4:]}"
    rf"|\b(?:in|during|on|as of)(?:,? (?:(?:{'|'.join(MONTHS)})[a-z]*|\d\w*))+(?=\?|$)"
)
# A question, a heading or a lead-in tells nothing.
_NO_STATEMENT = re.compile(r"\s*#|(?s:.*)[?？:：]\**\s*$")
_FOR_A_QUESTION = re.compile(r"(?i)\b(?:ask|question|wonder|talk|discuss|want)|问|聊")
_OF_ANOTHER = re.compile(r"(?i)s?he\b|[他她]|(?:my |our |我的?)(\w+(?: \w+)?)")
_ONESELF = re.compile(r"(?i)\b(?:i|im|me|we|us)\b")
_FOR_A_PERSON = re.compile(r"(?i)\bwho|谁")
_QUESTION = re.compile(r"[^.!?\n]{1,150}\?(?=[^?]{0,100}$)")


@dataclass(frozen=True)
class _Quote:
    hit: Hit
    words: str
    # The picker's, or else the search's score.
    chance: float
    is_picked: bool
    is_outdated: bool

    def __str__(self) -> str:
        hit, source = self.hit, self.hit.sources[-1]
        # A bare "Lisbon." or "He does." means little without the atom that was made of it.
        adds = hit.layer != "message" and _stems(hit.text) - _stems(self.words) - _stems(source.speaker)
        marks = ", no longer holds" * self.is_outdated + ", only proposed" * (hit.lifecycle == "proposed")
        meaning = f"{hit.text} " if adds and _stems(source.quote) & _stems(self.words) else ""
        return f'{meaning}"{self.words}" ({source.speaker}, {source.at.date()}{marks}) [{hit.id}]'


def not_held(question: str, made_by: str) -> Answer:
    text = "记忆中没有这个问题的答案。" if is_chinese(question) else "Memory does not hold the answer."
    return Answer(text, False, (), made_by)


def by_quotes(store: Store, question: str, cues: Cues, hits: Sequence[Hit]) -> Answer:
    sure = max((hit.score for hit in hits), default=0.0)
    has_model = store.settings.embedding_model != NO_MODEL and reads(RERANKER, question) and sure >= _HOPELESS
    picker = load_picker() if has_model else None
    if cues.is_only_a_time:
        then = [hit for hit in hits if cues.names_day(hit.sources[-1].at.date())]
        hits, picker = [hit for hit in then if hit.sources[-1].role == "user"] or then, None
    if cues.kind == ORDER:
        # A thing has its place where it was first told.
        hits = [replace(hit, sources=hit.sources[:1]) for hit in hits]
    found = (_quote(store, question, hit, picker) for hit in hits if sure >= _HOPELESS)
    quotes = [each for each in found if each and _is_of_whom_asked(question, cues, each)]
    is_broad = cues.is_only_a_time or cues.kind not in (ONE, SET)
    # No one sentence answers such a question, so the search decides.
    chosen = quotes * (sure >= SURE) if is_broad else _answering(quotes, cues.kind == SET)
    chosen = list({each.words: each for each in reversed(chosen)}.values())[::-1][:_MOST_QUOTES]
    if not chosen:
        return not_held(question, QUOTES)
    if is_broad:
        chosen.sort(key=lambda each: each.hit.sources[-1].at)
    return Answer("\n".join(map(str, chosen)), True, tuple(each.hit for each in chosen), QUOTES)


def _answering(quotes: Sequence[_Quote], wants_all: bool) -> list[_Quote]:
    merits = ((_merit(each, place, quotes[0]), -place, each) for place, each in enumerate(quotes))
    fitting = [each for each in merits if each[0] >= 0]
    if not fitting:
        return []
    best = max(fitting)[2]
    if best.is_outdated and not quotes[0].is_outdated:
        # Search puts the old words first if they are asked for, and else what replaced them.
        best = next((each for *_, each in fitting if not each.is_outdated), quotes[0])
    fitting = [each for each in fitting if not each[2].is_outdated]
    return [
        best,
        *(each for *_, each in fitting if wants_all and each is not best and each.chance >= _ANSWERS_TOO),
    ]


def _merit(quote: _Quote, place: int, first: _Quote) -> float:
    """Below zero if it is no answer."""
    if not quote.is_picked:
        return quote.chance - SURE
    odds = max(quote.chance, 1e-3) / max(1 - quote.chance, 1e-2)
    share = min(max(quote.hit.score, 1e-9) / max(first.hit.score, 1e-9), 1)
    return math.log(odds) + _FOR_A_LOWER_SCORE * math.log(share) - _FOR_EACH_PLACE * place - _ANSWERS


def _quote(store: Store, question: str, hit: Hit, picker: Picker | None) -> _Quote | None:
    source = hit.sources[-1]
    if (message := store.messages.get([source.message]).get(source.message)) is None:
        return None
    picker = picker if reads(RERANKER, source.quote[:_READ_WHOLE]) else None
    is_whole = picker and message.kind == "said" and len(message.text) <= _READ_WHOLE
    start, text = (0, message.text) if is_whole else (source.start, source.quote[:_SEARCHED_CHARACTERS])
    parts = (
        [(0, text)] if hit.layer != "message" and not picker else list(split_sentences(text)) or [(0, text)]
    )
    cited = store.atoms.citing([message.id])
    atoms = store.atoms.get(each.atom for each in cited)
    sentences = []
    for at, each in parts:
        own = [atoms[c.atom] for c in cited if c.start < start + at + len(each) and start + at < c.end]
        statuses = {atom.status for atom in own if atom.facet != SET_ASIDE}
        # A question may give a fact on its way, and then has an atom.
        tells = own or _FOR_A_QUESTION.search(question) or not _NO_STATEMENT.match(each)
        if tells and "retracted" not in statuses:
            sentences.append((each, statuses == {"superseded"}))
    if not sentences:
        return None
    if picker:
        # When it was said, it was not "before".
        question = _THEN.sub("", question) if hit.status == "superseded" else question
        place, chance = picker.pick(
            question, _lead(store, hit, source, message), [each for each, _ in sentences]
        )
    else:
        asked, stems = _stems(question[:1_000]), [_stems(each[:_READ_WHOLE]) for each, _ in sentences]
        place, chance = (
            max(range(len(stems)), key=lambda n: (len(asked & stems[n]), len(stems[n]))),
            hit.score,
        )
    words = " ".join(excerpt(sentences[place][0], question, _QUOTE_CHARACTERS).split())
    return _Quote(hit, words, chance, bool(picker), sentences[place][1])


def _lead(store: Store, hit: Hit, source: Source, message: Message) -> str:
    """A typed line or an agent's report is read as the words of whom it is about."""
    if message.kind != "said":
        return f"{hit.subject if hit.layer != 'message' and hit.subject else OWNER}:"
    before = [each for each in turns_before(store, message, 1) if each.speaker != source.speaker]
    asked = (
        _QUESTION.search(before[0].text[-300:]) if before and len(message.text) < _QUOTE_CHARACTERS else None
    )
    return f"{source.speaker}:" + (f" [{before[0].speaker}: {asked[0].strip()}]" if asked else "")


def _is_of_whom_asked(question: str, cues: Cues, quote: _Quote) -> bool:
    """Where the speaker works is no answer to where their brother does, nor the reverse."""
    if cues.kind != ONE:
        return True
    if others := _stems(" ".join(filter(mentions_someone, words(question)))):
        return bool(others & _stems(quote.hit.passage[:_SEARCHED_CHARACTERS]))
    opening = _OF_ANOTHER.match(quote.words)
    is_anothers = (
        opening and (not opening[1] or mentions_someone(opening[1])) and not _ONESELF.search(quote.words)
    )
    return not (is_anothers and OWNER in cues.speakers and not _FOR_A_PERSON.search(question))


def with_what_they_replaced(store: Store, question: str, hits: Sequence[Hit]) -> list[Hit]:
    """For a question about how things were before."""
    if not _EARLIER.search(question):
        return list(hits)
    older = (atom for atom in store.atoms.replaced_by(hit.id for hit in hits) if atom.status == "superseded")
    scores = {hit.id: hit.score for hit in hits}
    former = {
        a.superseded_by: Hit(
            a.id, a.text, a.type, a.status, a.sources, "atom", scores[a.superseded_by or ""], a.subject
        )
        for a in with_sources(store, older)
    }
    return list({each.id: each for hit in hits for each in (former.get(hit.id), hit) if each}.values())


def excerpt(text: str, question: str, length: int) -> str:
    """The part of a long text that starts at the sentence most like the question."""
    if len(text) <= length:
        return text
    asked = _stems(question[:1_000])
    sentences = split_sentences(text[:_SEARCHED_CHARACTERS])
    best, _ = max(sentences, key=lambda each: len(asked & _stems(each[1][:length])), default=(0, ""))
    start = max(min(best, len(text) - length), 0)
    return "…" * bool(start) + text[start : start + length] + "…" * (start + length < len(text))


def _stems(text: str) -> set[str]:
    return set(terms(text.replace("用户", " "))) - {OWNER}
