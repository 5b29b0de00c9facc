"""Which atoms name which things, and what people have said about which names are the same."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pyramid.store.database import IN_LIST, Database, as_list
from pyramid.text.mentions import Mention, loose_key

_COLUMNS = "m.atom, m.key, m.kind, m.name, m.is_subject"
_ABOUT = """SELECT 1 FROM mentions s CROSS JOIN atoms a ON a.id = s.atom
    WHERE s.key = {} AND s.is_subject = 1 AND a.status = 'current'"""


@dataclass(frozen=True)
class StoredMention:
    atom: str
    key: str
    kind: str
    name: str
    is_subject: bool


@dataclass(frozen=True)
class Ruling:
    """A person's word that a name, everywhere or in one atom, belongs to the entity with the key `target`."""

    key: str
    # Empty for every atom.
    atom: str
    target: str


class Mentions:
    def __init__(self, db: Database) -> None:
        self.db = db

    def add_names(self, atom: str, names: Iterable[str]) -> None:
        self.db.run_many(
            "INSERT OR IGNORE INTO named (atom, name) VALUES (?, ?)", [(atom, name) for name in names]
        )

    def names_still_in(self, atom: str, text: str) -> list[str]:
        """The names that a model found in an atom. One that has left its words is dropped."""
        self.db.run("DELETE FROM named WHERE atom = ? AND instr(?, name) = 0", atom, text)
        return self.db.column("SELECT name FROM named WHERE atom = ?", atom)

    def set(self, atom: str, mentions: Iterable[Mention]) -> None:
        self.db.run("DELETE FROM mentions WHERE atom = ?", atom)
        self.db.run_many(
            "INSERT INTO mentions (atom, key, kind, name, is_subject, loose, head) VALUES (?, ?, ?, ?, ?, ?, ?)",
            [
                (atom, m.key, m.kind, m.name, m.is_subject, loose_key(m.key), m.key.split("-")[0])
                for m in mentions
            ],
        )

    def of_atoms(self, atoms: Iterable[str]) -> list[StoredMention]:
        return self._select(f"WHERE m.atom {IN_LIST} ORDER BY m.rowid", as_list(atoms))

    def current(self) -> list[StoredMention]:
        return self._select("JOIN atoms a ON a.id = m.atom WHERE a.status = 'current' ORDER BY m.rowid")

    def named(self, key: str, is_subject: bool, limit: int, current_only: bool) -> list[StoredMention]:
        """The latest first."""
        sql = """CROSS JOIN atoms a ON a.id = m.atom
            WHERE m.key = ? AND m.is_subject = ? AND (a.status = 'current' OR ? = 1)"""
        return self._select(f"{sql} ORDER BY m.rowid DESC LIMIT ?", key, is_subject, not current_only, limit)

    def may_lead_on(self, atoms: Iterable[str], messages: Iterable[str], hub: int) -> bool:
        """False if they, and the atoms of the messages, share no name with another atom, or only those of hubs."""
        sql = f"""SELECT 1 FROM rulings UNION ALL SELECT 1 FROM mentions m WHERE m.atom IN (
                SELECT id FROM atoms WHERE id {IN_LIST} UNION ALL SELECT atom FROM sources WHERE message {IN_LIST})
            AND (EXISTS (SELECT 1 FROM mentions o WHERE o.loose = m.loose AND o.atom != m.atom)
                OR m.kind = 'person' AND EXISTS (SELECT 1 FROM mentions o WHERE o.head = m.head AND o.atom != m.atom))
            AND NOT EXISTS ({_ABOUT.format("m.key")} LIMIT 1 OFFSET {hub}) LIMIT 1"""
        return bool(self.db.value(sql, as_list(atoms), as_list(messages)))

    def is_hub(self, key: str, hub: int) -> bool:
        """Whether more current atoms than that are about it."""
        return bool(self.db.value(f"{_ABOUT.format('?')} LIMIT 1 OFFSET {hub}", key))

    def kinds(self, key: str, candidates: Sequence[str]) -> list[str]:
        sql = "SELECT 1 FROM mentions WHERE loose = ? AND key = ? AND kind = ? LIMIT 1"
        return [kind for kind in candidates if self.db.value(sql, loose_key(key), key, kind)]

    def spellings(self, key: str) -> list[str]:
        """The stored keys that are loosely equal to this one, in order."""
        return self._distinct_keys("loose", loose_key(key), 10)

    def starting_with(self, word: str, limit: int) -> list[str]:
        return self._distinct_keys("head", word, limit)

    def _distinct_keys(self, column: str, value: str, limit: int) -> list[str]:
        # One step through the index for each key, however many atoms name it.
        keys: list[str] = []
        sql = f"SELECT key FROM mentions WHERE {column} = ? AND key > ? ORDER BY key LIMIT 1"
        while len(keys) < limit and (key := self.db.value(sql, value, keys[-1] if keys else "")):
            keys.append(key)
        return keys

    def _select(self, rest: str, *values: object) -> list[StoredMention]:
        rows = self.db.rows(f"SELECT {_COLUMNS} FROM mentions m {rest}", *values)
        return [StoredMention(row[0], row[1], row[2], row[3], bool(row[4])) for row in rows]

    def rulings(self) -> list[Ruling]:
        return [Ruling(*row) for row in self.db.rows("SELECT key, atom, target FROM rulings ORDER BY rowid")]

    def rule(self, ruling: Ruling) -> None:
        self.db.insert("rulings", vars(ruling), "REPLACE")

    def overrule(self, key: str) -> None:
        """Drop what was ruled about a name."""
        self.db.run("DELETE FROM rulings WHERE key = ?", key)

    def drop_orphaned_rulings(self) -> None:
        """A ruling holds names, so it must not outlast the last atom that has them."""
        self.db.run(
            """DELETE FROM rulings WHERE key NOT IN (SELECT key FROM mentions)
            OR CASE atom WHEN '' THEN target NOT IN (SELECT key FROM mentions)
            ELSE atom NOT IN (SELECT atom FROM mentions) END"""
        )
