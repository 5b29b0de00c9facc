"""Giving every message a conversation and an id that are the same each time it is imported."""

from __future__ import annotations

import hashlib
import unicodedata
from dataclasses import dataclass, field
from datetime import UTC, datetime, time

from pyramid.messages.importers.drafts import Draft

# An id this long is taken to be unique anywhere, as a UUID is. A shorter one may be a row number.
_UNIQUE_ID_CHARACTERS = 20
# Keeps a very long conversation within about 25 MB. Past it, the chain is no longer started afresh.
_REMEMBERED_TIMES = 200_000


def digest(*fields: str) -> str:
    """A hash of the fields that does not depend on white space or on how accents are encoded."""
    state = hashlib.sha256()
    for text in fields:
        text = unicodedata.normalize("NFC", " ".join(text.split()))
        data = text.encode("utf-8", "surrogatepass")
        state.update(b"%d:%b" % (len(data), data))
    return state.hexdigest()[:24]


@dataclass
class Thread:
    """The identities of one conversation's records, which must be passed to `identify` in order."""

    # None until the opening message has been seen, if neither the file nor the user named it.
    name: str | None
    # Whether the name is sure to mean this conversation alone, so that short ids are safe within it.
    is_distinct: bool
    _chain: str = field(default="", init=False)
    _times: set[str] = field(default_factory=set, init=False)

    def identify(self, draft: Draft, written: datetime | None) -> str:
        """The record's id. `written` is its own time as the file gives it."""
        if not draft.time_identifies:
            written = None
        words = [draft.speaker or "", *(text for part in draft.parts for text in (part.role, part.text))]
        link = digest(self._chain, _either_way_round(written), *words)
        is_timed = written is not None and written.time() != time()
        if self.name is None and draft.role != "system":
            # A system prompt opens many conversations, so the name waits for the message after it.
            self.name, self.is_distinct = f"chat-{digest(link, draft.id or '')[:16]}", is_timed
        self._chain = link
        if draft.id and (draft.keeps_id or self.is_distinct or len(draft.id) >= _UNIQUE_ID_CHARACTERS):
            return draft.id
        if written is not None and is_timed and self._is_new_time(written):
            # No earlier message can be mistaken for this one. Starting the chain afresh means that
            # repairing a record, or trimming the log, leaves the ids after it as they were.
            self._chain = digest(_either_way_round(written), *words)
            link = digest(_wall_clock(written).isoformat(), *words)
        return f"{draft.id}~{link}" if draft.id else link

    def name_so_far(self) -> str:
        return self.name or f"chat-{digest(self._chain)[:16]}"

    def _is_new_time(self, written: datetime) -> bool:
        moment = _either_way_round(written)
        if moment in self._times or len(self._times) >= _REMEMBERED_TIMES:
            return False
        self._times.add(moment)
        return True


def _wall_clock(written: datetime) -> datetime:
    # The machine's own zone must play no part: people travel between imports.
    return written.astimezone(UTC).replace(tzinfo=None) if written.tzinfo else written


def _either_way_round(written: datetime | None) -> str:
    """A time that reads the same whether its day or its month was taken to come first."""
    if written is None:
        return ""
    moment = _wall_clock(written)
    return f"{moment.year} {sorted((moment.month, moment.day))} {moment.time()}"
