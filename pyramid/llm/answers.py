"""A reply to a question, from memory alone. The model may look further a few times before it is final."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from pyramid.llm import details
from pyramid.llm.lookups import TOOLS, Lookups
from pyramid.llm.prompts import (
    SWITCH,
    TEXT,
    Fields,
    array,
    is_set,
    one_of,
    record,
    records_in,
    text_in,
    texts_in,
)
from pyramid.llm.quotes import by_quotes, not_held, with_what_they_replaced
from pyramid.llm.session import Asking, Request, Session
from pyramid.llm.stage import room_in
from pyramid.models.embedder import Embedder
from pyramid.models.llm import BadReplyError, LlmError
from pyramid.recall.cues import read_cues
from pyramid.recall.indexer import current_view
from pyramid.recall.query import Query
from pyramid.recall.search import search
from pyramid.records import Answer, Hit
from pyramid.store.space import Store
from pyramid.text.names import ATOM_ID, MESSAGE_ID

_MOST_LOOKS = 4
_MOST_TOKENS = 10_000
_LONGEST_REFUSAL = 300
_LOOK = record(
    "tool", tool=one_of(TOOLS), query=TEXT, name=TEXT, type=TEXT, item=TEXT, since=TEXT, until=TEXT
)
_SCHEMA = record(
    "cites",
    "answer",
    "found",
    look=array(_LOOK, _MOST_LOOKS),
    cites=array(TEXT, 40),
    answer=TEXT,
    found=SWITCH,
)
# Only code writes citations, so that each one resolves.
_IDS = re.compile(rf"\s*[\[(]?\b(?:{ATOM_ID}|{MESSAGE_ID})\b[\])]?|\s*[\[(]i\d+(?:, ?i\d+)*[\])]")


def answer(store: Store, query: Query, embedder: Embedder | None, asking: Asking) -> Answer:
    found = search(store, replace(query, skills=False), embedder)
    hits = with_what_they_replaced(
        store, query.text, [hit for hit in found if hit.sources and hit.status != "retracted"]
    )
    if store.settings.calls_llm and hits:
        with asking("answer", "Giving quotes instead.") as session:
            return _by_model(session, query, hits, Lookups(store, query, embedder))
    return by_quotes(store, query.text, read_cues(store, current_view(store), query), hits)


def _by_model(session: Session, query: Query, hits: Sequence[Hit], lookups: Lookups) -> Answer:
    """Each reply holds the best answer so far, which stands if a later round fails."""
    room = room_in(session.llm, session.store, "answer", 0.6, _MOST_TOKENS)
    lookups.add_instructions(room // 8)
    lookups.add(hits, query.text, room * 7 // 8)
    looked: list[dict[str, object]] = []
    best = None
    for left in range(session.store.settings.llm_answer_rounds, -1, -1):
        today = str((query.as_of or query.now).date())
        data = {
            "today": today,
            "items": [*lookups.shown()],
            "looked": looked,
            "rounds_left": left,
            "question": query.text,
        }
        try:
            reply = session.ask(Request("answer", data, _SCHEMA))
            looks = records_in(reply, "look")[:_MOST_LOOKS] if left else []
            best = _checked(session, query.text, reply, lookups, is_final=not looks)
        except LlmError:
            if best and best.found:
                break
            raise
        if not looks:
            break
        looked += (
            {
                **{k: v for k, v in each.items() if v},
                "result": lookups.look(each, room * 3 // (4 * len(looks))),
            }
            for each in looks
        )
        lookups.keep_within(room, texts_in(reply, "cites"))
    return best or not_held(query.text, session.job.made_by)


def _checked(
    session: Session, question: str, reply: Fields, lookups: Lookups, is_final: bool
) -> Answer | None:
    """Raises BadReplyError for a final answer that cites nothing, or has a name that the model was not shown."""
    text, items, made_by = _IDS.sub("", text_in(reply, "answer")).strip(), lookups.items, session.job.made_by
    shown = [question, *(f"{each.text} {each.hit.sources[-1].speaker}" for each in items.values())]
    # A list's items and headings begin with capitals too.
    parts = (
        [f"It is {text}"]
        if len(text.split()) == 1
        else [each.lstrip("-*#. 0123456789") for each in text.splitlines()]
    )
    has_own_name = any(details.unsupported_name(each, shown) for each in parts)
    if not is_set(reply, "found") or not text:
        is_plain = text and len(text) <= _LONGEST_REFUSAL and not has_own_name
        return Answer(text, False, (), made_by) if is_plain else not_held(question, made_by)
    citations = tuple(items[alias].hit for alias in texts_in(reply, "cites") if alias in items)
    if citations and not has_own_name:
        return Answer(f"{text} {' '.join(f'[{hit.id}]' for hit in citations)}", True, citations, made_by)
    if is_final:
        raise BadReplyError("The model's answer does not rest on the memory that it was shown.")
    return None
