"""The converted models against reference outputs, and what happens without them."""

import math
import subprocess
import sys

import numpy as np
import pytest
from tokenizers import Tokenizer

from pyramid.models import bert
from pyramid.models.catalog import (
    DEFAULT_MODEL,
    MODELS,
    MULTILINGUAL_MODEL,
    load_embedder,
    load_reranker,
    reads,
)

SENTENCES = ["I have a cat.", "我有一只猫。", "Der Server ist seit gestern Abend nicht erreichbar."]


def test_reranker_gives_the_scores_on_its_model_card():
    passages = [
        "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square kilometers.",
        "Berlin is well known for its museums.",
    ]
    scores = load_reranker().scores("How many people live in Berlin?", passages)
    assert scores == pytest.approx([8.607138, -4.320078], abs=0.3)


def exact_embedding(weights, ids, layers=12, heads=12):
    """BERT as its paper gives it, in full precision."""

    def dense(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def normal(x, name):
        x = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    rows = {"word": ids, "position": slice(len(ids)), "token_type": 0}
    x = normal(
        sum(weights[f"embeddings.{name}_embeddings.weight"][at] for name, at in rows.items()), "embeddings"
    )
    for layer in (f"encoder.layer.{number}" for number in range(layers)):
        q, k, v = (
            dense(x, f"{layer}.attention.self.{name}").reshape(len(ids), heads, -1).swapaxes(0, 1)
            for name in ("query", "key", "value")
        )
        attention = np.exp(q @ k.swapaxes(1, 2) / np.float64(q.shape[-1]) ** 0.5)
        mixed = (attention / attention.sum(-1, keepdims=True) @ v).swapaxes(0, 1).reshape(x.shape)
        x = normal(x + dense(mixed, f"{layer}.attention.output.dense"), f"{layer}.attention.output")
        wide = dense(x, f"{layer}.intermediate.dense")
        wide *= (1 + np.vectorize(math.erf)(wide / 2**0.5)) / 2
        x = normal(x + dense(wide, f"{layer}.output.dense"), f"{layer}.output")
    return x.mean(0) / np.linalg.norm(x.mean(0))


def test_multilingual_model_agrees_with_its_full_precision_weights():
    model = MODELS[MULTILINGUAL_MODEL]
    weights = bert.read_weights(model.file(model.weights))
    tokenizer = Tokenizer.from_file(str(model.file("tokenizer.json")))
    vectors = load_embedder(MULTILINGUAL_MODEL).embed(SENTENCES)
    for text, vector in zip(SENTENCES, vectors, strict=True):
        assert vector @ exact_embedding(weights, tokenizer.encode(text).ids) > 0.99
    assert vectors[0] @ vectors[1] > 0.9 and vectors[0] @ vectors[2] < 0.2


def test_vector_does_not_depend_on_the_texts_beside_it():
    embedder = load_embedder()
    assert (embedder.embed(SENTENCES * 4)[0] == embedder.embed(SENTENCES[:1])[0]).all()


def test_english_model_is_not_asked_about_other_scripts():
    assert reads(DEFAULT_MODEL, "Tôi sống ở Đà Lạt") and reads(MULTILINGUAL_MODEL, "我家的猫")
    assert not reads(DEFAULT_MODEL, "我家的猫") and not reads(DEFAULT_MODEL, "где я живу")


def test_deep_recall_without_its_model_warns_once_and_still_answers(home, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("PYRAMID_EMBEDDING_MODEL", "none")
    script = "import sys; from pyramid import Memory; m = Memory(sys.argv[1], background=False); "
    script += "m.append('I play the oboe.'); [print(m.recall('oboe', deep=True)[0].text) for _ in 'ab']"
    done = subprocess.run([sys.executable, "-c", script, home], capture_output=True, text=True, check=True)
    assert done.stdout.count("oboe") == 2 and done.stderr.count("not available") == 1
