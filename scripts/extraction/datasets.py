"""Public chat data as turns, each under a key that says where it is and holds none of its text."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from pyramid.records import OWNER, Message

Turn = tuple[Message, Message | None]

# PersonaChat has no dates; any fixed one serves.
_UNDATED = datetime(2018, 1, 15, tzinfo=UTC)
# One conversation in this many is held out: it is scored, and never read while tuning.
_HELD_OUT_SHARE = 3


def turns(data: Path, name: str, *, held_out: bool) -> list[Turn]:
    """The user turns of one data set, from either its tuning part or its held-out part."""
    return [turn for turn in _paired(READERS[name](data)) if _is_held_out(turn[0].conversation) == held_out]


def _is_held_out(conversation: str) -> bool:
    return hashlib.sha256(conversation.encode()).digest()[0] % _HELD_OUT_SHARE == 0


def _paired(messages: Iterable[Message]) -> Iterator[Turn]:
    previous = None
    for message in messages:
        if message.role == "user":
            yield message, previous if previous and previous.conversation == message.conversation else None
        previous = message


def _message(conversation: str, index: int, text: str, role: str, at: datetime, name: str = OWNER) -> Message:
    return Message(f"{conversation}/{index}", text, role, name if role == "user" else role, conversation, at)


def _locomo(data: Path) -> Iterator[Message]:
    for number, sample in enumerate(json.loads((data / "locomo/locomo.json").read_bytes())):
        for key, session in sample["conversation"].items():
            if isinstance(session, list):
                at = datetime.strptime(sample["conversation"][f"{key}_date_time"], "%I:%M %p on %d %B, %Y")
                conversation, at = f"locomo/{number}/{key}", at.replace(tzinfo=UTC)
                for index, turn in enumerate(session):
                    yield _message(conversation, index, turn["text"], "user", at, turn["speaker"])


def _personachat(data: Path) -> Iterator[Message]:
    dialogue = 0
    for line in (data / "personachat/dialogues.txt").read_text(encoding="utf-8").splitlines():
        number, _, rest = line.partition(" ")
        dialogue += number == "1"
        if "\t" in rest:
            partner, owner = rest.split("\t")[:2]
            yield _message(f"personachat/{dialogue}", -int(number), partner, "assistant", _UNDATED)
            yield _message(f"personachat/{dialogue}", int(number), owner, "user", _UNDATED)


def _memorybank(data: Path) -> Iterator[Message]:
    people = json.loads((data / "memorybank/memory_bank_cn.json").read_bytes())
    for number, person in enumerate(people.values()):
        for day, exchanges in person["history"].items():
            conversation, at = f"memorybank/{number}/{day}", datetime.fromisoformat(day).replace(tzinfo=UTC)
            for index, exchange in enumerate(exchanges):
                yield _message(conversation, 2 * index, exchange["query"], "user", at)
                yield _message(conversation, 2 * index + 1, exchange["response"], "assistant", at)


def _longmemeval(data: Path) -> Iterator[Message]:
    for part in ("oracle16", "abstain4"):
        questions = json.loads((data / f"longmemeval-sample/{part}_flattened.json").read_bytes())["data"]
        for number, question in enumerate(questions):
            for index, turn in enumerate(question["conversation"]):
                at = datetime.strptime(turn["date"], "%Y/%m/%d (%a) %H:%M").replace(tzinfo=UTC)
                conversation = f"longmemeval/{part}/{number}/{at:%Y%m%d%H%M}"
                yield _message(conversation, index, turn["content"], turn["role"], at)


READERS = {
    "locomo": _locomo,
    "personachat": _personachat,
    "memorybank": _memorybank,
    "longmemeval": _longmemeval,
}
