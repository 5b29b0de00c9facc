"""FactConsolidation (MemoryAgentBench): facts go in as messages, in order. Does recall give the current answer?"""

from __future__ import annotations

import argparse
import json
import re
import tempfile
from pathlib import Path
from typing import Any

from pyramid import Memory


def feed(memory: Memory, context: str) -> None:
    for number, fact in re.findall(r"(?m)^(\d+)\. (.+)$", context):
        memory.append(fact, external_id=number)
    memory.process()


def score(memory: Memory, record: dict[str, Any], hits: int) -> float:
    right = 0
    for question, answers in zip(record["questions"], record["answers"], strict=True):
        found = [hit.text.lower() for hit in memory.recall(question, limit=hits) if hit.status == "current"]
        right += any(answer.lower() in text for answer in answers for text in found)
    return right / len(record["questions"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the JSON file of the Conflict_Resolution split")
    parser.add_argument("--size", choices=("6k", "262k"), action="append")
    parser.add_argument("--homes", type=Path, help="keep the homes here, and use them again")
    options = parser.parse_args()
    records = {
        each["metadata"]["source"]: each for each in json.loads(options.data.read_text(encoding="utf-8"))
    }
    with tempfile.TemporaryDirectory() as temporary:
        for size in options.size or ("6k", "262k"):
            single, multiple = (records[f"factconsolidation_{kind}_{size}"] for kind in ("sh", "mh"))
            assert single["context"] == multiple["context"]
            with Memory((options.homes or Path(temporary)) / size, background=False) as memory:
                feed(memory, single["context"])
                print(f"{size}: single-hop, first hit {score(memory, single, 1):.0%}; ", end="", flush=True)
                print(f"multi-hop, ten hits {score(memory, multiple, 10):.0%}")


if __name__ == "__main__":
    main()
