"""What litellm's own list says of a model. It is read as a file, since importing litellm takes seconds."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path


@dataclass(frozen=True)
class Listing:
    # US dollars for a token in, and for one out.
    prices: tuple[float, float] | None = None
    window: int | None = None
    longest_reply: int | None = None


@cache
def listing(model: str) -> Listing:
    package = find_spec("litellm")
    file = (
        Path(package.origin).with_name("model_prices_and_context_window_backup.json")
        if package and package.origin
        else None
    )
    every = json.loads(file.read_bytes()) if file and file.is_file() else {}
    listed = every.get(model) or every.get(model.partition("/")[2]) or {}
    price_in = listed.get("input_cost_per_token")
    prices = None if price_in is None else (price_in, listed.get("output_cost_per_token") or 0)
    return Listing(
        prices,
        listed.get("max_input_tokens"),
        listed.get("max_output_tokens"),
    )
