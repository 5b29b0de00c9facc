"""The documents' bytes, for a home whose folders are only working copies."""

from __future__ import annotations

from pyramid.store.database import Database

SCHEMA = "CREATE TABLE files (path TEXT PRIMARY KEY, hash TEXT, data BLOB)"


class Files:
    def __init__(self, db: Database) -> None:
        self.db = db

    def hashes(self) -> dict[str, str]:
        return {row[0]: row[1] for row in self.db.rows("SELECT path, hash FROM files")}

    def hash(self, path: str) -> str | None:
        found: str | None = self.db.value("SELECT hash FROM files WHERE path = ?", path)
        return found

    def data(self, path: str) -> bytes | None:
        found: bytes | None = self.db.value("SELECT data FROM files WHERE path = ?", path)
        return found

    def put(self, path: str, hash: str, data: bytes) -> None:
        self.db.insert("files", {"path": path, "hash": hash, "data": data}, "REPLACE")

    def remove(self, path: str) -> None:
        self.db.run("DELETE FROM files WHERE path = ?", path)
