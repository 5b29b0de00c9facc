"""The L0 messages that make up tasks. A task is a conversation, and its steps need no table of their own."""

from __future__ import annotations

from typing import NamedTuple

from pyramid.store.space import Store

# The kinds of message: what was asked, what the agent did, what came back, and a model's line about that.
GOAL, CALL, OUTPUT, SUMMARY = "goal", "call", "output", "summary"


# A tuple, as thousands are made on every call for a long task.
class Part(NamedTuple):
    """A message without its text, which may be long. Its seal changes whenever its text does."""

    id: str
    seq: int
    kind: str
    external_id: str
    seal: str

    @property
    def step(self) -> str:
        """What the call, output and summary of one step share. External ids read `kind:step[:detail…]`."""
        return self.external_id.partition(":")[2].partition(":")[0]


def parts_of(store: Store, task: str) -> list[Part]:
    sql = """SELECT id, seq, kind, coalesce(external_id, ''), seal FROM messages
        WHERE conversation = ? AND kind IN (?, ?, ?, ?) ORDER BY seq"""
    return list(map(Part._make, store.messages_db.rows(sql, task, GOAL, CALL, OUTPUT, SUMMARY)))


def task_names(store: Store, after: int = 0) -> list[str]:
    """The tasks with a step past this message number, the one with the latest step first."""
    sql = "SELECT conversation FROM messages WHERE seq > ? AND kind = ? GROUP BY 1 ORDER BY max(seq) DESC"
    last = store.messages.last_seq()
    names = store.messages_db.column(sql, max(after, store.stepless), OUTPUT)
    if not names and after <= store.stepless:
        store.stepless = last
    return names


def orphaned_summaries(store: Store) -> list[str]:
    """Those whose output is gone. An output's external id goes on after its step, so it is found by range."""
    sql = """SELECT id FROM messages s WHERE kind = ?1 AND NOT EXISTS (SELECT 1 FROM messages o
        WHERE o.conversation = s.conversation AND o.external_id > replace(s.external_id, ?1, ?2) || ':'
        AND o.external_id < replace(s.external_id, ?1, ?2) || ';')"""
    return store.messages_db.column(sql, SUMMARY, OUTPUT)


def task_of(store: Store, id: str) -> str | None:
    found: str | None = store.messages_db.value(
        "SELECT conversation FROM messages WHERE id = ? AND (kind = ? OR role = 'tool' AND kind = 'said')",
        id,
        OUTPUT,
    )
    return found
