"""LoCoMo, LongMemEval and PersonaMem files as histories, each with the questions that are asked after it."""

from __future__ import annotations

import ast
import csv
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

# PersonaMem has no dates; its messages only need to keep their order.
_UNDATED = datetime(2025, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Question:
    text: str
    # None where the right reply is that memory doesn't hold the answer.
    answer: str | None
    kind: str
    # How many of the history's messages have been said when it is asked.
    after: int
    asked_at: datetime | None = None
    is_choice: bool = False


@dataclass(frozen=True)
class History:
    # The arguments of `Memory.append`.
    messages: list[dict[str, Any]]
    questions: list[Question]


def read(path: Path) -> list[History]:
    if path.suffix == ".csv":
        return list(_personamem(path))
    data = json.loads(path.read_bytes())
    records = data["data"] if isinstance(data, dict) else data
    return [_locomo(each) if "qa" in each else _longmemeval(each) for each in records]


def _message(
    text: str, role: str, conversation: str, at: datetime, speaker: str | None = None
) -> dict[str, Any]:
    return {"text": text, "role": role, "speaker": speaker, "conversation": conversation, "at": at}


def _locomo(dialogue: Mapping[str, Any]) -> History:
    """Categories 1 to 4, as is usual: the fifth has no answers."""
    parts, messages = dialogue["conversation"], []
    for part in (name for name in parts if re.fullmatch(r"session_\d+", name)):
        at = datetime.strptime(parts[f"{part}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        for turn in parts[part]:
            caption = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
            messages.append(_message(turn["text"] + caption, "user", part, at, turn["speaker"]))
    questions = [
        Question(each["question"], str(each["answer"]), f"category {each['category']}", len(messages))
        for each in dialogue["qa"]
        if each["category"] < 5
    ]
    return History(messages, questions)


def _stamp(text: str) -> datetime:
    return datetime.strptime(re.sub(r"\(\w+\) ", "", text), "%Y/%m/%d %H:%M").replace(tzinfo=UTC)


def _longmemeval(record: Mapping[str, Any]) -> History:
    """The published layout, or the flattened one in which each turn has its session's date."""
    if "haystack_sessions" in record:
        sessions = zip(record["haystack_dates"], record["haystack_sessions"], strict=True)
        turns = [{**turn, "date": date} for date, session in sessions for turn in session]
        asked, id = record, record["question_id"]
    else:
        turns, asked, id = record["conversation"], record["questions"][0], record["id"]
    messages = [
        _message(t["content"], t["role"], t["date"], _stamp(t["date"])) for t in turns if t["content"].strip()
    ]
    answer = None if "_abs" in id else str(asked["answer"])
    at = _stamp(record["question_date"]) if "question_date" in record else None
    return History(
        messages, [Question(asked["question"], answer, record["question_type"], len(messages), at)]
    )


def _personamem(path: Path) -> Iterator[History]:
    """From `questions_32k.csv` and the `shared_contexts_32k.jsonl` beside it, or those of another size."""
    questions: dict[str, list[Question]] = {}
    with path.open(encoding="utf-8-sig", newline="") as stream:
        for row in csv.DictReader(stream):
            text = "\n".join([row["user_question_or_message"], *ast.literal_eval(row["all_options"])])
            after = int(row["end_index_in_shared_context"])
            question = Question(text, row["correct_answer"], row["question_type"], after, is_choice=True)
            questions.setdefault(row["shared_context_id"], []).append(question)
    contexts = path.with_name(path.stem.replace("questions", "shared_contexts") + ".jsonl")
    with contexts.open(encoding="utf-8-sig") as stream:
        for id, turns in (item for line in stream if line.strip() for item in json.loads(line).items()):
            messages = [
                _message(
                    re.sub(r"^(?:User|Assistant): ", "", turn["content"]),
                    turn["role"],
                    id,
                    _UNDATED + timedelta(minutes=place),
                )
                for place, turn in enumerate(turns)
            ]
            yield History(messages, questions.get(id, []))
