"""Which models there are, and getting each onto this machine once."""

from __future__ import annotations

import logging
import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from pyramid.errors import PyramidError

if TYPE_CHECKING:
    from pyramid.models.embedder import Embedder

log = logging.getLogger("pyramid")

DEFAULT_MODEL = "all-MiniLM-L6-v2"
NO_MODEL = "none"
_ENGLISH_ONLY = (DEFAULT_MODEL,)
_FIRST_NON_LATIN = "\u0370"
_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"

_loaded: dict[str, Embedder | None] = {}
_loading = threading.Lock()


def load_embedder(name: str = DEFAULT_MODEL) -> Embedder | None:
    """The model, loaded once per process. None if it is switched off or can't be downloaded.

    `name` is the default model, "none", or a folder with `model.onnx` and `tokenizer.json`.
    """
    with _loading:
        if name not in _loaded:
            _loaded[name] = _load(name)
        return _loaded[name]


def _load(name: str) -> Embedder | None:
    if name == NO_MODEL:
        return None
    from pyramid.models.embedder import OnnxEmbedder

    if name != DEFAULT_MODEL:
        folder = Path(name).expanduser()
        try:
            return OnnxEmbedder(name, folder / "model.onnx", folder / "tokenizer.json")
        except Exception as error:
            raise PyramidError(
                f'The embedding model "{name}" is not "{DEFAULT_MODEL}", "{NO_MODEL}" or a folder with a '
                f"usable model.onnx and tokenizer.json: {error}"
            ) from error
    try:
        model = fetch(_REPOSITORY, _REVISION, "onnx/model_quantized.onnx")
        return OnnxEmbedder(name, model, fetch(_REPOSITORY, _REVISION, "tokenizer.json"))
    except Exception as error:
        log.warning(
            "The embedding model is not available (%s). Working with keywords and rules until it is.",
            type(error).__name__,
        )
        return None


def fetch(repository: str, revision: str, file: str) -> Path:
    """A file of a pinned model. A cached one is used without asking the hub, or even importing its client."""
    cached = _cache() / f"models--{repository.replace('/', '--')}" / "snapshots" / revision / file
    if cached.exists():
        return cached
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(repository, file, revision=revision))


def _cache() -> Path:
    """Where the hub client keeps its files, by its own documented variables."""
    base = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "huggingface"
    return Path(os.environ.get("HF_HUB_CACHE") or Path(base) / "hub").expanduser()


def reads(model: str, text: str) -> bool:
    """False for text in a script that an English model doesn't know: its scores for that are noise."""
    if text.isascii() or model not in _ENGLISH_ONLY:
        return True
    letters = [each for each in text if each.isalpha()]
    return (
        sum(each >= _FIRST_NON_LATIN and not "\u1e00" <= each <= "\u1eff" for each in letters)
        <= len(letters) / 3
    )
