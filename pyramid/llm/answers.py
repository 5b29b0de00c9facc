"""A reply to a question, from recalled memory alone."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from pyramid.llm.prompts import SWITCH, TEXT, array, one_of, record, text_in, texts_in
from pyramid.llm.session import Asking, Session
from pyramid.llm.support import EARLIER, SUBJECT, claimed, unknown_name
from pyramid.llm.terms import is_number
from pyramid.models.embedder import Embedder
from pyramid.models.llm import BadReplyError
from pyramid.recall.query import Query
from pyramid.recall.search import search
from pyramid.records import Answer, Hit
from pyramid.store.space import Store
from pyramid.store.views import with_sources
from pyramid.text.names import ATOM_ID, MESSAGE_ID
from pyramid.text.prose import split_sentences
from pyramid.text.unicode import is_chinese

QUOTES = "quotes"
_QUOTES_GIVEN = 3
_FEW_CITATIONS = 3
_QUOTE_CHARACTERS = 400
_ITEM_CHARACTERS = 1_200
_SEARCHED_CHARACTERS = 50_000
# An answer that was worked out, such as a date, a span of time or a yes, has words that its evidence may not.
_WORKED_OUT = (
    "January February March April May June July August September October November December "
    "Monday Tuesday Wednesday Thursday Friday Saturday Sunday "
    "days weeks months years hours minutes times ago later before after about Yes No 年月日天周次前后是的不对"
)
# Only code writes citations, so that each one resolves.
_IDS = re.compile(rf"\s*[\[(]?\b(?:{ATOM_ID}|{MESSAGE_ID})\b[\])]?|\s*\[i\d+(?:, ?i\d+)*\]")


def answer(store: Store, query: Query, embedder: Embedder | None, asking: Asking) -> Answer:
    def held(only_relevant: bool) -> list[Hit]:
        hits = search(store, replace(query, only_relevant=only_relevant, skills=False), embedder)
        return with_what_they_replaced(store, query.text, [hit for hit in hits if hit.status != "retracted"])

    if store.settings.llm_model and (hits := held(only_relevant=False)):
        with asking("answer", "Giving quotes instead.") as session:
            return by_model(session, query.text, hits, query.as_of or query.now)
    return by_quotes(query.text, held(only_relevant=True))


def not_held(question: str, made_by: str) -> Answer:
    text = "记忆中没有这个问题的答案。" if is_chinese(question) else "Memory does not hold the answer."
    return Answer(text, False, (), made_by)


def by_quotes(question: str, hits: Sequence[Hit]) -> Answer:
    """With no model, the best quotes stand in for an answer."""
    lines: dict[str, Hit] = {}
    for hit in hits if _speaks_of_whom_asked(question, hits) else ():
        source = hit.sources[-1]
        quote = " ".join(_excerpt(source.quote, question, _QUOTE_CHARACTERS).split())
        # A bare "Lisbon." or "He does." means little without the atom that was made of it.
        meaning = f"{hit.text} " if hit.layer != "message" and claimed(hit.text) - claimed(quote) else ""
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
    asked = claimed(" ".join(found["relative"] or "" for found in SUBJECT.finditer(question)))
    return not asked or any(asked & claimed(hit.text[:_SEARCHED_CHARACTERS]) for hit in hits)


def with_what_they_replaced(store: Store, question: str, hits: Sequence[Hit]) -> list[Hit]:
    """For a question about how things were before."""
    if not EARLIER.search(question):
        return list(hits)
    older = (atom for atom in store.atoms.replaced_by(hit.id for hit in hits) if atom.status == "superseded")
    former = {
        a.superseded_by: Hit(a.id, a.text, a.type, a.status, a.sources, "atom", 0.0, a.subject)
        for a in with_sources(store, older)
    }
    return list({each.id: each for hit in hits for each in (former.get(hit.id), hit) if each}.values())


def by_model(session: Session, question: str, hits: Sequence[Hit], today: datetime) -> Answer:
    """Raises BadReplyError for an answer that cites nothing, or names what its citations don't."""
    cited_by = {f"i{n}": hit for n, hit in enumerate(sorted(hits, key=lambda hit: hit.sources[-1].at), 1)}
    items = {alias: _item(alias, hit, question) for alias, hit in cited_by.items()}
    data = {"today": today.date().isoformat(), "items": list(items.values()), "question": question}
    schema = record(cites=array(one_of(items), len(items)), answer=TEXT, found=SWITCH)
    reply = session.ask("answer", data, schema)
    text = _IDS.sub("", text_in(reply, "answer")).strip()
    if reply["found"] not in (True, "true") or not text:
        return not_held(question, session.job.made_by)
    aliases = [alias for alias in texts_in(reply, "cites") if alias in items]
    cited = " ".join(" ".join(items[alias].values()) for alias in aliases)
    if not aliases or not _rests_on(text, cited, question):
        raise BadReplyError("The model's answer does not rest on the memory that it cites.")
    if len(aliases) > _FEW_CITATIONS:
        # A small model cites all that it was shown.
        added = claimed(text) - claimed(question)
        aliases = [alias for alias in aliases if added & claimed(items[alias]["text"])] or aliases
    citations = tuple(cited_by[alias] for alias in aliases)
    return Answer(
        f"{text} {' '.join(f'[{hit.id}]' for hit in citations)}", True, citations, session.job.made_by
    )


def _rests_on(answer: str, cited: str, question: str) -> bool:
    """It has no name of its own, and what it adds to the question is at least partly in the cited words."""
    given = f"{question} {_WORKED_OUT}"
    added = {word for word in claimed(answer) - claimed(given) if not is_number(word)}
    named = f"So {answer}" if len(answer.split()) < 3 else answer
    return not unknown_name(named, f"{given} {cited}") and (not added or bool(added & claimed(cited)))


def _item(alias: str, hit: Hit, question: str) -> dict[str, str]:
    source = hit.sources[-1]
    item = {"id": alias, "said": source.at.date().isoformat(), "by": source.speaker}
    item |= {"role": source.role} if source.role not in ("user", source.speaker) else {}
    item |= {"status": "outdated"} if hit.status != "current" else {}
    item |= {"status": "only proposed"} if hit.lifecycle == "proposed" else {}
    return item | {"text": _excerpt(hit.text, question, _ITEM_CHARACTERS)}


def _excerpt(text: str, question: str, length: int) -> str:
    """The part of a long text that starts at the sentence most like the question."""
    if len(text) <= length:
        return text
    asked = claimed(question[:1_000])
    sentences = split_sentences(text[:_SEARCHED_CHARACTERS])
    best, _ = max(sentences, key=lambda each: len(asked & claimed(each[1][:length])), default=(0, ""))
    start = max(min(best, len(text) - length), 0)
    return "…" * bool(start) + text[start : start + length] + "…" * (start + length < len(text))
