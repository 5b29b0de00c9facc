"""Embeddings from Ollama, or from any server with OpenAI's protocol."""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Sequence

import httpx2
import numpy as np

from pyramid.errors import EmbedderDownError
from pyramid.models.embedder import Vectors
from pyramid.models.llm import fault_detail

KEY_VARIABLE = "PYRAMID_EMBEDDING_API_KEY"
_OPENAI = "https://api.openai.com/v1"
_OLLAMAS_PORT = 11434
_BATCH = 64
# For a batch, and for one text, for which someone may be waiting.
_SECONDS, _SECONDS_FOR_ONE = 60, 10
# The pauses between tries when the server is busy, and how long it is then left alone.
_PAUSES = (0.5, 1.5)
_REST_SECONDS = 20
# A request that is too big, or a text that is.
_REFUSED = (400, 413, 422)
# Some models put all texts close together. What these have in common is taken out of every vector, so that
# unrelated texts have a cosine near 0, as ranking expects.
_UNRELATED = (
    "The train to the coast leaves at seven.",
    "My knee has been sore since Tuesday.",
    "Which flag makes the compiler print warnings?",
    "haha yes, see you there",
    "Simmer the lentils for twenty minutes.",
    "The invoice was paid twice by mistake.",
    "What did she think of the concert?",
    "Our cat hates the vacuum cleaner.",
    "Glaciers carved these valleys long ago.",
    "Please keep your answers short.",
    "He scored in the last minute of the match.",
    "The lease ends in March.",
)


class _RefusedError(Exception):
    pass


class ServedEmbedder:
    def __init__(self, name: str, base_url: str) -> None:
        """Raises EmbedderDownError if the server does not answer."""
        self.name, (provider, _, self._model) = name, name.partition("/")
        base = base_url.rstrip("/") or (_OPENAI if provider == "openai" else _ollamas_address())
        self._url = (
            f"{base}/v1/embeddings"
            if provider == "ollama" and not base.endswith("/v1")
            else f"{base}/embeddings"
        )
        key = os.environ.get(KEY_VARIABLE) or (os.environ.get("OPENAI_API_KEY") if base == _OPENAI else None)
        headers = {"Authorization": f"Bearer {key.strip()}"} if key else {}
        self._client = httpx2.Client(headers=headers)
        self._batch, self._down = _BATCH, (0.0, "")
        try:
            self._centre = self._vectors(_UNRELATED).mean(axis=0)
        except _RefusedError as refusal:
            raise EmbedderDownError(str(refusal)) from None
        self.dimensions = len(self._centre)

    def embed(self, texts: Sequence[str]) -> Vectors:
        was_up = not self._down[1]
        try:
            vectors = self._vectors(texts)
        except EmbedderDownError as fault:
            if was_up:
                logging.getLogger("pyramid").warning("%s Working with keywords until it answers.", fault)
            raise
        self._down = 0.0, ""
        return _unit(vectors - self._centre)

    def _vectors(self, texts: Sequence[str]) -> Vectors:
        """A batch that is refused is halved. If its halves pass, later ones are no bigger."""
        if len(texts) <= self._batch:
            try:
                return self._request(texts)
            except _RefusedError:
                if len(texts) == 1:
                    raise
        size = min(self._batch, -(-len(texts) // 2))
        found = np.concatenate([self._vectors(texts[at : at + size]) for at in range(0, len(texts), size)])
        self._batch = min(self._batch, size) if len(texts) <= self._batch else self._batch
        return found

    def _request(self, texts: Sequence[str]) -> Vectors:
        until, reason = self._down
        if time.monotonic() < until:
            raise EmbedderDownError(reason)
        try:
            return self._read(self._post([text.strip() or "." for text in texts]), len(texts))
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            reason = f"can't be reached ({type(error).__name__}). Check embedding_base_url"
        except (ValueError, LookupError, TypeError):
            reason = "gave a reply that is not a vector for each text"
        except EmbedderDownError as fault:
            reason = str(fault)
        self._down = time.monotonic() + _REST_SECONDS, f"The server of {self.name} {reason}."
        raise EmbedderDownError(self._down[1])

    def _post(self, texts: list[str]) -> httpx2.Response:
        timeout = httpx2.Timeout(_SECONDS if texts[1:] else _SECONDS_FOR_ONE, connect=3)
        for pause in (*_PAUSES, None):
            reply = self._client.post(self._url, json={"model": self._model, "input": texts}, timeout=timeout)
            if pause is None or reply.status_code not in (429, 502, 503):
                break
            time.sleep(pause)
        if reply.status_code in (401, 403):
            raise EmbedderDownError(f"refused the key, or has none. Set {KEY_VARIABLE}")
        # llama.cpp answers 500 to an input that is too long for it.
        if reply.status_code in _REFUSED or (reply.status_code == 500 and "too large" in reply.text):
            raise _RefusedError(
                f"The server of {self.name} refused the request: {fault_detail(reply.text, ())}"
            )
        if not reply.is_success:
            raise EmbedderDownError(f"answered {reply.status_code}: {fault_detail(reply.text, ())}")
        return reply

    def _read(self, reply: httpx2.Response, count: int) -> Vectors:
        rows = sorted(reply.json()["data"], key=lambda each: each.get("index", 0))
        vectors = np.array([each["embedding"] for each in rows], np.float32)
        size = getattr(self, "dimensions", vectors.shape[-1])
        if vectors.shape != (count, size) or not size or not np.isfinite(vectors).all():
            raise ValueError
        return _unit(vectors)


def _unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9), np.float32)


def _ollamas_address() -> str:
    host = os.environ.get("OLLAMA_HOST", "").strip().rstrip("/") or "127.0.0.1"
    return host if "://" in host else f"http://{host}" + f":{_OLLAMAS_PORT}" * (":" not in host)
