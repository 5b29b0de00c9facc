"""Does one more message cost more in a larger home? With no embedding model, whose cost is the same in any."""

from __future__ import annotations

import argparse
import logging
import time
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from chatter import turns
from speed import spread

from pyramid import Memory

_START = datetime(2020, 1, 1, tzinfo=UTC)


def fill(memory: Memory, size: int) -> None:
    held = memory.status().messages
    for number, (role, text) in enumerate(islice(turns(1), held, size), held):
        memory.append(
            text, role=role, conversation=f"c{number // 20}", at=_START + timedelta(minutes=30 * number)
        )
    memory.process()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("homes", type=Path, help="the homes are kept here, and used again")
    # Each run would say that it has no model.
    logging.disable(logging.WARNING)
    for size in (10_000, 100_000):
        folder = parser.parse_args().homes / str(size)
        with Memory(folder, background=False, settings={"embedding_model": "none"}) as memory:
            fill(memory, size)
            appending, processing = [], []
            for role, text in islice(turns(memory.status().messages), 0, 200, 2):
                began = time.perf_counter()
                memory.append(text, role=role)
                appending.append((stored := time.perf_counter()) - began)
                memory.process()
                processing.append(time.perf_counter() - stored)
            status = memory.status()
        print(f"{size:,} messages, {status.atoms:,} atoms, {status.scenarios} scenarios")
        print(f"  append: {spread(appending)}\n  process: {spread(processing)}")


if __name__ == "__main__":
    main()
