"""The lifecycles and links of records, and what `ingest` last took from each source."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from dataclasses import astuple, dataclass, replace
from datetime import datetime

from pyramid.records import LIFECYCLES
from pyramid.store.database import IN_LIST, Database, as_list
from pyramid.text.times import micros

# What is stated of a record whose source has gone. It is no lifecycle.
WITHDRAWN = "withdrawn"
# The fingerprint of a source that must not be taken again is kept; this is its kind.
FORGOTTEN = "forgotten"
# What becomes of the facts of a source that lost some words. Of code, `about` is the opening comment.
REDACTED = {"redacted": True, "about": ""}


@dataclass(frozen=True)
class Standing:
    atom: str
    # What its source says, and what follows from that and the links. A person may have overruled both since.
    stated: str
    settled: str = ""
    successor: str | None = None
    # Where the source that gives its reason starts.
    why: int | None = None
    # What its file last said, which `stated` differs from once it is amended.
    said: str | None = None


@dataclass(frozen=True)
class Link:
    atom: str
    # "supersedes" or "because" another atom, or "concerns" a path or component.
    kind: str
    target: str
    message: str
    origin: str


@dataclass(frozen=True)
class Taken:
    """A file as it was last ingested. `key`, `spot` and `fingerprint` are hashes, and outlast an erasure."""

    key: str
    # Of its absolute path, by which it is known again when its project is found to start elsewhere.
    spot: str
    project: str
    path: str
    # "decision", "document", "code", "history", WITHDRAWN or FORGOTTEN.
    kind: str
    fingerprint: str
    message: str
    # JSON: a record's references, or a file's definitions, imports and calls.
    facts: str = "{}"

    @property
    def is_redacted(self) -> bool:
        """Some of its words were erased, and its next version would bring them back."""
        return bool(json.loads(self.facts).get("redacted"))


class Knowledge:
    def __init__(self, db: Database) -> None:
        self.db = db

    def standings(self, atoms: Iterable[str]) -> dict[str, Standing]:
        sql = f"SELECT atom, stated, settled, successor, why, said FROM standings WHERE atom {IN_LIST}"
        return {row[0]: Standing(*row) for row in self.db.rows(sql, as_list(atoms))}

    def every_record(self) -> list[str]:
        return self.db.column("SELECT atom FROM standings")

    def with_latest_commits(self, count: int) -> list[str]:
        """Every record and passage, but only so many commits."""
        sql = "SELECT a.id FROM standings s JOIN atoms a ON a.id = s.atom WHERE a.type"
        commits = self.db.column(f"{sql} = 'event' ORDER BY a.said_us DESC, a.seq DESC LIMIT ?", count)
        return [*self.db.column(f"{sql} != 'event'"), *commits]

    def settled_by(self, atoms: Iterable[str], known_at: datetime) -> dict[str, str]:
        sql = f"""SELECT atom, action FROM changes WHERE atom {IN_LIST} AND action {IN_LIST} AND at_us <= ?
            ORDER BY seq"""
        rows = self.db.rows(sql, as_list(atoms), as_list((*LIFECYCLES, WITHDRAWN)), micros(known_at))
        return {row[0]: row[1] for row in rows}

    def changed_after(self, change: int) -> bool:
        sql = "SELECT 1 FROM changes c JOIN standings s ON s.atom = c.atom WHERE c.seq > ? LIMIT 1"
        return bool(self.db.value(sql, change))

    def put(self, standing: Standing) -> None:
        self.db.insert("standings", vars(standing), "REPLACE")

    def links_from(self, atoms: Iterable[str]) -> list[Link]:
        return self._links(f"atom {IN_LIST}", as_list(atoms))

    def superseding(self, atoms: Iterable[str]) -> list[Link]:
        return self._links(f"kind = 'supersedes' AND target {IN_LIST}", as_list(atoms))

    def explained_by(self, atoms: Iterable[str]) -> list[Link]:
        return self._links(f"kind = 'because' AND target {IN_LIST}", as_list(atoms))

    def _links(self, condition: str, *values: object) -> list[Link]:
        sql = f"SELECT atom, kind, target, message, origin FROM links WHERE {condition} ORDER BY rowid"
        return [Link(*row) for row in self.db.rows(sql, *values)]

    def link(self, links: Iterable[Link]) -> None:
        sql = "INSERT OR IGNORE INTO links (atom, kind, target, message, origin) VALUES (?, ?, ?, ?, ?)"
        self.db.run_many(sql, [astuple(link) for link in links])

    def unlink(self, links: Iterable[Link]) -> None:
        sql = "DELETE FROM links WHERE atom = ? AND kind = ? AND target = ?"
        self.db.run_many(sql, [(link.atom, link.kind, link.target) for link in links])

    def taken(self) -> list[Taken]:
        return self._taken("TRUE")

    def _taken(self, condition: str, *values: object) -> list[Taken]:
        sql = "SELECT key, spot, project, path, kind, fingerprint, message, facts FROM ingested"
        return [
            Taken(*row) for row in self.db.rows(f"{sql} WHERE {condition} ORDER BY project, path", *values)
        ]

    def take(self, source: Taken) -> None:
        self.db.insert("ingested", vars(source), "REPLACE")

    def drop(self, key: str) -> None:
        self.db.run("DELETE FROM ingested WHERE key = ?", key)

    def erase(self, messages: Iterable[str], whole: Iterable[str]) -> None:
        whole = list(whole)
        # Commits and documents that name the file must not keep its name.
        paths = f"SELECT path FROM ingested WHERE message {IN_LIST}"
        self.db.run(f"DELETE FROM links WHERE origin = 'ingested' AND target IN ({paths})", as_list(whole))
        self._forget(whole)
        for each in self._taken(f"kind != ? AND message {IN_LIST}", FORGOTTEN, as_list(messages)):
            facts = {**json.loads(each.facts), **REDACTED}
            self.take(replace(each, facts=json.dumps(facts, ensure_ascii=False)))
        self.db.run(f"DELETE FROM links WHERE message {IN_LIST}", as_list(whole))

    def _forget(self, messages: Iterable[str]) -> None:
        sql = f"UPDATE ingested SET kind = ?, path = '', facts = '{{}}' WHERE message {IN_LIST}"
        self.db.run(sql, FORGOTTEN, as_list(messages))

    def erase_naming(self, names: Callable[[str], bool]) -> None:
        self.unlink(link for link in self._links("kind = 'concerns'") if names(link.target))
        self._forget(each.message for each in self.taken() if names(f"{each.path} {each.facts}"))
