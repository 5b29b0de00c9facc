"""Which models there are, and getting each onto this machine once."""

from __future__ import annotations

import hashlib
import logging
import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from pyramid.errors import EmbedderDownError, PyramidError
from pyramid.settings import Settings

if TYPE_CHECKING:
    from pyramid.models.embedder import Embedder
    from pyramid.models.reranker import Reranker

log = logging.getLogger("pyramid")

DEFAULT_MODEL = "all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "paraphrase-multilingual-MiniLM-L12-v2"
RERANKER = "ms-marco-MiniLM-L6-v2"
NO_MODEL = "none"
# Part of a converted file's name: raise it with any change to the graph that `bert.py` makes.
_GRAPH_VERSION = 1
_SERVED = ("ollama/", "openai/")
_PROBE_SECONDS, _RETRY_SECONDS = 5, 20
_SMALL = ("config.json", "tokenizer.json")


@dataclass(frozen=True)
class Published:
    repository: str
    revision: str
    # They are converted on first use.
    weights: str = "model.safetensors"
    english_only: bool = True

    def file(self, name: str) -> Path:
        return fetch(self.repository, self.revision, name)

    def is_here(self) -> bool:
        return all(_cached(self.repository, self.revision, name).exists() for name in (*_SMALL, self.weights))

    def fetch(self) -> None:
        for name in (*_SMALL, self.weights):
            self.file(name)


MODELS = {
    DEFAULT_MODEL: Published(
        f"sentence-transformers/{DEFAULT_MODEL}", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
    ),
    MULTILINGUAL_MODEL: Published(
        f"sentence-transformers/{MULTILINGUAL_MODEL}",
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        english_only=False,
    ),
    RERANKER: Published(f"cross-encoder/{RERANKER}", "233902d25c440f23af6f7d6e94d2946bac0bee0a"),
}
# What the reader and the judge of each language are tuned from.
ENGLISH, MULTILINGUAL = "english", "multilingual"
BASES = {
    ENGLISH: MODELS[DEFAULT_MODEL],
    MULTILINGUAL: MODELS[MULTILINGUAL_MODEL],
}
WEIGHTS = Path(__file__).with_name("weights")

_loaded: dict[str, Embedder | None] = {}
_next_try: dict[str, float] = {}
_loading = threading.Lock()
# Locks of their own, so that a download or a slow server holds up no other query.
_loading_reranker, _asking_a_server = threading.Lock(), threading.Lock()


def embedder_for(settings: Settings) -> Embedder | None:
    name = settings.embedding_model
    is_served = name.startswith(_SERVED) and not Path(name).is_dir()
    return _served(name, settings.embedding_base_url) if is_served else load_embedder(name)


def load_embedder(name: str = DEFAULT_MODEL) -> Embedder | None:
    """The model, loaded once per process. None if it is switched off or can't be downloaded.

    `name` is one of the two embedding models, "none", or a folder with `model.onnx` and `tokenizer.json`.
    """
    with _loading:
        if name not in _loaded:
            _loaded[name] = _load(name)
        return _loaded[name]


def _served(name: str, base_url: str) -> Embedder | None:
    """None while its server does not answer. That is tried again now and then."""
    from pyramid.models.served_embedder import ServedEmbedder

    with _asking_a_server:
        if (key := f"{name} at {base_url}") not in _loaded and time.monotonic() >= _next_try.get(key, 0):
            try:
                _loaded[key] = ServedEmbedder(name, base_url)
            except EmbedderDownError as fault:
                if key not in _next_try:
                    log.warning("%s Working with keywords until it answers.", fault)
                _next_try[key] = time.monotonic() + _RETRY_SECONDS
        return _loaded.get(key)


def _load(name: str) -> Embedder | None:
    if name == NO_MODEL:
        return None
    from pyramid.models.embedder import OnnxEmbedder

    if name not in (DEFAULT_MODEL, MULTILINGUAL_MODEL):
        folder = Path(name).expanduser()
        try:
            return OnnxEmbedder(name, folder / "model.onnx", folder / "tokenizer.json")
        except Exception as error:
            raise PyramidError(
                f'The embedding model "{name}" is not "{DEFAULT_MODEL}", "{MULTILINGUAL_MODEL}", "{NO_MODEL}" '
                f"or a name that begins with ollama/ or openai/, "
                f"nor a folder with a usable model.onnx and tokenizer.json: {error}"
            ) from error
    try:
        return OnnxEmbedder(name, as_onnx(MODELS[name]), MODELS[name].file("tokenizer.json"))
    except Exception as error:
        log.warning(
            "The embedding model is not available (%s). Working with keywords until it is.",
            type(error).__name__,
        )
        return None


def load_reranker() -> Reranker | None:
    """The cross-encoder, loaded once per process. None if it can't be downloaded."""
    with _loading_reranker:
        return _reranker()


@cache
def _reranker() -> Reranker | None:
    from pyramid.models.reranker import Reranker

    try:
        return Reranker(as_onnx(MODELS[RERANKER]), MODELS[RERANKER].file("tokenizer.json"))
    except Exception as error:
        log.warning(
            "The reranking model is not available (%s). Deep recall ranks as usual until it is.",
            type(error).__name__,
        )
        return None


def reads(model: str, text: str) -> bool:
    """False for text in a script that an English model doesn't know: its scores for that are noise."""
    if text.isascii() or model not in MODELS or not MODELS[model].english_only:
        return True
    latin = [each < "\u0370" or "\u1e00" <= each <= "\u1eff" for each in text if each.isalpha()]
    return sum(latin) >= len(latin) * 2 / 3


def as_onnx(model: Published, tuning: Path | None = None) -> Path | bytes:
    """The converted model is kept beside the download or, where that is read-only, made anew each time."""
    weights = model.file(model.weights)
    digest = f"-{hashlib.sha256(tuning.read_bytes()).hexdigest()[:16]}" if tuning else ""
    kept = weights.with_name(f"memory-pyramid-{_GRAPH_VERSION}{digest}.onnx")
    if kept.exists():
        return kept
    from pyramid.models import bert
    from pyramid.models.tuned import merged

    tensors = bert.read_weights(weights, with_words=not tuning)
    converted = bert.convert(merged(tensors, tuning) if tuning else tensors, model.file("config.json"))
    draft = kept.with_suffix(f".{os.getpid()}")
    try:
        with draft.open("wb") as stream:
            stream.write(converted)
            os.fsync(stream.fileno())
        return draft.replace(kept)
    except OSError:
        with suppress(OSError):
            draft.unlink()
        return converted


def fetch(repository: str, revision: str, file: str) -> Path:
    """A file of a pinned model. A cached one is used without asking the hub, or even importing its client."""
    cached = _cached(repository, revision, file)
    if cached.exists():
        return cached
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    # Offline, a download retries noisily for half a minute. This asks once.
    get_hf_file_metadata(hf_hub_url(repository, file, revision=revision), timeout=_PROBE_SECONDS)
    return Path(hf_hub_download(repository, file, revision=revision))


def _cached(repository: str, revision: str, file: str) -> Path:
    """Where the hub client keeps its files, by its own documented variables."""
    base = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "huggingface"
    cache = Path(os.environ.get("HF_HUB_CACHE") or Path(base) / "hub").expanduser()
    return cache / f"models--{repository.replace('/', '--')}" / "snapshots" / revision / file
