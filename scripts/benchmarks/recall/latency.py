"""Recall's latency and memory by size of home, with LoCoMo's questions as queries.

python scripts/benchmarks/recall/latency.py LOCOMO --homes DIR [--sizes 10000 100000 1000000]

A home that is missing is built first, which takes about six minutes and 2 GB of disk for a million.
"""

from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import mean, median, quantiles

import numpy as np
from big_homes import build
from corpora import heading, locomo, row

from pyramid import Memory
from pyramid.models.catalog import load_embedder
from pyramid.recall.matches import Matcher, term_weights
from pyramid.recall.pool import BY_MEANING
from pyramid.store.sqlite import SqliteDatabase

EXACT_QUERIES = 40
COLD_RUNS = 5
NEW_MESSAGES = 30


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def warm(home: Path, queries: list[str]) -> list[str]:
    """p50, p99, p50 with a message appended before each query, and peak memory. Each query is asked once."""
    with Memory(home, background=False) as memory:
        memory.recall("Anything, to load the model and the index")
        times = [milliseconds(partial(memory.recall, query)) for query in queries]
        after_append = []
        for query in queries[:NEW_MESSAGES]:
            memory.append(
                "One more turn, which the next query has to index and embed.", conversation="timing"
            )
            after_append.append(milliseconds(partial(memory.recall, query)))
    figures = (median(times), quantiles(times, n=100)[-1], median(after_append))
    return [*(f"{each:.1f}" for each in figures), _peak_megabytes()]


def _peak_megabytes() -> str:
    status = Path("/proc/self/status")
    lines = status.read_text().splitlines() if status.exists() else []
    return next((str(int(line.split()[1]) // 1024) for line in lines if line.startswith("VmHWM")), "unknown")


def cold(home: Path, query: str) -> str:
    command = [sys.executable, "-m", "pyramid", "--home", str(home), "recall", query]
    run = partial(subprocess.run, command, check=True, capture_output=True)
    return f"{median(milliseconds(run) for _ in range(COLD_RUNS)):.0f}"


def shortlisted(home: Path, queries: list[str]) -> str:
    """The share of the ten closest stored vectors that the shortlist by signs holds."""
    model = load_embedder()
    assert model is not None
    with Memory(home, background=False) as memory:
        index, vectors = memory._store.index, model.embed(queries)
        with index.reader.layers(index.model) as (layer, _):
            closest = np.zeros((len(layer.entries), len(queries)), np.float32)
            # sqlite-vec's own tables, as reading a million rows through it takes minutes.
            assert isinstance(index.db, SqliteDatabase)
            chunks = index.db.connection.execute(
                "SELECT rowids, vectors FROM message_vectors_chunks c "
                "JOIN message_vectors_vector_chunks00 v ON v.rowid = c.chunk_id"
            )
            while batch := chunks.fetchmany(2_000):
                seqs = np.frombuffer(b"".join(each[0] for each in batch), np.int64)
                stored = np.frombuffer(b"".join(each[1] for each in batch), np.int8).astype(np.float32)
                stored = stored.reshape(len(seqs), -1)
                closest[seqs] = stored @ vectors.T / np.linalg.norm(stored, axis=1).clip(1)[:, None]
            lists = (
                Matcher(layer, [], term_weights(0, []), each).by_meaning(BY_MEANING, None) for each in vectors
            )
            kept = [
                np.isin(np.argsort(-exact)[:10], each).mean()
                for exact, each in zip(closest.T, lists, strict=True)
            ]
    return f"{mean(kept):.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="locomo.json, or its folder")
    parser.add_argument("--homes", type=Path, required=True, help="keep the homes here, and use them again")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    options = parser.parse_args()
    corpora = locomo(options.data)
    queries = [question.text for corpus in corpora for question in corpus.questions]
    heading(
        "Messages",
        "p50 ms",
        "p99 ms",
        "p50 after an append",
        "Peak MB",
        "Cold command, ms",
        "Exact top 10 kept",
    )
    for size in options.sizes:
        if not (home := options.homes / f"synthetic-{size}").exists():
            shutil.rmtree(draft := home.with_suffix(".draft"), ignore_errors=True)
            build(draft, size, corpora)
            draft.rename(home)
        # A process of its own, so that the peak memory is recall's alone.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            figures = process.submit(warm, home, queries).result()
        sample = queries[:: len(queries) // EXACT_QUERIES or 1]
        row(f"{size:,}", *figures, cold(home, queries[0]), shortlisted(home, sample))


if __name__ == "__main__":
    main()
