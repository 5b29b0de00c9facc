"""Do exact queries give the whole set of generated decision records? Beside them, what top-10 recall gets."""

from __future__ import annotations

import random
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any

from pyramid import Atom, Hit, Memory

RECORDS = 1_000
COMPONENTS = ("billing", "search", "checkout", "identity", "shipping", "catalog", "reporting", "messaging")
TOOLS = ("Postgres", "Redis", "Kafka", "gRPC", "GraphQL", "S3", "Terraform", "React", "Nginx", "SQLite")
JOBS = ("caching", "storage", "retries", "audit logs", "exports", "sessions", "metrics", "migrations")


@dataclass
class Record:
    number: int
    component: str
    title: str
    lifecycle: str
    has_reason: bool
    successor: int | None = None


def generate() -> list[Record]:
    chance = random.Random(1)
    records: list[Record] = []
    for number in range(1, RECORDS + 1):
        component = chance.choice(COMPONENTS)
        title = f"Use {chance.choice(TOOLS)} for {chance.choice(JOBS)} in {component}"
        lifecycle = chance.choice(["accepted"] * 4 + ["rejected", "proposed"])
        standing = [each for each in records if (each.component, each.lifecycle) == (component, "accepted")]
        if lifecycle == "accepted" and standing and chance.random() < 0.4:
            older = chance.choice(standing[-3:])
            older.lifecycle, older.successor = "superseded", number
        records.append(Record(number, component, title, lifecycle, chance.random() < 0.8))
    return records


def written(record: Record) -> str:
    """In turn as adr-tools, MADR 2 and MADR 4 write it."""
    status = f"superseded by ADR-{record.successor:04}" if record.successor else record.lifecycle
    component = f"Component: {record.component}"
    if record.number % 3 == 0:
        context = "## Context\n\nThe present way is slow.\n\n" * record.has_reason
        head = f"# {record.number}. {record.title}\n\n{component}\n\n## Status\n\n{status.capitalize()}"
        return f"{head}\n\n{context}## Decision\n\n{record.title}.\n"
    outcome = f'## Decision Outcome\n\nChosen option: "{record.title}"{", because it is faster" * record.has_reason}.\n'
    if record.number % 3 == 1:
        return f"# {record.title}\n\n* Status: {status}\n* {component}\n\n{outcome}"
    return f'---\nstatus: "{status}"\n{component.lower()}\n---\n# {record.title}\n\n{outcome}'


def questions(records: list[Record]) -> Iterator[tuple[str, str, dict[str, Any], set[int]]]:
    for name in COMPONENTS:
        own = [each for each in records if each.component == name]
        for state in ("accepted", "rejected"):
            right = {each.number for each in own if each.lifecycle == state}
            yield "set", f"{state} decisions on {name}", {"lifecycle": state, "concerns": name}, right
        right = {each.number for each in own if each.lifecycle != "accepted"}
        asked = {"not_lifecycle": "accepted", "concerns": name}
        yield "negation", f"decisions on {name} that are not accepted", asked, right
        right = {each.number for each in own if not each.has_reason}
        unexplained = {"has_rationale": False, "concerns": name, "status": None}
        yield "negation", f"decisions on {name} without a rationale", unexplained, right
    for record in [each for each in records if each.successor][:40]:
        chain, last = set(), record
        while last.successor:
            chain.add(last.successor)
            last = records[last.successor - 1]
        words = f"what replaced ADR {record.number}, {record.title}"
        yield "supersession", words, {"successors_of": str(record.number)}, chain


def numbers(found: list[Atom] | list[Hit]) -> set[int]:
    return {int(Path(each.sources[0].conversation).stem) for each in found}


def main() -> None:
    records, scores = generate(), dict[str, list[tuple[float, float, float]]]()
    with tempfile.TemporaryDirectory() as folder, Memory(Path(folder, "home"), background=False) as memory:
        Path(folder, "adr").mkdir()
        for record in records:
            Path(folder, "adr", f"{record.number:04}.md").write_text(written(record), encoding="utf-8")
        memory.ingest(Path(folder, "adr"))
        memory.process()
        for kind, words, filters, right in questions(records):
            exact, top = numbers(memory.atoms(types=["decision"], **filters)), numbers(memory.recall(words))
            hits = len(exact & right)
            scores.setdefault(kind, []).append(
                (hits / len(right), hits / max(len(exact), 1), len(top & right) / len(right))
            )
    print(f"{RECORDS} records.\nquestions        completeness  precision  top-10 recall")
    for kind, rows in scores.items():
        print(f"{kind:<13}{len(rows):>3}", *(f"{mean(column):>12.2f}" for column in zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
