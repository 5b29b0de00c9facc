"""L0: messages, their seals, and the record of what was erased."""

from __future__ import annotations

import hashlib
import hmac
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache

from pyramid.records import Message, Metadata
from pyramid.store.database import IN_LIST, Database, Row, as_list
from pyramid.text.metadata import Where
from pyramid.text.names import make_id
from pyramid.text.times import micros, now

BLACKOUT = "█"
_PAGE = 500
_SEALED_MESSAGE = (
    "seq",
    "id",
    "conversation",
    "external_id",
    "role",
    "speaker",
    "kind",
    "at",
    "at_us",
    "recorded_us",
    "text",
)
_SEALED_ERASURE = ("message", "message_seq", "identity", "start", "end", "at_us")
_SEEN = """SELECT 1 FROM messages WHERE id = ?1
    UNION ALL SELECT 1 FROM messages WHERE conversation = ?2 AND external_id = ?3
    UNION ALL SELECT 1 FROM erasures WHERE message = ?1
    UNION ALL SELECT 1 FROM erasures WHERE identity = ?4"""


@dataclass(frozen=True)
class Cut:
    """Words to erase: a span of a message or, with no span, all of it. The empty span is its caller's labels."""

    message: str
    start: int | None = None
    end: int | None = None
    identity: str | None = None


def identity_of(conversation: str, external_id: str | None) -> str | None:
    if external_id is None:
        return None
    return hashlib.sha256(json.dumps([conversation, external_id]).encode()).hexdigest()[:32]


def black_out(text: str, cuts: Iterable[Cut]) -> str:
    """The length stays, so the spans that other atoms cite stay true."""
    parts, done = [], 0
    for start, end in sorted((cut.start or 0, len(text) if cut.end is None else cut.end) for cut in cuts):
        if end > (start := max(start, done)):
            parts += [text[done:start], BLACKOUT * len(text[start:end])]
            done = end
    return "".join(parts) + text[done:]


class Messages:
    def __init__(self, db: Database, key: bytes) -> None:
        self.db = db
        self._key = key

    def add(self, message: Message, recorded_us: int | None = None) -> tuple[Message | None, bool]:
        """The stored message and whether it is new; None if it was erased before. An empty id is assigned."""
        identity = identity_of(message.conversation, message.external_id)
        id = message.id or (make_id("m", identity) if identity else make_id("m"))
        with self.db.transaction():
            # Nearly every message is new, and one query, which is one trip to a server, shows that.
            if self.db.value(_SEEN, id, message.conversation, message.external_id, identity):
                sql = "SELECT * FROM messages WHERE id = ? OR (conversation = ? AND external_id = ?)"
                if known := self.db.row(sql, message.id, message.conversation, message.external_id):
                    return _message(known), False
                sql = "SELECT * FROM erasures WHERE message = ? OR identity = ?"
                cuts = [_cut(row) for row in self.db.rows(sql, message.id, identity)]
                if any(cut.start is None for cut in cuts):
                    return None, False
                # It may be here without its external id.
                if kept := next(iter(self.get({cut.message for cut in cuts}).values()), None):
                    return kept, False
                if cuts:
                    message = replace(message, text=black_out(message.text, cuts), metadata=None)
                if any(cut.end == 0 for cut in cuts):
                    id, message = cuts[0].message, replace(message, id=cuts[0].message, external_id=None)
                id = message.id or self._free_id(id)
            message = replace(message, id=id)
            row: dict[str, object] = {
                **vars(message),
                "seq": self.last_seq() + 1,
                "at": message.at.isoformat(),
                "at_us": micros(message.at),
                "recorded_us": recorded_us or micros(now()),
                "metadata": json.dumps(message.metadata, ensure_ascii=False) if message.metadata else None,
            }
            self.db.insert("messages", {**row, "seal": self._message_seal(row)})
        return message, True

    def _free_id(self, id: str) -> str:
        taken = "SELECT 1 FROM messages WHERE id = ?1 UNION ALL SELECT 1 FROM erasures WHERE message = ?1"
        while self.db.value(taken, id):
            id = make_id("m")
        return id

    def erased_id(self, message: Message) -> str:
        identity = identity_of(message.conversation, message.external_id)
        return str(self.db.value("SELECT message FROM erasures WHERE identity = ?", identity))

    def text_of(self, conversation: str, external_id: str) -> str | None:
        sql = "SELECT text FROM messages WHERE conversation = ? AND external_id = ?"
        text: str | None = self.db.value(sql, conversation, external_id)
        return text

    def with_text(self, conversation: str, text: str) -> list[Message]:
        sql = "SELECT * FROM messages WHERE conversation = ? AND text = ? ORDER BY seq"
        return [_message(row) for row in self.db.rows(sql, conversation, text)]

    def has_had(self, conversation: str, external_id: str) -> bool:
        """Whether such a message is stored, or was until it was erased."""
        sql = """SELECT 1 FROM messages WHERE conversation = ? AND external_id = ?
            UNION ALL SELECT 1 FROM erasures WHERE identity = ?"""
        return bool(self.db.value(sql, conversation, external_id, identity_of(conversation, external_id)))

    def erased(self, ids: Iterable[str]) -> set[str]:
        """Those that were erased whole."""
        sql = f"SELECT message FROM erasures WHERE start IS NULL AND message {IN_LIST}"
        return set(self.db.column(sql, as_list(ids)))

    def count_before(self, seq: int) -> int:
        return int(self.db.value("SELECT count(*) FROM messages WHERE seq < ?", seq))

    def last_seq(self) -> int:
        return self.db.last_number("messages")

    def last_recorded_us(self) -> int:
        return int(self.db.value("SELECT recorded_us FROM messages ORDER BY seq DESC LIMIT 1") or 0)

    def count(self, conversation: str | None = None) -> int:
        if conversation is None:
            return int(self.db.value("SELECT count(*) FROM messages"))
        return int(self.db.value("SELECT count(*) FROM messages WHERE conversation = ?", conversation))

    def get(self, ids: Iterable[str]) -> dict[str, Message]:
        rows = self.db.rows(f"SELECT * FROM messages WHERE id {IN_LIST}", as_list(ids))
        return {row["id"]: _message(row) for row in rows}

    def by_seq(self, seqs: Iterable[int]) -> dict[int, Message]:
        rows = self.db.rows(f"SELECT * FROM messages WHERE seq {IN_LIST}", as_list(seqs))
        return {row["seq"]: _message(row) for row in rows}

    def containing(self, letters: str, seqs: Iterable[int]) -> dict[int, str]:
        """The texts of those that have them, in whatever case the database can ignore."""
        sql = f"SELECT seq, text FROM messages WHERE seq {IN_LIST} AND instr(lower(text), lower(?)) > 0"
        return {row[0]: row[1] for row in self.db.rows(sql, as_list(seqs), letters)}

    def where(self, where: Where) -> list[int]:
        """The sequence numbers of those whose metadata passes. Most share theirs with many others."""
        allows = cache(lambda text: where.allows(json.loads(text)))
        rows = self.db.rows("SELECT seq, metadata FROM messages WHERE metadata IS NOT NULL")
        return [row[0] for row in rows if allows(row[1])]

    def recorded(self, seqs: Iterable[int]) -> dict[int, int]:
        """When each was stored, in microseconds."""
        rows = self.db.rows(f"SELECT seq, recorded_us FROM messages WHERE seq {IN_LIST}", as_list(seqs))
        return {row[0]: row[1] for row in rows}

    def seqs(self, ids: Iterable[str]) -> dict[str, int]:
        return {
            r[0]: r[1] for r in self.db.rows(f"SELECT id, seq FROM messages WHERE id {IN_LIST}", as_list(ids))
        }

    def after(self, seq: int, limit: int, last: int | None = None) -> dict[int, Message]:
        sql = "SELECT * FROM messages WHERE seq > ? AND seq <= ? ORDER BY seq LIMIT ?"
        return {row["seq"]: _message(row) for row in self.db.rows(sql, seq, last or 2**62, limit)}

    def every(self) -> Iterator[tuple[Message, int]]:
        """Each message with the time it was recorded, in order of arrival."""
        return ((_message(row), row["recorded_us"]) for row in self._every_row())

    def _every_row(self) -> Iterator[Row]:
        seq = 0
        while rows := self.db.rows("SELECT * FROM messages WHERE seq > ? ORDER BY seq LIMIT ?", seq, _PAGE):
            yield from rows
            seq = rows[-1]["seq"]

    def log(
        self, conversation: str | None, limit: int | None, offset: int, where: Where | None = None
    ) -> list[Message]:
        filters = {"conversation = ?": conversation, f"seq {IN_LIST}": where and as_list(self.where(where))}
        given = {sql: value for sql, value in filters.items() if value is not None}
        sql = f"SELECT * FROM messages WHERE {' AND '.join(given) or 'TRUE'} ORDER BY at_us, seq LIMIT ? OFFSET ?"
        rows = self.db.rows(sql, *given.values(), -1 if limit is None else limit, offset)
        return [_message(row) for row in rows]

    def matching(
        self,
        conversation: str | None = None,
        said_by: datetime | None = None,
        recorded_by: datetime | None = None,
        speakers: Sequence[str] | None = None,
    ) -> dict[int, str]:
        """The ids, by sequence number, of the messages that pass every filter given."""
        filters = {
            "conversation = ?": conversation,
            "at_us <= ?": said_by and micros(said_by),
            "recorded_us <= ?": recorded_by and micros(recorded_by),
            f"speaker {IN_LIST}": None if speakers is None else as_list(speakers),
        }
        given = {sql: value for sql, value in filters.items() if value is not None}
        rows = self.db.rows(
            f"SELECT seq, id FROM messages WHERE {' AND '.join(given) or 'TRUE'}", *given.values()
        )
        return {row[0]: row[1] for row in rows}

    def spoken(self, conversation: str | None, since: datetime | None, last: int) -> list[str]:
        """The ids of what people said in conversations, up to a sequence number, in order of arrival."""
        sql = """SELECT id FROM messages WHERE role = 'user' AND kind = 'said' AND seq <= ?
            AND conversation = coalesce(?, conversation) AND at_us >= coalesce(?, at_us) ORDER BY seq"""
        return self.db.column(sql, last, conversation, since and micros(since))

    def count_spoken(self, last: int, without: Iterable[int]) -> int:
        sql = f"SELECT count(*) FROM messages WHERE role = 'user' AND kind = 'said' AND seq <= ? AND seq NOT {IN_LIST}"
        return int(self.db.value(sql, last, as_list(without)))

    def conversations(self) -> list[str]:
        return self.db.column("SELECT DISTINCT conversation FROM messages")

    def speakers(self) -> list[str]:
        return self.db.column("SELECT DISTINCT speaker FROM messages")

    def before(self, id: str, count: int) -> list[Message]:
        """The turns that lead up to a message in its conversation, nearest first."""
        return self._beside(id, "<", "DESC", count)

    def following(self, id: str, count: int) -> list[Message]:
        return self._beside(id, ">", "ASC", count)

    def _beside(self, id: str, side: str, order: str, count: int) -> list[Message]:
        here = self.db.row("SELECT conversation, at_us, seq FROM messages WHERE id = ?", id)
        if here is None:
            return []
        # Two lookups, because a conversation whose messages share one time would make a single one a scan.
        sql = "SELECT * FROM messages WHERE conversation = ? AND "
        rows = self.db.rows(f"{sql} at_us = ? AND seq {side} ? ORDER BY seq {order} LIMIT ?", *here, count)
        rows += self.db.rows(
            f"{sql} at_us {side} ? ORDER BY at_us {order}, seq {order} LIMIT ?", *here[:2], count - len(rows)
        )
        return [_message(row) for row in rows]

    def erase(self, cuts: Iterable[Cut]) -> None:
        """Remove the words and record that they went, also for messages that this home never held."""
        by_message: dict[str, list[Cut]] = {}
        for cut in cuts:
            by_message.setdefault(cut.message, []).append(cut)
        with self.db.transaction():
            for id, each in by_message.items():
                self._erase(id, each)

    def _erase(self, id: str, cuts: Sequence[Cut]) -> None:
        row = self.db.row("SELECT * FROM messages WHERE id = ?", id)
        earlier = [_cut(each) for each in self.db.rows("SELECT * FROM erasures WHERE message = ?", id)]
        identities = (
            row and identity_of(row["conversation"], row["external_id"]),
            *(c.identity for c in (*earlier, *cuts)),
        )
        identity = next(filter(None, identities), None)
        recorded = {(cut.start, cut.end) for cut in earlier}
        spans = [span for span in dict.fromkeys((cut.start, cut.end) for cut in cuts) if span not in recorded]
        for start, end in spans:
            record: dict[str, object] = {
                **vars(Cut(id, start, end, identity)),
                "message_seq": row and row["seq"],
                "at_us": micros(now()),
            }
            self.db.insert("erasures", {**record, "seal": self._seal(record, _SEALED_ERASURE)})
        if row and spans:
            # A title sums up words that may now be gone.
            self.db.run("DELETE FROM titles WHERE conversation = ?", row["conversation"])
        if any(None in span for span in spans):
            self.db.run("DELETE FROM messages WHERE id = ?", id)
            self.db.run("DELETE FROM work WHERE message = ?", id)
        elif row and spans:
            left = {
                "text": black_out(row["text"], cuts),
                "external_id": None if (0, 0) in spans else row["external_id"],
                # It may tell what the words did.
                "metadata": None,
            }
            # Resealing a row that was already altered would hide the alteration.
            seal = (
                self._message_seal(dict(row) | left)
                if row["seal"] == self._message_seal(row)
                else row["seal"]
            )
            self.db.run(
                "UPDATE messages SET text = ?, external_id = ?, metadata = ?, seal = ? WHERE id = ?",
                *left.values(),
                seal,
                id,
            )

    def erasures(self, after: int = 0) -> dict[int, Cut]:
        return {
            row["seq"]: _cut(row)
            for row in self.db.rows("SELECT * FROM erasures WHERE seq > ? ORDER BY seq", after)
        }

    def erased_seqs(self, after: int) -> list[int]:
        sql = "SELECT DISTINCT message_seq FROM erasures WHERE seq > ? AND message_seq IS NOT NULL"
        return self.db.column(sql, after)

    def last_erasure(self) -> int:
        return int(self.db.value("SELECT max(seq) FROM erasures") or 0)

    def tampering(self, seen_seq: int) -> Iterator[str]:
        """Rows whose seal fails, and numbers up to `seen_seq` or the last one that nothing accounts for."""
        accounted = set()
        for row in self.db.rows("SELECT * FROM erasures"):
            if row["seal"] != self._seal(row, _SEALED_ERASURE):
                yield f"The erasure record of {row['message']} was altered outside the product."
            elif row["start"] is None:
                accounted.add(row["message_seq"])
        last = max(seen_seq, self.last_seq())
        for row in self._every_row():
            accounted.add(row["seq"])
            if row["seal"] != self._message_seal(row):
                yield f"Message {row['id']} was altered outside the product."
        for seq in range(1, last + 1):
            if seq not in accounted:
                yield f"Message number {seq} was removed outside the product."

    def _message_seal(self, row: Row) -> str:
        return self._seal(row, (*_SEALED_MESSAGE, "metadata") if row["metadata"] else _SEALED_MESSAGE)

    def _seal(self, row: Row, columns: Sequence[str]) -> str:
        content = json.dumps([row[column] for column in columns], default=repr).encode()
        return hmac.digest(self._key, content, "sha256")[:16].hex()


def _cut(row: Row) -> Cut:
    return Cut(row["message"], row["start"], row["end"], row["identity"])


def _message(row: Row) -> Message:
    at = datetime.fromisoformat(row["at"])
    return Message(
        row["id"],
        row["text"],
        row["role"],
        row["speaker"],
        row["conversation"],
        at,
        row["external_id"],
        row["kind"],
        Metadata(json.loads(row["metadata"])) if row["metadata"] else None,
    )
