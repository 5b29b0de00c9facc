"""What the model is shown of conversations: the messages that it reads, among the turns around them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from pyramid.atoms.statement_text import display_name
from pyramid.llm.stage import within
from pyramid.records import Message
from pyramid.store.space import Store
from pyramid.text.prose import TYPED_CHARACTERS, prose, sentences
from pyramid.text.tokens import count_tokens

# Of a turn that is only context: how it begins, and how it ends, where its question usually is.
_HEAD, _TAIL = 260, 200
# How many tool calls may stand between two turns.
_LOOK_BACK = 12


def has_own_words(message: Message) -> bool:
    return any(letter.isalpha() for _, part in prose(message.text) for letter in part)


def in_order(store: Store, messages: Iterable[Message]) -> list[list[Message]]:
    """By conversation, each as it was said."""
    found = {message.id: message for message in messages}
    seqs = store.messages.seqs(found)
    conversations: dict[str, list[Message]] = {}
    for message in sorted(found.values(), key=lambda each: (each.at, seqs.get(each.id, 0))):
        conversations.setdefault(message.conversation, []).append(message)
    return list(conversations.values())


def turns_before(store: Store, message: Message, count: int) -> list[Message]:
    """Nearest first. Tool output and system prompts are never sent."""
    near = store.messages.before(message.id, count)
    if not all(map(_is_a_turn, near)):
        near = store.messages.before(message.id, _LOOK_BACK)
    return list(filter(_is_a_turn, near))[:count]


def turns_around(store: Store, message: Message) -> list[Message]:
    """The turn that it follows, and the assistant's reply."""
    replies = (each for each in store.messages.following(message.id, 1) if each.role == "assistant")
    return [*turns_before(store, message, 1), *filter(_is_a_turn, replies)]


def _is_a_turn(message: Message) -> bool:
    return message.role in ("user", "assistant") and message.kind == "said"


def speaker_name(message: Message) -> str:
    return display_name(message.speaker, message.text[:500])


def as_context(text: str) -> str:
    return text if len(text) <= _HEAD + _TAIL else f"{text[:_HEAD]} … {text[-_TAIL:]}"


def as_read(message: Message, room: int) -> str:
    """Whole if it fits. Else its running text, or failing that both ends of this."""
    text = message.text
    if len(text) > TYPED_CHARACTERS or count_tokens(text) > room:
        text = " … ".join(each for _, each in sentences(text))
    return within(text, room)


def line_of(alias: str, message: Message, before: Sequence[Message]) -> dict[str, object]:
    """All but its words. The day is given where it changes."""
    is_new_day = not before or before[-1].at.date() != message.at.date()
    day = {"on": f"{message.at.date()} {message.at:%A}"} if is_new_day else {}
    speaker = {"speaker": speaker_name(message)} if message.role == "user" else {"role": message.role}
    return {"id": alias, **day, **speaker}
