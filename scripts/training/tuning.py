"""What training the tuned models shares: the encoder, the loop, and the file that the product loads."""

from __future__ import annotations

import argparse
import json
import random
import time
import zlib
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from histories import EXAMPLES, History, read
from torch import Tensor, nn
from transformers import BertConfig, BertModel

from pyramid.models import bert
from pyramid.models.catalog import BASES, ENGLISH, WEIGHTS, Published
from pyramid.models.tuned import HEADS, STEP, Vocabulary, merged

Example = TypeVar("Example")

SEED = 1
IGNORED = -100
# The multilingual encoder's lowest layers stay as they are, which keeps its languages aligned.
_FROZEN_LAYERS = {ENGLISH: 0}
_OTHERWISE_FROZEN = 4
# A difference is rounded to steps of this many standard deviations: under three bits, and no loss that shows.
_STEP = 0.7
_HELD_OUT = 16
_WARM_UP = 0.06
# Where the processor has these instructions, training is several times faster with them.
_HAS_BFLOAT16 = torch.cpu._is_avx512_bf16_supported()


def options(about: str | None, job: str, epochs: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("language", choices=BASES)
    parser.add_argument("--epochs", type=int, default=epochs)
    parser.add_argument("--rate", type=float, default=2e-4)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--start", type=Path, help="weights to go on from")
    parser.add_argument("--focus", nargs="+", default=[], help="with --start: the kinds of file that are new")
    parser.add_argument("--rest", type=float, default=1.0, help="the share of the other kinds to show")
    parser.add_argument("--output", type=Path, help="default: the package's own weights")
    given = parser.parse_args()
    given.output = given.output or WEIGHTS / f"{job}-{given.language}.npz"
    random.seed(SEED)
    torch.manual_seed(SEED)
    torch.set_num_threads(given.threads)
    return given


def emphasis(history: History, given: argparse.Namespace) -> float:
    return 1.0 if history.kind in given.focus else float(given.rest)


def histories(language: str) -> tuple[list[History], list[History]]:
    """Those to learn from, and one in sixteen to check against."""
    files = sorted(EXAMPLES.glob("en-*.txt" if language == ENGLISH else "*.txt"))
    every = [history for file in files for history in read(file)]
    return [h for h in every if not is_held_out(h)], [h for h in every if is_held_out(h)]


def is_held_out(history: History) -> bool:
    return history.kind != "blanks" and zlib.crc32(history.title.encode()) % _HELD_OUT == 0


class Tunable(nn.Module):
    def __init__(
        self, language: str, heads: dict[str, nn.Module], start: Path | None, base: Published | None = None
    ) -> None:
        super().__init__()
        base = base or BASES[language]
        self.vocabulary = Vocabulary(base.file("tokenizer.json"), base.file(base.weights))
        self.base = bert.read_weights(base.file(base.weights))
        settings = json.loads(base.file("config.json").read_text(encoding="utf-8"))
        settings |= {"vocab_size": 1, "attention_probs_dropout_prob": 0.0}
        self.encoder = BertModel(BertConfig(**settings, attn_implementation="eager"), add_pooling_layer=False)
        self.heads = nn.ModuleDict(heads)
        weights = merged(self.base, start) if start else self.base
        own = {key: torch.tensor(each) for key, each in weights.items() if key != bert.WORDS}
        self.encoder.load_state_dict(own, strict=False)
        if start:
            with np.load(start) as stored:
                # A head that those weights lack starts afresh.
                known = {
                    k.removeprefix(HEADS): torch.tensor(stored[k]) for k in stored if k.startswith(HEADS)
                }
                self.heads.load_state_dict(known, strict=False)
        frozen = _FROZEN_LAYERS.get(language, _OTHERWISE_FROZEN)
        self.encoder.embeddings.requires_grad_(False)
        self.encoder.encoder.layer[:frozen].requires_grad_(False)
        self.encoder.embeddings.token_type_embeddings.requires_grad_(not frozen)

    def states(
        self, ids: Sequence[Sequence[int]], seconds: Sequence[int], added: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The states of a batch, and which of them are not padding."""
        present = padded([[1] * len(each) for each in ids], 0)
        words = torch.tensor(self.base[bert.WORDS][padded(ids, 0).numpy()])
        sides = (torch.arange(present.shape[1]) >= torch.tensor(seconds)[:, None]).long()
        words = words if added is None else words + added
        with torch.autocast("cpu", enabled=_HAS_BFLOAT16):
            output = self.encoder(inputs_embeds=words, attention_mask=present, token_type_ids=sides)
        return output.last_hidden_state.float(), present.bool()

    def save(self, file: Path) -> None:
        stored: dict[str, Any] = {
            HEADS + k: v.numpy().astype(np.float16) for k, v in self.heads.state_dict().items()
        }
        for key, weights in self.encoder.named_parameters():
            if weights.requires_grad:
                change = weights.detach().numpy() - self.base[key]
                if change.ndim == 2 and len(change) > 2:
                    stored[key + STEP] = step = np.maximum(change.std(axis=1, keepdims=True) * _STEP, 1e-9)
                    change = np.rint(change / step).clip(-127, 127).astype(np.int8)
                stored[key] = change
        np.savez_compressed(file, **stored)


def padded(rows: Sequence[Sequence[Any]], filler: float) -> Tensor:
    longest = max(map(len, rows))
    return torch.tensor([[*row, *[filler] * (longest - len(row))] for row in rows])


def batched(
    examples: Iterable[Example], length: Callable[[Example], int], pieces: int
) -> list[list[Example]]:
    """Of about `pieces` word pieces each. Like lengths go together, so that little is padding."""
    batches: list[list[Example]] = [[]]
    for example in sorted(examples, key=lambda each: length(each) * random.uniform(0.93, 1.07)):
        if len(batches[-1]) * length(example) >= pieces:
            batches.append([])
        batches[-1].append(example)
    return batches


def fit(
    model: Tunable,
    given: argparse.Namespace,
    losses: Callable[[], list[partial[Tensor]]],
    check: Callable[[], str],
) -> None:
    """`losses` gives one epoch's batches, each as a function that computes its loss."""
    learning = [each for each in model.encoder.parameters() if each.requires_grad]
    rates = (given.rate, given.rate * 8)
    optimiser = torch.optim.AdamW([{"params": learning}, {"params": model.heads.parameters()}], fused=True)
    began = time.monotonic()
    for epoch in range(given.epochs):
        model.eval()
        steps = losses()
        random.shuffle(steps)
        model.train()
        total = 0.0
        for number, step in enumerate(steps):
            done = (epoch + (number + 0.5) / len(steps)) / given.epochs
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
            (loss := step()).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
            optimiser.zero_grad()
            total += loss.item()
            if number % 100 == 0:
                print(f"  {number} of {len(steps)}, {time.monotonic() - began:.0f} s", flush=True)
        model.eval()
        with torch.no_grad():
            print(f"epoch {epoch + 1}: loss {total / len(steps):.3f}; held out: {check()}", flush=True)
        model.save(given.output)
