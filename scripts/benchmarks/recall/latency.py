"""Recall's latency and memory by size of home, with LoCoMo's questions as queries.

python scripts/benchmarks/recall/latency.py LOCOMO --homes DIR [--sizes 100000 1000000] [--beside CHECKOUT ITS_HOMES]

A home that is missing is built first, which takes about six minutes and 2 GB of disk for a million. Another
checkout's homes must have been built by its own copy of this script.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import mean, median

import numpy as np
from big_homes import build
from corpora import Corpus, heading, home_of, locomo, row
from timing import milliseconds

from pyramid import Memory
from pyramid.models.catalog import load_embedder
from pyramid.recall.candidates import TEXTS
from pyramid.recall.matches import looked_at
from pyramid.text.words import words

EXACT_QUERIES = 60


def against_the_floor(corpus: Corpus, homes: Path) -> None:
    """The floor is embedding the query, and one bare FTS5 query. Each is timed in a run of its own."""
    model, queries = load_embedder(), [each.text for each in corpus.questions]
    assert model is not None
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE turns USING fts5(text, tokenize='porter unicode61')")
        db.executemany("INSERT INTO turns VALUES (?)", ((each.line,) for each in corpus.turns))

        def floor(query: str) -> None:
            model.embed([query])
            match = " OR ".join(f'"{word}"' for word in words(query))
            db.execute(
                "SELECT rowid FROM turns WHERE turns MATCH ? ORDER BY rank LIMIT 10", (match,)
            ).fetchall()

        least = median(milliseconds(partial(floor, query)) for query in queries)
    for layer in (None, "message"):
        with home_of(corpus, homes) as memory:
            memory.recall("Anything, to load the index")
            took = median(milliseconds(partial(memory.recall, query, layer=layer)) for query in queries)
        print(f"{len(corpus.turns)} turns, layer={layer}: {took:.2f} ms, {took / least:.2f} times the floor")


def warm(home: Path, queries: list[str], checkout: Path | None = None) -> dict[str, float]:
    """In a process of its own, so that the peak memory is recall's alone."""
    command = [sys.executable, "-P", str(Path(__file__).with_name("timing.py")), str(home)]
    variables = os.environ | ({"PYTHONPATH": str(checkout)} if checkout else {})
    return dict(
        json.loads(subprocess.check_output(command, input=json.dumps(queries).encode(), env=variables))
    )


def shortlisted(home: Path, queries: list[str]) -> float:
    """The share of the ten closest stored vectors that the shortlist by signs holds."""
    model = load_embedder()
    assert model is not None
    with Memory(home, background=False) as memory, memory._store.index.reader.held() as view:
        index, vectors = memory._store.index, model.embed(queries)
        closest = np.zeros((len(view.texts), len(queries)), np.float32)
        for first in range(0, len(closest), 20_000):
            rows = index.db.rows("SELECT * FROM vectors WHERE slot >= ?1 AND slot < ?1 + 20000", first)
            stored = np.frombuffer(b"".join(each[1] for each in rows), np.int8).astype(np.float32)
            stored = stored.reshape(len(rows), model.dimensions)
            closest[[each[0] for each in rows]] = (
                stored @ vectors.T / np.linalg.norm(stored, axis=1).clip(1)[:, None]
            )
        lists = (
            index.reader.closeness(view, each).nearest(looked_at(TEXTS, len(closest)), None)
            for each in vectors
        )
        # Texts with the same vector are equally good.
        return mean(
            min(int((exact[each] >= np.partition(exact, -10)[-10]).sum()), 10) / 10
            for exact, each in zip(closest.T, lists, strict=True)
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="locomo.json, or its folder")
    parser.add_argument("--homes", type=Path, required=True, help="keep the homes here, and use them again")
    parser.add_argument("--sizes", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument("--beside", type=Path, nargs=2, metavar=("CHECKOUT", "ITS_HOMES"))
    options = parser.parse_args()
    corpora = locomo(options.data)
    against_the_floor(max(corpora, key=lambda each: len(each.turns)), options.homes)
    queries = [question.text for corpus in corpora for question in corpus.questions]
    for size in options.sizes:
        if not (home := options.homes / f"synthetic-{size}").exists():
            shutil.rmtree(draft := home.with_suffix(".draft"), ignore_errors=True)
            build(draft, size, corpora)
            draft.rename(home)
        figures = warm(home, queries)
        heading(f"{size:,} messages", *figures)
        row("This", *(f"{each:.1f}" for each in figures.values()))
        if options.beside:
            theirs = warm(options.beside[1] / home.name, queries, options.beside[0])
            row("Beside", *(f"{each:.1f}" for each in theirs.values()))
        kept = shortlisted(home, queries[:: len(queries) // EXACT_QUERIES or 1])
        print(f"Exact top 10 kept: {kept:.3f}")


if __name__ == "__main__":
    main()
