"""Which spaces have work waiting. A trigger marks a space in the same commit as the row that calls for it."""

from __future__ import annotations

from dataclasses import dataclass

from pyramid.store.database import IN_LIST, Database, as_list
from pyramid.store.postgres.database import PostgresDatabase

LOCAL_WORK = ("messages", "erasures", "changes")
LLM_WORK = ("llm_jobs",)
# More than there are workers, so that each finds one that no other has taken.
_CANDIDATES = 64


@dataclass(frozen=True)
class Waiting:
    db: PostgresDatabase
    kinds: tuple[str, ...]

    def spaces(self, for_seconds: float) -> list[str]:
        """Those that have been due for that long, the longest first."""
        sql = f"""SELECT s.name FROM pyramid_data.counters c JOIN pyramid_data.space_numbers s ON s.id = c.space
            WHERE c.due <= now() - make_interval(secs => ?) AND c.name {IN_LIST} ORDER BY c.due LIMIT ?"""
        return list(dict.fromkeys(self.db.column(sql, for_seconds, as_list(self.kinds), _CANDIDATES)))

    def marks(self) -> dict[str, int]:
        sql = f"SELECT name, last FROM pyramid_data.counters WHERE space = ? AND name {IN_LIST} AND due IS NOT NULL"
        return {row[0]: row[1] for row in self.db.rows(sql, self.db.space, as_list(self.kinds))}

    def done(self, marks: dict[str, int]) -> None:
        """What has been added since the marks were read stays due, behind the other spaces."""
        sql = """UPDATE pyramid_data.counters SET due = CASE WHEN last != ?1 THEN now() END,
            since = CASE WHEN last != ?1 THEN now() END WHERE space = ?2 AND name = ?3"""
        for name, last in marks.items():
            self.db.run(sql, last, self.db.space, name)

    def postpone(self, seconds: float) -> None:
        sql = f"""UPDATE pyramid_data.counters SET due = now() + make_interval(secs => ?)
            WHERE space = ? AND name {IN_LIST} AND due IS NOT NULL"""
        self.db.run(sql, seconds, self.db.space, as_list(self.kinds))

    def call(self) -> None:
        self.db.run("SELECT number(?, ?, 0, now())", self.db.space, self.kinds[0])


def backlog(db: Database) -> tuple[int, float, int]:
    """How many spaces wait for local work, for how many seconds the first has, and how many jobs have failed."""
    sql = f"""SELECT count(DISTINCT space), coalesce(extract(epoch FROM now() - min(since)), 0),
        (SELECT count(*) FROM pyramid_data.jobs WHERE failed = 1)
        + (SELECT count(*) FROM pyramid_data.llm_jobs WHERE state = 'failed')
        FROM pyramid_data.counters WHERE due IS NOT NULL AND name {IN_LIST}"""
    spaces, seconds, failed = db.rows(sql, as_list(LOCAL_WORK))[0]
    return spaces, max(float(seconds), 0.0), failed
