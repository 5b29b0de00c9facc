"""Storing an app's list of messages, which may be the latest turn or the whole history again.

A turn's id comes from its words and the turn before it, so a history is known even where part of it was erased.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import Any

from pyramid.chats.histories import Turn
from pyramid.errors import PyramidError
from pyramid.messages.importers.blocks import hidden, screened
from pyramid.messages.importers.drafts import BadInput
from pyramid.messages.importers.frameworks import as_plain
from pyramid.messages.importers.identity import digest
from pyramid.messages.importers.plain_records import read_message
from pyramid.messages.incoming import keep, message_from
from pyramid.records import Incoming, Message
from pyramid.store.space import Store
from pyramid.store.turns import SeenTurn, Turns
from pyramid.text.screens import Screen


def add(store: Store, given: object, conversation: str, metadata: Mapping[str, Any] | None) -> list[Message]:
    """All of it or none."""
    turns, db = list(_turns(given)), store.messages_db
    # Erasure doesn't reach the index of turns, so that gets no name that a person chose.
    index, name, added = Turns(db), f"list-{digest(conversation)[:16]}", []
    with db.transaction():
        head = db.setting(name, name)
        known = _known(index, turns, name, head)
        last = known[-1] if known else head
        for turn in turns[len(known) :]:
            last = digest(last, turn.words)
            index.add([SeenTurn(last, name, turn.words)])
            incoming = Incoming(
                turn.text, turn.role, turn.speaker, conversation, None, last, metadata=metadata
            )
            stored, is_new = keep(store, message_from(incoming, store.settings), None)
            added += [stored] if stored and is_new else []
        if len(known) < len(turns):
            db.set(name, last)
    return added


def _known(index: Turns, turns: Sequence[Turn], name: str, head: str) -> list[str]:
    """The ids of the stored turns that the list begins with. `head` is the last that was added."""

    def run_from(id: str) -> list[str]:
        ids = [id]
        while len(ids) < len(turns) and index.get(following := digest(ids[-1], turns[len(ids)].words)):
            ids.append(following)
        return ids

    if len(turns) < 2:
        return []
    starts = [digest(name, turns[0].words), *(each.id for each in index.saying(turns[0].words, name))]
    runs = [run_from(id) for id in dict.fromkeys(starts) if index.get(id)]
    # A history may have been edited or rewound, so it need not reach the head. One turn that doesn't is said anew.
    is_history = sum(turn.role == "user" for turn in turns) > 1
    fitting = (run for run in runs if run[-1] == head or (is_history and len(run) > 1))
    return max(fitting, key=lambda run: (len(run), run[-1] == head), default=[])


def _turns(given: object) -> Iterator[Turn]:
    """A system prompt is the app's, and often holds this very memory, so it is left out."""
    screen = Screen()
    for place, message in enumerate(given if isinstance(given, list | tuple) else [given]):
        try:
            record = as_plain(_record(message))
            if "content" in record:
                record["content"] = hidden(record["content"], screen)
            draft = read_message(record, place)
        except BadInput as error:
            raise PyramidError(f"Message {place + 1}: {error} Nothing was stored.") from None
        for part in screened(draft.parts, screen) if draft.role != "system" else ():
            speaker = draft.speaker if part.role == "user" else None
            yield Turn(part.role, part.text, speaker, place, draft.role == "assistant")


def _record(message: object) -> dict[str, Any]:
    if isinstance(message, str):
        return {"role": "user", "content": message}
    if isinstance(message, tuple) and len(message) == 2:
        message = {"role": message[0], "content": message[1]}
    try:
        record = json.loads(json.dumps(message, default=_as_json))
    except (TypeError, ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise BadInput(f'a {type(message).__name__} is no message. Give {{"role": ..., "content": ...}}.')
    return record


def _as_json(value: Any) -> object:
    """The SDKs' messages are Pydantic models or dataclasses."""
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in fields(value)}
    return dict(value) if isinstance(value, Mapping) else None
