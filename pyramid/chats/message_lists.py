"""Storing an app's list of messages, which may be the latest turn or the whole history again.

Turns are compared by hashes that outlast erasure, so a history does not bring back what was forgotten.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from difflib import SequenceMatcher
from typing import Any

from pyramid.chats.histories import Turn
from pyramid.errors import PyramidError
from pyramid.messages.importers.blocks import hidden, screened
from pyramid.messages.importers.drafts import BadInput
from pyramid.messages.importers.frameworks import as_plain
from pyramid.messages.importers.identity import digest
from pyramid.messages.importers.plain_records import read_message
from pyramid.messages.incoming import append
from pyramid.records import Incoming, Message
from pyramid.store.space import Store
from pyramid.store.turns import SeenTurn, Turns
from pyramid.text.screens import Screen

# A list is compared with so many stored turns for each of its own, as it may leave out those of tools.
_LOOK_BACK = 20


def add(
    store: Store, given: object, conversation: str, metadata: Mapping[str, Any] | None, all_new: bool
) -> list[Message]:
    """All of it or none."""
    turns, db = list(_turns(given)), store.messages_db
    # Erasure doesn't reach the index of turns, so that gets no name that a person chose.
    index, name, added = Turns(db), f"list-{digest(conversation)[:16]}", []
    with db.transaction():
        # A lone message is always new.
        latest = index.latest(name, _LOOK_BACK * len(turns)) if len(turns) > 1 and not all_new else []
        repeated = _repeated([each.words for each in latest], turns)
        # Among the turns that it repeats, an app may have put a summary or changed a reply.
        seen = {each.words for each in latest}
        inserted = [t for t in turns[:repeated] if t.words not in seen and not index.saying(t.words, name)]
        for turn in (*inserted, *turns[repeated:]):
            incoming = Incoming(turn.text, turn.role, turn.speaker, conversation, metadata=metadata)
            added.append(append(store, incoming))
            index.add([SeenTurn(added[-1].id, name, turn.words)])
    return added


def _repeated(stored: Sequence[str], turns: Sequence[Turn]) -> int:
    """How far into the list its repetition of the stored turns goes."""
    given = [each.words for each in turns]
    sizes = range(min(len(stored), len(given)), 0, -1)
    overlap = next((n for n in sizes if stored[-n] == given[0] and stored[-n:] == given[:n]), 0)
    if overlap > 1 or sum(each.role == "user" for each in turns) < 2:
        return overlap
    # A history may have been trimmed, edited or rewound. Backwards, so that the latest of equal matches wins.
    blocks = SequenceMatcher(None, stored[::-1], given[::-1], autojunk=False).get_matching_blocks()
    matched = {len(given) - 1 - block.b - n for block in blocks for n in range(block.size)}
    at_the_end = len(given) - 1 - blocks[0].b if blocks[0].a == 0 and blocks[0].size else None
    for end in sorted(matched, reverse=True):
        # Two in a row may be chance, such as "yes" and "Done.", unless they open the list or end what is stored.
        if end - 1 in matched and (end - 2 in matched or end in (1, at_the_end)):
            return end + 1
    return overlap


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
