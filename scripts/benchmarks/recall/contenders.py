"""Each system of the side-by-side run behind the same two calls. `peers.py` runs this file, one process a system.

python contenders.py SYSTEM FOLDER MODEL_FOLDER (--start | DATA NAME...)

The peers run in another environment, so nothing here imports a system before it is chosen.
"""

from __future__ import annotations

import json
import os
import sqlite3
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

from corpora import Results, Turn, append, beam, found, locomo, searching

# Set before any of them is imported.
NO_TELEMETRY = {
    "ANONYMIZED_TELEMETRY": "False",
    "MEM0_TELEMETRY": "False",
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}
LIMIT = 10


class System(Protocol):
    def write(self, turn: Turn) -> None: ...

    def search(self, query: str, limit: int) -> Results: ...


class Pyramid:
    def __init__(self, folder: Path) -> None:
        from pyramid import Memory

        self.memory = Memory(folder, background=False)

    def write(self, turn: Turn) -> None:
        append(self.memory, turn)

    def search(self, query: str, limit: int) -> Results:
        return searching(self.memory)(query, limit)


class BareTable:
    """FTS5 with stems and the query's words joined by OR, and a commit for each write."""

    def __init__(self, folder: Path) -> None:
        self._db = sqlite3.connect(folder / "turns.db", isolation_level=None)
        self._db.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
            "CREATE VIRTUAL TABLE IF NOT EXISTS turns USING fts5(text, id UNINDEXED, tokenize='porter unicode61')"
        )

    def write(self, turn: Turn) -> None:
        self._db.execute("INSERT INTO turns VALUES (?, ?)", (turn.line, turn.id))

    def search(self, query: str, limit: int) -> Results:
        words = "".join(each if each.isalnum() else " " for each in query).split()
        sql = "SELECT id FROM turns WHERE turns MATCH ? ORDER BY bm25(turns) LIMIT ?"
        return [[id] for (id,) in self._db.execute(sql, (" OR ".join(f'"{word}"' for word in words), limit))]


class MemPalace:
    """A drawer for each turn. Chroma's embedder is pointed at the same model file as the others use."""

    def __init__(self, folder: Path) -> None:
        import_module("chromadb.utils.embedding_functions").ONNXMiniLM_L6_V2.DOWNLOAD_PATH = Path(sys.argv[3])
        self._path = str(folder / "palace")
        self._drawers = import_module("mempalace.palace").get_collection(self._path)

    def write(self, turn: Turn) -> None:
        import_module("mempalace.miner").add_drawer(
            self._drawers, "chat", "general", turn.line, turn.id, 0, "bench"
        )

    def search(self, query: str, limit: int) -> Results:
        answer = import_module("mempalace.searcher").search_memories(query, self._path, n_results=limit)
        if "error" in answer:
            raise SystemExit(answer["error"])
        return [[hit["source_file"]] for hit in answer["results"]]


class SameModel:
    """The same model file behind mem0's embedder interface, unpadded and without torch."""

    def __init__(self, config: object) -> None:
        folder = Path(sys.argv[3]) / "onnx"
        self.config = config
        runtime = import_module("onnxruntime")
        self._session = runtime.InferenceSession(
            str(folder / "model.onnx"), providers=["CPUExecutionProvider"]
        )
        self._tokenizer = import_module("tokenizers").Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()

    def embed(self, text: str, memory_action: str | None = None) -> Any:
        ids = self._tokenizer.encode(text).ids
        feed = {"input_ids": [ids], "attention_mask": [[1] * len(ids)], "token_type_ids": [[0] * len(ids)]}
        return self._session.run(None, feed)[0][0].mean(axis=0).tolist()


class Mem0:
    """Its default local store. With `infer=False` the LLM client is made but never called."""

    def __init__(self, folder: Path) -> None:
        os.environ["MEM0_DIR"] = str(folder)
        import_module("mem0.utils.factory").EmbedderFactory.provider_to_class["fastembed"] = (
            f"{__name__}.SameModel"
        )
        store = {"path": str(folder / "qdrant"), "on_disk": True, "embedding_model_dims": 384}
        self._memory = import_module("mem0").Memory.from_config(
            {
                "embedder": {"provider": "fastembed", "config": {}},
                "llm": {"provider": "openai", "config": {"api_key": "unused"}},
                "vector_store": {"provider": "qdrant", "config": store},
                "history_db_path": str(folder / "history.db"),
            }
        )

    def write(self, turn: Turn, user: str = "chat") -> None:
        self._memory.add(turn.line, user_id=user, infer=False, metadata={"turn": turn.id})

    def search(self, query: str, limit: int, user: str = "chat") -> Results:
        answer = self._memory.search(query, top_k=limit, filters={"user_id": user})
        return [[hit["metadata"]["turn"]] for hit in answer["results"]]


SYSTEMS: dict[str, Callable[[Path], System]] = {
    "Memory Pyramid": Pyramid,
    "mempalace": MemPalace,
    "mem0": Mem0,
    "FTS5 table": BareTable,
}


def measure(name: str, folder: Path, data: Path, names: list[str]) -> dict[str, list[float]]:
    figures: dict[str, list[float]] = {"recall": [], "write": [], "search": [], "ready": []}
    for each in names:
        kind, _, number = each.partition("-")
        corpus = beam(data / kind / number) if kind == "beam" else locomo(data / kind)[int(number)]
        home = folder / each
        home.mkdir(parents=True)
        system = SYSTEMS[name](home)
        began = time.perf_counter()
        for turn in corpus.turns:
            start = time.perf_counter()
            system.write(turn)
            figures["write"].append(time.perf_counter() - start)
        if isinstance(system, Pyramid):
            system.memory.process()
        figures["ready"] += [(time.perf_counter() - began) / len(corpus.turns)] * len(corpus.turns)
        for question in (each for each in corpus.questions if each.evidence):
            start = time.perf_counter()
            results = system.search(question.text, LIMIT)
            figures["search"].append(time.perf_counter() - start)
            figures["recall"] += found(question, results, (LIMIT,))
    return figures


def main() -> None:
    os.environ.update(NO_TELEMETRY)
    name, folder, _, action, *names = sys.argv[1:]
    if action == "--start":
        SYSTEMS[name](Path(folder)).search("What did they do on holiday?", LIMIT)
    else:
        print(json.dumps(measure(name, Path(folder), Path(action), names)))


if __name__ == "__main__":
    main()
