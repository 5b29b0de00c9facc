"""L2 and L3: what is known about each Markdown file, and its earlier versions."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from pyramid.store.database import IN_LIST, Database, Row, as_list
from pyramid.store.rows import PRODUCT, Document, Line, Stale, StoredVersion
from pyramid.text.names import ATOM_ID
from pyramid.text.times import from_micros, micros

# Every version that a person saved is kept. Generated ones can be rebuilt from atoms, so only enough stay
# to merge a save from an editor that has been open for a while.
GENERATED_VERSIONS = 30


@dataclass(frozen=True)
class Placement:
    """An atom's line in a file as it is now."""

    document: str
    kind: str
    path: str
    atom: str
    number: int
    role: str
    hold: str
    text: str

    @property
    def location(self) -> str:
        return f"{self.path}:{self.number}"


class Documents:
    def __init__(self, db: Database) -> None:
        self.db = db

    def every(self, kind: str | None = None) -> list[Document]:
        return self._where("kind = coalesce(?, kind)", kind)

    def growing(self) -> list[Document]:
        """All but the scenarios of earlier periods, which take no new items and come to be most of a home."""
        return self._where("instr(key, '@') = 0")

    def troubled(self) -> list[Document]:
        return self._where("problem != ''")

    def get(self, ids: Iterable[str | None]) -> dict[str, Document]:
        return {document.id: document for document in self._where(f"id {IN_LIST}", as_list(ids))}

    def one(self, id: str | None) -> Document | None:
        return next(iter(self._where("id = ?", id)), None)

    def at(self, path: str) -> Document | None:
        return next(iter(self._where("path = ?", path)), None)

    def other_names(self) -> dict[str, tuple[str, ...]]:
        """By persona key: its title and aliases, where they may be more than another spelling of the key."""
        sql = """SELECT key, title, aliases FROM documents WHERE kind = 'persona'
            AND (aliases != '[]' OR replace(lower(title), ' ', '-') != key) ORDER BY path"""
        return {row[0]: (row[1], *json.loads(row[2])) for row in self.db.rows(sql)}

    def strays(self) -> dict[str, list[str]]:
        """Files that are no document, such as copies and unreadable new ones: each one's hash and problem."""
        return dict(self.db.setting("strays", {}))

    def set_strays(self, strays: dict[str, list[str]]) -> None:
        self.db.set("strays", strays)

    def mark_linking_to(self, scenario: str) -> None:
        """Mark the documents that may link into a scenario."""
        sql = """SELECT l.document FROM atoms a JOIN lines l ON l.atom = a.id WHERE a.scenario = ?1 UNION
            SELECT o.scenario FROM atoms a JOIN atoms o ON o.superseded_by = a.id WHERE a.scenario = ?1"""
        self.mark(set(self.db.column(sql, scenario)) - {scenario}, Stale.NOW)

    def stale(self, level: Stale) -> list[Document]:
        return self._where("stale >= ?", int(level))

    def any_stale(self) -> bool:
        return bool(
            self.db.value("SELECT 1 FROM documents WHERE stale = ? AND unreadable = 0", int(Stale.NOW))
        )

    def hashes(self) -> dict[str, str | None]:
        return {row[0]: row[1] for row in self.db.rows("SELECT path, hash FROM documents")}

    def _where(self, condition: str, *values: object) -> list[Document]:
        rows = self.db.rows(f"SELECT * FROM documents WHERE {condition} ORDER BY path", *values)
        return [_document(row) for row in rows]

    def put(self, document: Document) -> None:
        lists = {"aliases": as_list(document.aliases), "hidden": as_list(document.hidden)}
        self.db.insert("documents", {**vars(document), **lists, "stale": int(document.stale)}, "REPLACE")

    def mark(self, ids: Iterable[str | None], level: Stale) -> None:
        sql = f"UPDATE documents SET stale = ?1 WHERE id {IN_LIST} AND stale < ?1"
        self.db.run(sql, int(level), as_list(ids))

    def remove(self, id: str) -> None:
        self.db.run("DELETE FROM documents WHERE id = ?", id)
        self.db.run("DELETE FROM versions WHERE document = ?", id)
        self.db.run("DELETE FROM lines WHERE document = ?", id)
        self.db.run("DELETE FROM compositions WHERE document = ?", id)

    def next_number(self, id: str) -> int:
        return int(self.db.value("SELECT max(number) FROM versions WHERE document = ?", id) or 0) + 1

    def put_version(self, version: StoredVersion) -> None:
        lines = json.dumps([list(vars(line).values()) for line in version.lines], ensure_ascii=False)
        row = {**vars(version), "at_us": micros(version.at), "lines": lines}
        del row["at"]
        self.db.insert("versions", row, "REPLACE")

    def drop_version(self, version: StoredVersion) -> None:
        self.db.run(
            "DELETE FROM versions WHERE document = ? AND number = ?", version.document, version.number
        )

    def adopt(self, document: Document, version: StoredVersion) -> None:
        """Record that the file now holds this version."""
        self.put(document)
        self.db.run("DELETE FROM lines WHERE document = ?", document.id)
        self.db.run_many(
            "INSERT INTO lines (document, atom, number, role, hold, text) VALUES (?, ?, ?, ?, ?, ?)",
            [
                (document.id, atom, line.number, line.role, line.hold, line.text)
                for line in version.lines
                if line.atom and line.role not in ("footnote", "kept")
                for atom in (
                    re.findall(f"#({ATOM_ID})", line.written) if line.role == "summary" else [line.atom]
                )
            ],
        )
        self.db.run(
            """DELETE FROM versions WHERE document = ?1 AND by = ?2 AND number < (SELECT number FROM versions
                WHERE document = ?1 AND by = ?2 ORDER BY number DESC LIMIT 1 OFFSET ?3)""",
            document.id,
            PRODUCT,
            GENERATED_VERSIONS - 1,
        )

    def current(self, document: Document) -> StoredVersion | None:
        return next(iter(self._versions("document = ? AND number = ?", document.id, document.version)), None)

    def carrying(self, id: str, marker: int | None, limit: int) -> list[StoredVersion]:
        """The version that a marker names, and those that were saved under it, the latest first."""
        condition = "document = ?1 AND (marker IS ?2 OR number = ?2) ORDER BY number DESC LIMIT ?3"
        return self._versions(condition, id, marker, limit)

    def after(self, version: StoredVersion, limit: int) -> list[StoredVersion]:
        condition = "document = ? AND number > ? ORDER BY number LIMIT ?"
        return self._versions(condition, version.document, version.number, limit)

    def saved_at(self, id: str, number: int) -> datetime | None:
        found = self.db.value("SELECT at_us FROM versions WHERE document = ? AND number = ?", id, number)
        return from_micros(found) if found else None

    def edited_after(self, version: StoredVersion) -> bool:
        sql = "SELECT 1 FROM versions WHERE document = ? AND number > ? AND by != ?"
        return bool(self.db.value(sql, version.document, version.number, PRODUCT))

    def ever_marked(self, id: str) -> bool:
        return bool(self.db.value("SELECT 1 FROM versions WHERE document = ? AND marker IS NOT NULL", id))

    def ever_edited(self, id: str) -> bool:
        return bool(self.db.value("SELECT 1 FROM versions WHERE document = ? AND by != ?", id, PRODUCT))

    def versions(self, id: str) -> list[StoredVersion]:
        return self._versions("document = ? ORDER BY number", id)

    def _versions(self, condition: str, *values: object) -> list[StoredVersion]:
        return [
            StoredVersion(
                row["document"],
                row["number"],
                row["marker"],
                row["by"],
                at=from_micros(row["at_us"]).astimezone(),
                text=row["text"],
                lines=tuple(_line(fields) for fields in json.loads(row["lines"])),
            )
            for row in self.db.rows(f"SELECT * FROM versions WHERE {condition}", *values)
        ]

    def placements(self, atoms: Iterable[str]) -> list[Placement]:
        sql = f"""SELECT d.id, d.kind, d.path, l.atom, l.number, l.role, l.hold, l.text
            FROM lines l JOIN documents d ON d.id = l.document
            WHERE l.atom {IN_LIST} ORDER BY d.path, l.number"""
        return [Placement(*row) for row in self.db.rows(sql, as_list(atoms))]

    def atom_seqs(self, kind: str) -> list[int]:
        """The atoms that have a line in a file of this kind."""
        sql = """SELECT DISTINCT a.seq FROM documents d JOIN lines l ON l.document = d.id
            JOIN atoms a ON a.id = l.atom WHERE d.kind = ? AND l.role != 'index'"""
        return self.db.column(sql, kind)


def _document(row: Row) -> Document:
    values: dict[str, Any] = dict(row)
    lists = {name: tuple(json.loads(values[name])) for name in ("aliases", "hidden")}
    values |= {"stale": Stale(values["stale"]), "unreadable": bool(values["unreadable"])}
    return Document(**{**values, **lists})


def _line(fields: list[Any]) -> Line:
    line = Line(*fields)
    # Until format 5, only its words showed a note.
    return line if len(fields) == len(vars(line)) else replace(line, noted="(note: " in line.text)
