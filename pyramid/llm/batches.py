"""What the model is shown of a batch of messages: each person's turn, after the turn that it follows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pyramid.atoms.statement_text import display_name
from pyramid.records import Message
from pyramid.store.space import Store
from pyramid.text.prose import TYPED_CHARACTERS, sentences

# About 1,500 tokens of people's words, so that a batch, its prompt and its reply fit a window of 8,000.
BATCH_CHARACTERS = 6_000
# The end of the turn before, where its question usually is.
_CONTEXT_CHARACTERS = 300


@dataclass(frozen=True)
class Turn:
    message: Message
    previous: Message | None
    # Its sentences of running text, each with its offset.
    own: tuple[tuple[int, str], ...]

    @property
    def shown(self) -> str:
        text = self.message.text
        return text if len(text) <= TYPED_CHARACTERS else "\n…\n".join(each for _, each in self.own)


@dataclass(frozen=True)
class Batch:
    turns: dict[str, Turn]
    # By alias: every message in view, the turns among them.
    shown: dict[str, Message]
    data: dict[str, object]


def turns_of(store: Store, ids: Iterable[str]) -> list[Turn]:
    """Only messages with running text. Tool output and system prompts are never sent."""
    ids = list(ids)
    messages = store.messages.get(ids)
    turns = []
    for message in (messages[id] for id in ids if id in messages):
        if own := tuple(sentences(message.text)):
            before = store.messages.before(message.id, 1)
            previous = next((m for m in before if m.role in ("user", "assistant") and m.kind == "said"), None)
            turns.append(Turn(message, previous, own))
    return turns


def fitting(turns: Sequence[Turn], most: int) -> int:
    """How many of the turns make the first batch."""
    size = 0
    for count, turn in enumerate(turns[: max(most, 1)]):
        size += len(turn.shown.encode())
        if count and size > BATCH_CHARACTERS:
            return count
    return min(len(turns), max(most, 1))


def speaker_name(message: Message) -> str:
    return display_name(message.speaker, message.text[:500])


def batch_of(turns: Sequence[Turn]) -> Batch:
    """Short aliases stand for ids, which models miscopy."""
    batch = Batch({}, {}, {})
    conversations: dict[str, list[dict[str, str]]] = {}
    for turn in sorted(turns, key=lambda turn: turn.message.at):
        lines = conversations.setdefault(turn.message.conversation, [])
        if turn.previous and turn.previous not in batch.shown.values():
            text = turn.previous.text
            cut = "…" * (len(text) > _CONTEXT_CHARACTERS) + text[-_CONTEXT_CHARACTERS:]
            lines.append(_line(batch, turn.previous, "context", cut))
        lines.append(_line(batch, turn.message, "text", turn.shown))
        batch.turns[lines[-1]["id"]] = turn
    batch.data["conversations"] = list(conversations.values())
    return batch


def _line(batch: Batch, message: Message, field: str, text: str) -> dict[str, str]:
    alias = f"m{len(batch.shown) + 1}"
    batch.shown[alias] = message
    when = {"at": message.at.isoformat(timespec="minutes")} if field == "text" else {}
    return {"id": alias, "role": message.role, "speaker": speaker_name(message), **when, field: text}
