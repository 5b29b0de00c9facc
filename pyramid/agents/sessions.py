"""What hooks keep about an agent's conversations: what each was given, and whose log may be unread."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pyramid.home.layout import Layout
from pyramid.home.notes import read_note, shared_folder, write_note
from pyramid.text.names import make_id

# Agents keep their own logs for as long.
_KEPT_SECONDS = 30 * 86_400


@dataclass
class Session:
    """It holds ids and paths, and nothing that was said."""

    id: str
    given: list[str] = field(default_factory=list)
    # Its name in memory, whether a hook has seen it prompted, and whether its start has been compacted away.
    conversation: str | None = None
    was_prompted: bool = False
    was_compacted: bool = False
    # Its log, how much of that had been written when it was last read, and where the agent was at work.
    log: str | None = None
    read: int = 0
    folders: list[str | None] = field(default_factory=list)
    space: str | None = None

    @property
    def in_view(self) -> set[str]:
        """The ids of the items, and of the conversation, that the agent can read for itself."""
        is_whole = self.was_prompted and not self.was_compacted
        return {*self.given, *filter(None, [self.conversation] * is_whole)}


class Sessions:
    def __init__(self, own: Layout) -> None:
        self._own, self._folder = own, shared_folder(own) / "sessions"

    def open(self, id: str | None) -> Session:
        return (self._read(self._file(id)) if id else None) or Session(id or "")

    def save(self, session: Session) -> None:
        if session.id:
            shared_folder(self._own, create=True)
            write_note(self._file(session.id), asdict(session))

    def drop(self, id: str | None) -> None:
        if id:
            self._file(id).unlink(missing_ok=True)

    def captured_logs(self) -> set[Path]:
        sessions = filter(None, map(self._read, self._folder.glob("*.json")))
        return {Path(each.log) for each in sessions if each.log and each.read}

    def with_unread_logs(self) -> Iterator[Session]:
        for file in self._folder.glob("*.json"):
            with suppress(OSError):
                if time.time() - file.stat().st_mtime > _KEPT_SECONDS:
                    file.unlink()
                elif (each := self._read(file)) and each.log and Path(each.log).stat().st_size != each.read:
                    yield each

    def _file(self, id: str) -> Path:
        return self._folder / f"{make_id('s', id)}.json"

    def _read(self, file: Path) -> Session | None:
        try:
            return Session(**read_note(file))
        except TypeError:
            return None
