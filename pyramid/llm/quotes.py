"""With no LLM, the best quotes stand in for an answer."""

from __future__ import annotations

import re
from collections.abc import Sequence

from pyramid.llm.terms import terms
from pyramid.records import OWNER, Answer, Hit
from pyramid.store.space import Store
from pyramid.store.views import with_sources
from pyramid.text.mentions import mentions_someone
from pyramid.text.prose import split_sentences
from pyramid.text.unicode import is_chinese
from pyramid.text.words import words

QUOTES = "quotes"
_QUOTES_GIVEN = 3
_QUOTE_CHARACTERS = 400
_SEARCHED_CHARACTERS = 50_000
_EARLIER = re.compile(
    r"(?i)\b(?:before|previous(?:ly)?|former(?:ly)?|used? to|originally|earlier|old)\b(?! (?:is|am|are)\b)"
    "|以前|之前|原来"
)


def not_held(question: str, made_by: str) -> Answer:
    text = "记忆中没有这个问题的答案。" if is_chinese(question) else "Memory does not hold the answer."
    return Answer(text, False, (), made_by)


def by_quotes(question: str, hits: Sequence[Hit]) -> Answer:
    lines: dict[str, Hit] = {}
    for hit in hits if _speaks_of_whom_asked(question, hits) else ():
        source = hit.sources[-1]
        quote = " ".join(excerpt(source.quote, question, _QUOTE_CHARACTERS).split())
        # A bare "Lisbon." or "He does." means little without the atom that was made of it.
        meaning = f"{hit.text} " if hit.layer != "message" and _stems(hit.text) - _stems(quote) else ""
        marks = ", no longer holds" * (hit.status != "current") + ", only proposed" * (
            hit.lifecycle == "proposed"
        )
        lines.setdefault(f'{meaning}"{quote}" ({source.speaker}, {source.at.date()}{marks})', hit)
    best = list(lines.items())[:_QUOTES_GIVEN]
    if not best:
        return not_held(question, QUOTES)
    text = "\n".join(f"{line} [{hit.id}]" for line, hit in best)
    return Answer(text, True, tuple(hit for _, hit in best), QUOTES)


def _speaks_of_whom_asked(question: str, hits: Sequence[Hit]) -> bool:
    """Where the speaker works is no answer to where their brother does."""
    asked = _stems(" ".join(filter(mentions_someone, words(question))))
    return not asked or any(asked & _stems(hit.text[:_SEARCHED_CHARACTERS]) for hit in hits)


def with_what_they_replaced(store: Store, question: str, hits: Sequence[Hit]) -> list[Hit]:
    """For a question about how things were before."""
    if not _EARLIER.search(question):
        return list(hits)
    older = (atom for atom in store.atoms.replaced_by(hit.id for hit in hits) if atom.status == "superseded")
    former = {
        a.superseded_by: Hit(a.id, a.text, a.type, a.status, a.sources, "atom", 0.0, a.subject)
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
