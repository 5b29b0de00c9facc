"""Chats as people type them on their phones: tiny messages in bursts, in one endless conversation."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

from corpora import Corpus, Question, Turn, locomo

from pyramid.text.words import content_words

WRITTEN = Path(__file__).with_name("messengers")
_APART = timedelta(seconds=15)
_BREAK = re.compile(r"(?<=[.!?])\s+(?!\[)|(?<=\w{3}) - |, (?=(?:and|but|so) )")


def written(number: int) -> Corpus:
    """One of the model-written chats. A line is a time, a numbered message or, at the end, a question."""
    chat, _, asked = (WRITTEN / f"{number}.txt").read_text(encoding="utf-8").partition("# Questions")
    turns, at = [], datetime.min
    for line in filter(None, chat.splitlines()):
        if line.startswith("#"):
            at = datetime.fromisoformat(line[2:]).replace(tzinfo=UTC)
        else:
            id, speaker, text = line.split(" ", 2)
            turns.append(Turn(id, text, "user", speaker.rstrip(":"), "chat", at := at + _APART))
    rows = (line.split("|", 2) for line in asked.splitlines() if line)
    questions = [Question(text, frozenset(re.findall(r"\d+", ids)), kind) for kind, ids, text in rows]
    return Corpus(f"messenger-{number}", turns, questions)


def in_bursts(file: Path, number: int) -> Corpus:
    """A LoCoMo dialogue with each sentence as a message, half of them in lower case and with no full stop.

    Of an evidence turn, the evidence is the part with most of the answer's words, or else of the question's.
    """
    whole, chance = locomo(file)[number], Random(number)
    answers = {
        each["question"]: str(each.get("answer")) for each in json.loads(file.read_bytes())[number]["qa"]
    }
    parts: dict[str, list[Turn]] = {}
    at = whole.turns[0].at
    for turn in whole.turns:
        for place, text in enumerate(filter(str.strip, _BREAK.split(turn.text))):
            text = text.lower().rstrip(".") or text if chance.random() < 0.5 else text
            at = max(at + _APART, turn.at)
            part = replace(turn, id=f"{turn.id}.{place}", text=text, conversation="chat", at=at)
            parts.setdefault(turn.id, []).append(part)

    def evidence(question: Question, id: str) -> str:
        sought = [_stems(answers[question.text]), _stems(question.text)]
        return max(
            parts[id], key=lambda p: (*(len(each & _stems(p.text)) for each in sought), len(p.text))
        ).id

    questions = [
        replace(q, evidence=frozenset(evidence(q, id) for id in q.evidence)) for q in whole.questions
    ]
    return Corpus(f"{whole.name} in bursts", [part for each in parts.values() for part in each], questions)


def _stems(text: str) -> set[str]:
    return {word[:5] for word in content_words(text)}
