"""Which thinking blocks of a chat still stand on what the proxy sent when they were made."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pyramid.messages.importers.identity import digest
from pyramid.store.additions import Additions
from pyramid.tasks.thinking_blocks import signature_of, signatures, without_thinking


@dataclass(frozen=True)
class Bindings:
    """The app's messages, and the same with the proxy's changes. A block's record is those, and the block before."""

    original: Sequence[Any]
    changed: Sequence[Any]
    persona: str

    def valid(self, additions: Additions) -> list[Any]:
        """The changed messages, without the blocks that the provider would refuse."""
        every = [each for message in self.original for each in signatures(message)]
        if not every:
            return list(self.changed)
        records = additions.get(map(_key, every))
        # One that has no record did not come through here, or came with nothing added.
        before = dict(zip(every, ["", *map(_key, every)], strict=False))
        places = {each: place for place, message in enumerate(self.original) for each in signatures(message)}
        kept: list[str] = []
        for place, (message, changes) in enumerate(zip(self.changed, self._changes(), strict=False)):
            for each in signatures(message):
                made_on, _, previous = records.get(_key(each), f" {before[each]}").partition(" ")
                # Blocks may be left out at the start, but not from the middle.
                stands = made_on == _after_dropping(places[each] - place, changes)
                if stands and (not kept or _key(kept[-1]) == previous):
                    kept.append(each)
        return without_thinking(self.changed, set(kept).__contains__)

    def records(self, sent: Sequence[Any], reply: object) -> dict[str, str]:
        if not (new := list(map(_key, signatures(reply)))):
            return {}
        *_, changes = self._changes()
        changes = _after_dropping(len(self.original) - len(self.changed), changes)
        last = [_key(each) for message in sent for each in signatures(message)][-1:] or [""]
        return {key: f"{changes} {previous}" for key, previous in zip(new, [*last, *new], strict=False)}

    def _changes(self) -> Iterator[str]:
        """A hash of what the proxy has changed, up to and with each message."""
        untouched = set(map(_gist, self.original))
        so_far = self.persona and digest(self.persona)
        for gist in map(_gist, self.changed):
            yield (so_far := so_far if gist in untouched else digest(so_far, gist))


def _after_dropping(messages: int, changes: str) -> str:
    """Messages that compaction has dropped change what a block stands on, too."""
    return digest(changes, str(messages)) if messages else changes


def _key(signature: str) -> str:
    return digest("thinking", signature)


def _gist(message: object) -> str:
    """Apps move their cache marks, and write a text as a block to mark it."""

    def plain(value: object) -> object:
        if isinstance(value, list):
            return [plain(each) for each in value if signature_of(each) is None]
        if not isinstance(value, Mapping):
            return value
        content = value.get("content")
        blocks = {"content": [{"type": "text", "text": content}]} if isinstance(content, str) else {}
        return {k: plain(v) for k, v in {**value, **blocks}.items() if k != "cache_control" and v is not None}

    return digest(json.dumps(plain(message), sort_keys=True))
