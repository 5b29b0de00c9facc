"""Storing a chat whose whole history is sent again with every request, so that each turn is stored once.

A turn's id comes from its words and the turn before it: "yes" said twice is two turns, and a retry is none.
Where an app has cut or rewritten the earlier part, the rest is recognised by its words.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from pyramid.agents.recollection import AgentMemory
from pyramid.ingest.blocks import as_dict, hidden, screened
from pyramid.ingest.drafts import BadInput
from pyramid.ingest.identity import digest
from pyramid.ingest.messages import read_message
from pyramid.store.turns import SeenTurn, Turns
from pyramid.text.limits import MESSAGE_CHARACTERS, NAME_CHARACTERS
from pyramid.text.screening import Screen

_FIELDS = ("role", "name", "tool_calls", "function_call")


@dataclass(frozen=True)
class Turn:
    role: str
    text: str
    speaker: str | None
    # Which message of the request it is part of, and whether the model wrote that.
    place: int
    by_model: bool

    @cached_property
    def words(self) -> str:
        # Apps join a reply's blocks in their own ways before they send it back.
        return digest(self.role, self.speaker or "", "".join(self.text.split()))


def turns_of(messages: Sequence[object], screen: Screen, start: int = 0) -> list[Turn]:
    """What may be stored of these messages. A system prompt is the app's, and is not."""
    turns = []
    for place, message in enumerate(map(as_dict, messages), start):
        if message.get("role") not in ("user", "assistant", "tool", "function"):
            continue
        record = {key: message[key] for key in _FIELDS if message.get(key)}
        try:
            draft = read_message({**record, "content": hidden(message.get("content"), screen)}, place)
        except BadInput:
            continue
        for part in screened(draft.parts, screen):
            speaker = draft.speaker[:NAME_CHARACTERS] if draft.speaker and part.role == "user" else None
            turns.append(Turn(part.role, part.text, speaker, place, draft.role == "assistant"))
    return turns


def store_history(
    memory: AgentMemory,
    history: Sequence[Turn],
    reply: Sequence[Turn],
    conversation: str | None,
    at: datetime,
) -> None:
    """`at` is when the request came. Its reply is dated now."""
    answered = max((place + 1 for place, turn in enumerate(history) if turn.by_model), default=0)
    turns = [*history, *reply]
    # Erasure doesn't reach the index, so that gets no name that a person chose.
    named = conversation and f"chat-{digest(conversation)[:16]}"
    new = list(_new_turns(memory.turns, turns, answered, named))
    for place, seen in new:
        turn = turns[place]
        memory.append(
            turn.text[:MESSAGE_CHARACTERS],
            role=turn.role,
            speaker=turn.speaker,
            conversation=conversation or seen.conversation,
            at=at if place < len(history) else None,
            external_id=seen.id,
        )
    memory.turns.add(seen for _, seen in new)


def _new_turns(
    index: Turns, turns: Sequence[Turn], answered: int, named: str | None
) -> Iterator[tuple[int, SeenTurn]]:
    """The first `answered` turns have been through a model, and so most likely through here."""
    conversation, parent = named, named or ""
    for place, turn in enumerate(turns):
        id = digest(parent, turn.words)
        seen = index.get(id)
        if seen is None and place < answered:
            # Two turns settle which chat this is. One, such as "hello", doesn't.
            seen = _recognised(index, turns[place:answered], conversation if place > 1 else named)
        if seen is None:
            seen = SeenTurn(id, conversation or f"chat-{id[:16]}", turn.words)
            yield place, seen
        conversation, parent = seen.conversation, seen.id


def _recognised(index: Turns, turns: Sequence[Turn], conversation: str | None) -> SeenTurn | None:
    """The stored turn that the first of these repeats: the one that most of the others also follow."""

    def followers(seen: SeenTurn) -> int:
        id = seen.id
        for count, turn in enumerate(turns[1:]):
            if index.get(id := digest(id, turn.words)) is None:
                return count
        return len(turns)

    best = max(index.saying(turns[0].words, conversation), key=followers, default=None)
    return best if best and followers(best) else None
