"""The benchmarks' data as turns and questions, and the homes and scores made from them."""

from __future__ import annotations

import json
import os
import re
import sqlite3
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyramid import Memory

LABELS = Path(__file__).with_name("evidence.json")


@dataclass(frozen=True)
class Turn:
    id: str
    text: str
    role: str
    speaker: str | None
    conversation: str
    at: datetime

    @property
    def line(self) -> str:
        """For a system that has no field for the speaker."""
        return f"{self.speaker or self.role}: {self.text}"


@dataclass(frozen=True)
class Question:
    text: str
    evidence: frozenset[str]
    kind: str = ""
    outdated: frozenset[str] = frozenset()
    # What a right answer says.
    rubric: tuple[str, ...] = ()


@dataclass(frozen=True)
class Corpus:
    """What goes into one home."""

    name: str
    turns: list[Turn]
    questions: list[Question]


# For each result in order, the ids of the turns behind it.
Results = list[list[str]]
Search = Callable[[str, int], Results]


def _read(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def locomo(path: Path) -> list[Corpus]:
    """A corpus for each dialogue, with its questions of categories 1 to 4 that have evidence."""
    corpora = []
    for dialogue in _read(path / "locomo.json" if path.is_dir() else path):
        parts, turns = dialogue["conversation"], []
        for part in (name for name in parts if re.fullmatch(r"session_\d+", name)):
            at = datetime.strptime(parts[f"{part}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
            for turn in parts[part]:
                caption = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
                turns.append(Turn(turn["dia_id"], turn["text"] + caption, "user", turn["speaker"], part, at))
        ids, questions = {turn.id for turn in turns}, []
        for each in dialogue["qa"]:
            evidence = frozenset(re.findall(r"D\d+:\d+", " ".join(each["evidence"]))) & ids
            if evidence and each["category"] < 5:
                questions.append(Question(each["question"], evidence, f"category {each['category']}"))
        corpora.append(Corpus(dialogue["sample_id"], turns, questions))
    return corpora


def beam(folder: Path) -> Corpus:
    """One chat. Of a value that changed, the evidence is the newer message. An unanswerable question has none."""
    turns, at = [], datetime(2024, 1, 1, tzinfo=UTC)
    for batch in _read(folder / "chat.json"):
        for said in (each for exchange in batch["turns"] for each in exchange):
            if anchor := said.get("time_anchor") or (
                said is batch["turns"][0][0] and batch.get("time_anchor")
            ):
                at = max(at, datetime.strptime(anchor, "%B-%d-%Y").replace(tzinfo=UTC))
            at += timedelta(minutes=1)
            text = said["content"].partition("->->")[0].strip()
            turns.append(
                Turn(str(said["id"]), text, said["role"], None, f"batch {batch['batch_number']}", at)
            )
    questions = []
    for kind, listed in _read(folder / "probing_questions.json").items():
        for each in listed:
            ids = each.get("source_chat_ids", [])
            older = _ids(ids.pop("original_info")) if kind == "knowledge_update" else frozenset[str]()
            questions.append(Question(each["question"], _ids(ids), kind, older, tuple(each["rubric"])))
    return Corpus(f"beam-{folder.name}", turns, questions)


def _ids(nested: Any) -> frozenset[str]:
    parts = nested.values() if isinstance(nested, dict) else nested
    return frozenset([str(nested)]) if isinstance(nested, int | str) else frozenset().union(*map(_ids, parts))


def longmemeval(folder: Path) -> list[Corpus]:
    """All twenty histories in one home, so that each question has the other nineteen as distractors."""
    labels, turns, questions = _read(LABELS)["longmemeval"], [], []
    files = ("oracle16_flattened.json", "abstain4_flattened.json")
    for number, record in enumerate(each for file in files for each in _read(folder / file)["data"]):
        for place, turn in enumerate(record["conversation"]):
            at = datetime.strptime(re.sub(r"\(\w+\) ", "", turn["date"]), "%Y/%m/%d %H:%M").replace(
                tzinfo=UTC
            )
            if turn["content"].strip():
                turns.append(
                    Turn(f"{number}:{place}", turn["content"], turn["role"], None, f"{number} {at}", at)
                )
        if places := labels.get(str(number)):
            evidence = frozenset(f"{number}:{place}" for place in places)
            questions.append(Question(record["questions"][0]["question"], evidence))
    return [Corpus("longmemeval", turns, questions)]


def memorybank(folder: Path) -> list[Corpus]:
    """A corpus for each labelled user of the Chinese set. Turns count from 0, the user's being the even ones."""
    labels, corpora = _read(LABELS)["memorybank"], []
    lines = (folder / "probing_questions_cn.jsonl").read_text(encoding="utf-8").splitlines()
    asked = {name.strip(): each for line in lines if line.strip() for name, each in json.loads(line).items()}
    for number, (name, user) in enumerate(_read(folder / "memory_bank_cn.json").items()):
        turns: list[Turn] = []
        for day, exchanges in user["history"].items():
            at = datetime.fromisoformat(day).replace(hour=12, tzinfo=UTC)
            for exchange in exchanges:
                for role, key in (("user", "query"), ("assistant", "response")):
                    turns.append(Turn(str(len(turns)), exchange[key], role, None, day, at))
        questions = [
            Question(text, frozenset(map(str, places)))
            for text, places in zip(asked[name.strip()], labels.get(str(number), ()), strict=False)
            if places
        ]
        corpora += [Corpus(f"memorybank-{number}", turns, questions)] * bool(questions)
    return corpora


def append(memory: Memory, turn: Turn) -> None:
    memory.append(
        turn.text,
        role=turn.role,
        speaker=turn.speaker,
        conversation=turn.conversation,
        at=turn.at,
        external_id=turn.id,
    )


@contextmanager
def home_of(corpus: Corpus, homes: Path | None, model: str | None = None) -> Iterator[Memory]:
    """The corpus, fully processed. Under `homes` it is kept for the next run."""
    from pyramid import Memory

    with tempfile.TemporaryDirectory() as scratch:
        home = (homes or Path(scratch)) / f"{corpus.name} {model or ''}".strip()
        # With PYRAMID_DATABASE_URL set, all homes are one database, so each corpus needs a space of its own.
        space = corpus.name if os.environ.get("PYRAMID_DATABASE_URL") else "default"
        settings = {"embedding_model": model} if model else {}
        with Memory(home, space=space, background=False, settings=settings) as memory:
            for turn in corpus.turns:
                append(memory, turn)
            memory.process()
            yield memory


def searching(memory: Memory, layer: str | None = "message", deep: bool = False) -> Search:
    def search(query: str, limit: int) -> Results:
        hits = memory.recall(query, limit=limit, layer=layer, deep=deep)
        return [[source.external_id or "" for source in hit.sources] for hit in hits]

    return search


def found(question: Question, results: Results, cuts: Sequence[int]) -> list[float]:
    """The share of the evidence within each number of results."""
    within = ({id for ids in results[:cut] for id in ids} for cut in cuts)
    return [len(question.evidence & ids) / len(question.evidence) for ids in within]


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def heading(*cells: object) -> None:
    row(*cells)
    print("|---" * len(cells) + "|")


def bm25(corpus: Corpus) -> Search:
    """FTS5's BM25 at its best: stems, no stop words, the speaker indexed, and Chinese split as the product does."""
    from pyramid.text.words import content_words, indexable, words

    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE turns USING fts5(text, id UNINDEXED, tokenize='porter unicode61')")
    db.executemany(
        "INSERT INTO turns VALUES (?, ?)", ((indexable(turn.line), turn.id) for turn in corpus.turns)
    )

    def search(query: str, limit: int) -> Results:
        match = " OR ".join(f'"{word}"' for word in dict.fromkeys(content_words(query) or words(query)))
        sql = "SELECT id FROM turns WHERE turns MATCH ? ORDER BY bm25(turns) LIMIT ?"
        return [[id] for (id,) in db.execute(sql, (match, limit))]

    return search
