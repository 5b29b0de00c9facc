"""What the judge keeps: each atom's matter vector, the atoms that wait for it, and which are newer than which."""

from __future__ import annotations

from collections.abc import Iterable

from pyramid.store.database import IN_LIST, Database, as_list

# The judge of an atom that has not been given a vector yet.
_NONE = ""


class Matters:
    def __init__(self, db: Database) -> None:
        self.db = db

    def put(self, atom: str, judge: str, vector: bytes) -> None:
        self.drop(atom)
        self.db.insert("matters", {"atom": atom, "judge": judge, "vector": vector})

    def drop(self, atom: str) -> None:
        self.db.run("DELETE FROM matters WHERE atom = ?", atom)

    def after(self, judge: str, seq: int) -> list[tuple[int, str, bytes]]:
        sql = "SELECT seq, atom, vector FROM matters WHERE seq > ? AND +judge = ? ORDER BY seq"
        return [(row[0], row[1], bytes(row[2])) for row in self.db.rows(sql, seq, judge)]

    def lacking(self, judges: Iterable[str], after_change: int) -> list[str]:
        """The atoms that have changed since then, and have no vector from any of these judges."""
        sql = f"""SELECT id FROM atoms a WHERE id IN (SELECT atom FROM changes WHERE seq > ?)
            AND NOT EXISTS (SELECT 1 FROM matters m WHERE m.atom = a.id AND m.judge {IN_LIST}) ORDER BY seq"""
        return self.db.column(sql, after_change, as_list(judges))

    def queue(self, atom: str, awaits: str = _NONE) -> None:
        """`awaits` is its language, once that has turned out to have no judge at hand."""
        self.db.insert("unjudged", {"atom": atom, "awaits": awaits}, "REPLACE")

    def queued(self, languages: Iterable[str] = (), limit: int = -1) -> list[str]:
        """Those that nobody has looked at, and those that await one of these languages."""
        sql = f"SELECT atom FROM unjudged WHERE awaits {IN_LIST} ORDER BY rowid LIMIT ?"
        return self.db.column(sql, as_list([_NONE, *languages]), limit)

    def count_awaiting(self, language: str) -> int:
        return int(self.db.value("SELECT count(*) FROM unjudged WHERE awaits = ?", language))

    def unqueue(self, atom: str) -> None:
        self.db.run("DELETE FROM unjudged WHERE atom = ?", atom)

    def link(self, older: str, newer: str) -> None:
        self.db.insert("updates", {"older": older, "newer": newer}, "INSERT OR IGNORE")

    def older_than(self, atom: str) -> list[str]:
        return self.db.column("SELECT older FROM updates WHERE newer = ? ORDER BY rowid", atom)

    def newer_seqs(self, seqs: Iterable[int]) -> list[tuple[int, int]]:
        """As `newer_than`, by sequence number."""
        sql = f"""SELECT a.seq, b.seq FROM atoms a CROSS JOIN updates u ON u.older = a.id
            CROSS JOIN atoms b ON b.id = u.newer WHERE a.seq {IN_LIST} ORDER BY u.rowid"""
        return [(row[0], row[1]) for row in self.db.rows(sql, as_list(seqs))]

    def newer_than(self, atoms: Iterable[str]) -> list[tuple[str, str]]:
        """Pairs of one of these atoms and a newer one on the same matter."""
        sql = f"SELECT older, newer FROM updates WHERE older {IN_LIST} ORDER BY rowid"
        return [(row[0], row[1]) for row in self.db.rows(sql, as_list(atoms))]
