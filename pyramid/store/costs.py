"""What a whole home has spent on an LLM each day. The cap spans all its spaces."""

from __future__ import annotations

from pyramid.store.database import Database
from pyramid.text.times import now


class Spending:
    def __init__(self, db: Database) -> None:
        self.db = db

    def today(self) -> tuple[int, float]:
        """Tokens and US dollars since local midnight."""
        row = self.db.row("SELECT tokens, cost FROM spending WHERE day = ?", now().date().isoformat())
        return (row[0], row[1]) if row else (0, 0.0)

    def add(self, tokens: int, cost: float) -> None:
        with self.db.transaction():
            used, spent = self.today()
            row = {"day": now().date().isoformat(), "tokens": used + tokens, "cost": spent + cost}
            self.db.insert("spending", row, "REPLACE")
