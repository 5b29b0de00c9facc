"""What a whole home has spent on an LLM each day. It has a file of its own, as the cap spans all spaces."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from pyramid.home import DEFAULT_SPACE, Layout
from pyramid.store.database import Database
from pyramid.text.times import now


class Spending:
    def __init__(self, layout: Layout) -> None:
        self._layout = replace(layout, space=DEFAULT_SPACE)
        self._path = self._layout.db / "spending.db"

    def today(self) -> tuple[int, float]:
        """Tokens and US dollars since local midnight."""
        if not self._path.exists():
            return 0, 0.0
        with self._opened() as db:
            row = db.row("SELECT tokens, cost FROM days WHERE day = ?", now().date().isoformat())
        return (row[0], row[1]) if row else (0, 0.0)

    def add(self, tokens: int, cost: float) -> None:
        self._layout.create()
        with self._opened() as db:
            db.run(
                """INSERT INTO days VALUES (?1, ?2, ?3)
                ON CONFLICT (day) DO UPDATE SET tokens = tokens + ?2, cost = cost + ?3""",
                now().date().isoformat(),
                tokens,
                cost,
            )

    @contextmanager
    def _opened(self) -> Iterator[Database]:
        with closing(Database(self._path)) as db:
            db.run("CREATE TABLE IF NOT EXISTS days (day TEXT PRIMARY KEY, tokens INTEGER, cost REAL)")
            yield db
