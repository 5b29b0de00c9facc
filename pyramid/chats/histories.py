"""Storing a chat whose whole history is sent again with every request, so that each turn is stored once.

A turn's id comes from its words and the turn before it: "yes" said twice is two turns, and a retry is none.
Where an app has cut or rewritten the earlier part, the rest is recognised by its words.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from pyramid.errors import PyramidError
from pyramid.messages.importers.blocks import hidden, screened
from pyramid.messages.importers.drafts import BadInput
from pyramid.messages.importers.identity import digest
from pyramid.messages.importers.plain_records import read_message
from pyramid.messages.incoming import append
from pyramid.records import Incoming
from pyramid.store.space import Store
from pyramid.store.turns import SeenTurn, Turns
from pyramid.tasks.turns import checked, outputs_as_user
from pyramid.text.json_shapes import as_dict
from pyramid.text.limits import MESSAGE_CHARACTERS, NAME_CHARACTERS
from pyramid.text.screens import Screen

_FIELDS = ("role", "name", "tool_calls", "function_call")
_RECENT_MESSAGES = 20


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


def turns_of(messages: Sequence[object], screen: Screen) -> list[Turn]:
    """What may be stored of these messages. A system prompt is the app's, and is not."""
    turns, outputs = [], _outputs_as_user(messages)
    for place, message in enumerate(map(as_dict, messages)):
        if message.get("role") not in ("user", "assistant", "tool", "function"):
            continue
        record = {key: message[key] for key in _FIELDS if message.get(key)}
        try:
            draft = read_message({**record, "content": hidden(message.get("content"), screen)}, place)
        except BadInput:
            continue
        for part in screened(draft.parts, screen):
            role = "tool" if place in outputs else part.role
            speaker = draft.speaker[:NAME_CHARACTERS] if draft.speaker and role == "user" else None
            turns.append(Turn(role, part.text, speaker, place, draft.role == "assistant"))
    return turns


def _outputs_as_user(messages: Sequence[object]) -> set[int]:
    try:
        return outputs_as_user(checked(messages))
    except PyramidError:
        return set()


def name_of(store: Store, history: Sequence[Turn], conversation: str | None) -> str:
    """The conversation that these turns are stored under."""
    return conversation or [*_placed(Turns(store.messages_db), history, (), None)][-1][0].conversation


def store_history(
    store: Store,
    history: Sequence[Turn],
    reply: Sequence[Turn],
    conversation: str | None,
    at: datetime,
    offloaded: bool = False,
    after: str = "",
) -> None:
    """`at` is when the request came; its reply is dated now. With `offloaded`, results are steps already.

    `after` is the id of the reply that these turns follow, where the provider keeps the earlier ones.
    """
    placed = list(_placed(Turns(store.messages_db), history, reply, conversation, after))
    for place, (turn, (seen, is_new)) in enumerate(zip([*history, *reply], placed, strict=True)):
        name, id = conversation or seen.conversation, seen.id if is_new else None
        if not is_new and place == len(history) - 1 and not any(each.by_model for each in history):
            id = _id_if_said_anew(store, turn, name, seen.id)
        if id and not (offloaded and turn.role == "tool" and not turn.by_model):
            said = at if place < len(history) else None
            append(store, Incoming(turn.text[:MESSAGE_CHARACTERS], turn.role, turn.speaker, name, said, id))
    Turns(store.messages_db).add(seen for seen, is_new in placed if is_new)


def _id_if_said_anew(store: Store, opening: Turn, conversation: str, id: str) -> str | None:
    """An opening that comes again after other words is no retry, and may well undo what those said."""
    recent = store.messages.after(max(store.messages.last_seq() - _RECENT_MESSAGES, 0), _RECENT_MESSAGES)
    last = next((each for each in reversed(recent.values()) if each.role == "user"), None)
    unerased = store.messages.text_of(conversation, id) == opening.text
    return digest(id, last.id) if last and last.text != opening.text and unerased else None


def _placed(
    index: Turns, history: Sequence[Turn], reply: Sequence[Turn], name: str | None, after: str = ""
) -> Iterator[tuple[SeenTurn, bool]]:
    """Each turn's entry in the index, and whether it is new there."""
    # These have been through a model, and so most likely through here.
    answered = max((place + 1 for place, turn in enumerate(history) if turn.by_model), default=0)
    # Erasure doesn't reach the index, so that gets no name that a person chose.
    named = name and f"chat-{digest(name)[:16]}"
    conversation, parent = named, (named or "") + after
    for place, turn in enumerate([*history, *reply]):
        id = digest(parent, turn.words)
        known = index.get(id)
        if known is None and place < answered:
            # Two turns settle which chat this is. One, such as "hello", doesn't.
            known = _recognised(index, history[place:answered], conversation if place > 1 else named)
        seen = known or SeenTurn(id, conversation or f"chat-{id[:16]}", turn.words)
        yield seen, known is None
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
