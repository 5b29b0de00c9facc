"""Anthropic's thinking blocks. Each is bound to all that came before it, and is refused once any of that changes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pyramid.tasks.turns import Chat


def signature_of(block: object) -> str | None:
    """None for any other kind of block."""
    if isinstance(block, Mapping) and block.get("type") in ("thinking", "redacted_thinking"):
        return str(block.get("signature") or block.get("data") or "")
    return None


def signatures(message: object) -> list[str]:
    content = message.get("content") if isinstance(message, Mapping) else None
    found = map(signature_of, content) if isinstance(content, list) else ()
    return [each for each in found if each is not None]


def without_thinking(messages: Sequence[Any], stays: Callable[[str], bool] = lambda _: False) -> list[Any]:
    """A message that held nothing else goes too."""
    kept = []
    for message in messages:
        if not all(map(stays, signatures(message))):
            blocks = [b for b in message["content"] if (found := signature_of(b)) is None or stays(found)]
            message = blocks and {**message, "content": blocks}
        kept += [message] * (message != [])
    return kept


def still_valid(rewritten: Sequence[Chat], original: Sequence[Chat]) -> list[Chat]:
    """Without the thinking from the first changed message on."""
    pairs = enumerate(zip(rewritten, original, strict=False))
    first = next((place for place, (new, old) in pairs if new != old), len(rewritten))
    return [*rewritten[:first], *without_thinking(rewritten[first:])]
