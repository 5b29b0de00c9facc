"""L1: atoms, their citations and their history."""

from __future__ import annotations

import json
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime
from typing import Any

from pyramid.frozen import changed
from pyramid.store.database import IN_LIST, Database, Row, as_list
from pyramid.store.rows import ELSEWHERE, FILED, SET_ASIDE, Cause, Citation, Span, StoredAtom
from pyramid.text.names import make_id, slug
from pyramid.text.owners import project_name
from pyramid.text.times import from_micros, micros, now

_FIELDS = tuple(field.name for field in fields(StoredAtom))
_TIMES = ("first_said", "last_said", "valid_from", "recorded_at", "changed_at", "valid_until", "stated_until")
_UNFILED = "scenario IS NULL AND prose = 0 AND status != 'retracted'"
_SWITCHES = ("personal", "pinned")
_BLANK = object.__new__(StoredAtom)


@dataclass(frozen=True)
class AtomFilter:
    types: Sequence[str] | None = None
    subjects: Sequence[str] | None = None
    status: str | None = None
    as_of: datetime | None = None
    known_at: datetime | None = None
    changed_since: datetime | None = None
    seqs: Sequence[int] | None = None


class Atoms:
    def __init__(self, db: Database) -> None:
        self.db = db

    def free_id(self, *seed: object) -> str:
        id = make_id("a", *seed)
        while not self.is_free(id):
            id = make_id("a", id)
        return id

    def is_free(self, id: str) -> bool:
        return not self.db.value("SELECT 1 FROM atoms WHERE id = ?", id) and not self.erased([id])

    def save(self, atom: StoredAtom, action: str, cause: Cause, at: datetime | None = None) -> StoredAtom:
        """Store an atom together with the step of history that explains its new state."""
        atom = replace(atom, changed_at=at or now())
        atom = self.put(atom if atom.seq else replace(atom, recorded_at=atom.changed_at))
        change = {
            "atom": atom.id,
            "at_us": micros(atom.changed_at),
            "action": action,
            **vars(cause),
            "status": atom.status,
            "superseded_by": atom.superseded_by,
            "valid_until": atom.valid_until and atom.valid_until.isoformat(),
            "until_us": atom.valid_until and micros(atom.valid_until),
        }
        self.db.insert("changes", change)
        return atom

    def put(self, atom: StoredAtom) -> StoredAtom:
        row = {
            name: value.isoformat() if name in _TIMES and value else value
            for name, value in vars(atom).items()
        }
        row |= {
            "subject_key": slug(atom.subject),
            "owner_key": slug(atom.owner),
            "strength": atom.strength,
            "prose": atom.prose,
            "said_us": micros(atom.last_said),
            # A plan for next month holds from when it is told.
            "from_us": micros(min(atom.valid_from, atom.first_said)),
            "until_us": atom.valid_until and micros(atom.valid_until),
            "changed_us": micros(atom.changed_at),
        }
        return replace(atom, seq=self.db.insert("atoms", row, "REPLACE"))

    def file_under(self, ids: Iterable[str], scenario: str | None) -> None:
        self.db.run(f"UPDATE atoms SET scenario = ? WHERE id {IN_LIST}", scenario, as_list(ids))

    def remove(self, ids: Sequence[str], erased: bool = True) -> None:
        """An erased atom's id is kept, so that no copy brings it back."""
        listed = as_list(ids)
        for table, column in (
            ("atoms", "id"),
            ("sources", "atom"),
            ("changes", "atom"),
            ("atom_keys", "atom"),
            ("mentions", "atom"),
            ("named", "atom"),
            ("standings", "atom"),
            ("links", "atom"),
            ("links", "target"),
            ("conflicts", "older"),
            ("conflicts", "newer"),
            ("matters", "atom"),
            ("gists", "atom"),
            ("unjudged", "atom"),
            ("updates", "older"),
            ("updates", "newer"),
        ):
            self.db.run(f"DELETE FROM {table} WHERE {column} {IN_LIST}", listed)
        self.db.run(f"UPDATE changes SET superseded_by = NULL WHERE superseded_by {IN_LIST}", listed)
        self.db.run_many(
            "INSERT OR IGNORE INTO erased_atoms (id) VALUES (?)", ((id,) for id in ids if erased)
        )

    def referred_to(self, ids: Iterable[str]) -> set[str]:
        """Those that a record links to, that were shared, or that a ruling on an entity names."""
        places = (("links", "target"), ("shares", "original"), ("rulings", "atom"), ("standings", "atom"))
        listed = as_list(ids)
        return {
            id
            for table, column in places
            for id in self.db.column(f"SELECT {column} FROM {table} WHERE {column} {IN_LIST}", listed)
        }

    def erased(self, ids: Iterable[str]) -> set[str]:
        return set(self.db.column(f"SELECT id FROM erased_atoms WHERE id {IN_LIST}", as_list(ids)))

    def one(self, id: str) -> StoredAtom | None:
        return next(iter(self._where("id = ?", id)), None)

    def get(self, ids: Iterable[str | None]) -> dict[str, StoredAtom]:
        return {atom.id: atom for atom in self._where(f"id {IN_LIST}", as_list(ids))}

    def first_said(self, ids: Iterable[str | None]) -> dict[str | None, datetime]:
        rows = self.db.rows(f"SELECT id, first_said FROM atoms WHERE id {IN_LIST}", as_list(ids))
        return {row[0]: datetime.fromisoformat(row[1]) for row in rows}

    def select(self, wanted: AtomFilter) -> list[StoredAtom]:
        sql, values = _query("a.*, s.status AS s1, s.superseded_by AS s2, s.valid_until AS s3", wanted)
        rows = self.db.rows(f"{sql} ORDER BY a.from_us, a.seq", *values)
        return [_atom(row, status="s1", superseded_by="s2", valid_until="s3") for row in rows]

    def select_seqs(self, wanted: AtomFilter) -> list[int]:
        sql, values = _query("a.seq", wanted)
        return self.db.column(sql, *values)

    def strongest(self, owners: Sequence[str], type: str, limit: int) -> list[StoredAtom]:
        """A person's weightiest and latest atoms of a type: all that a persona could show."""
        where = "owner_key = ? AND status = 'current' AND personal = 1 AND type = ? ORDER BY"
        found = {
            atom.id: atom
            for owner in owners
            for order in ("strength", "said_us")
            for atom in self._where(f"{where} {order} DESC LIMIT ?", owner, type, limit)
        }
        return list(found.values())

    def latest_of(self, owner: str, type: str, limit: int) -> list[StoredAtom]:
        where = "owner_key = ? AND status = 'current' AND personal IN (0, 1) AND type = ? AND +prose = 0"
        return self._where(f"{where} ORDER BY said_us DESC LIMIT ?", owner, type, limit)

    def with_facets(self, owners: Sequence[str], facets: Iterable[str], limit: int) -> list[StoredAtom]:
        """A person's latest current atoms of each facet."""
        where = f"facet = ? AND owner_key {IN_LIST} AND +status = 'current' ORDER BY +said_us DESC LIMIT ?"
        return [atom for facet in facets for atom in self._where(where, facet, as_list(owners), limit)]

    def of_projects(self, facets: Iterable[str]) -> list[StoredAtom]:
        where = (
            f"facet {IN_LIST} AND owner_key > 'project-' AND owner_key < 'project.' AND +status = 'current'"
        )
        return [
            atom
            for atom in self._where(f"{where} ORDER BY +seq", as_list(facets))
            if project_name(atom.owner)
        ]

    def around(self, start: datetime, end: datetime) -> list[StoredAtom]:
        """The atoms that were first said, or last changed, in or after a period: all that can be news in it."""
        condition = "(said_us >= ?1 AND from_us <= ?2) OR (changed_us >= ?1 AND recorded_at < ?3)"
        return self._where(f"{condition} ORDER BY from_us, seq", micros(start), micros(end), end.isoformat())

    def pinned(self) -> list[StoredAtom]:
        return self._where("pinned = 1 AND +status = 'current' ORDER BY seq")

    def typed_in(self, document: str) -> list[StoredAtom]:
        return self._where("typed_in = ? AND status = 'current' ORDER BY seq", document)

    def in_scenario(self, document: str) -> list[StoredAtom]:
        return self._where("scenario = ? ORDER BY seq", document)

    def scenario_size(self, document: str) -> int:
        return int(self.db.value("SELECT count(*) FROM atoms WHERE scenario = ?", document))

    def last_said_by_scenario(self, owners: Sequence[str]) -> dict[str, datetime]:
        """For each scenario with a person's current items, earlier periods aside."""
        sql = f"""SELECT scenario, max(said_us) FROM atoms WHERE owner_key {IN_LIST} AND status = 'current'
            AND prose = 0 AND scenario IN (SELECT id FROM documents WHERE instr(key, '@') = 0) GROUP BY 1"""
        return {row[0]: from_micros(row[1]) for row in self.db.rows(sql, as_list(owners))}

    def periods_by_scenario(self) -> dict[str, tuple[datetime, datetime, int]]:
        """When each scenario's first and last words were said, and how many items it has."""
        sql = """SELECT scenario, min(said_us), max(said_us), count(*) FROM atoms
            WHERE scenario IS NOT NULL AND status != 'retracted' GROUP BY 1"""
        return {row[0]: (from_micros(row[1]), from_micros(row[2]), row[3]) for row in self.db.rows(sql)}

    def first_in(self, scenario: str) -> str:
        sql = "SELECT id FROM atoms WHERE scenario = ? AND +status = 'current' AND +prose = 0 ORDER BY seq LIMIT 1"
        return str(self.db.value(sql, scenario))

    def typed_about(self, owners: Sequence[str]) -> list[StoredAtom]:
        """A person's current items that were typed, or corrected by hand, in any file."""
        condition = f"origin = 'typed' AND owner_key {IN_LIST} AND +status = 'current' AND +personal = 1 AND prose = 0"
        return self._where(f"{condition} ORDER BY seq", as_list(owners))

    def unfiled(self) -> list[StoredAtom]:
        return self._where(f"{_UNFILED} ORDER BY +said_us, seq")

    def has_unfiled(self) -> bool:
        return bool(self.db.value(f"SELECT 1 FROM atoms WHERE {_UNFILED} LIMIT 1"))

    def stated_but_unfiled(self) -> list[StoredAtom]:
        """What was remembered or reported since the files were last written."""
        return self._where(f"{_UNFILED} AND +origin != 'extracted' AND +status = 'current' ORDER BY seq")

    def lately_stated(self, among: int) -> list[StoredAtom]:
        """Of the latest atoms, those that were remembered or reported."""
        found = self._where("1 = 1 ORDER BY seq DESC LIMIT ?", among)[::-1]
        return [
            a for a in found if a.origin in ("remembered", "reported") and a.is_current and not a.is_record
        ]

    def owned_by(self, owners: Sequence[str]) -> list[StoredAtom]:
        return self._where(f"owner_key {IN_LIST} ORDER BY said_us, seq", as_list(owners))

    def replaced_by(self, ids: Iterable[str]) -> list[StoredAtom]:
        return self._where(f"superseded_by {IN_LIST}", as_list(ids))

    def last_successors(self, ids: Iterable[str | None]) -> dict[str | None, str]:
        """For each atom, the one at the end of its line of successors: itself, if it has none."""
        sql = f"""WITH RECURSIVE line(id, following) AS (SELECT id, superseded_by FROM atoms WHERE id {IN_LIST}
            UNION SELECT a.id, a.superseded_by FROM line CROSS JOIN atoms a ON a.id = line.following)
            SELECT id, following FROM line"""
        following = {row[0]: row[1] for row in self.db.rows(sql, as_list(ids))}
        ends: dict[str | None, str] = {}
        for id in following:
            passed: dict[str | None, None] = {}
            while id not in ends and id not in passed and following[id] in following:
                passed[id], id = None, following[id]
            ends |= dict.fromkeys([*passed, id], ends.get(id, id))
        return ends

    def counts(self) -> dict[str, int]:
        return {row[0]: row[1] for row in self.db.rows("SELECT status, count(*) FROM atoms GROUP BY 1")}

    def _where(self, condition: str, *values: object) -> list[StoredAtom]:
        return [_atom(row) for row in self.db.rows(f"SELECT * FROM atoms WHERE {condition}", *values)]

    def set_keys(self, atom: StoredAtom, keys: Iterable[str]) -> None:
        self.db.run("DELETE FROM atom_keys WHERE atom = ?", atom.id)
        rows = [(key, micros(atom.last_said), atom.id) for key in keys]
        self.db.run_many("INSERT INTO atom_keys (key, said_us, atom) VALUES (?, ?, ?)", rows)

    def sharing_keys(self, keys: Iterable[str], said: datetime, limit: int) -> list[StoredAtom]:
        """For each key, the atoms said nearest before and after a time, so the cost stays flat."""
        ids: set[str] = set()
        for key in keys:
            for side in ("<= ? ORDER BY said_us DESC, rowid DESC", "> ? ORDER BY said_us"):
                sql = f"SELECT atom FROM atom_keys WHERE key = ? AND said_us {side} LIMIT ?"
                ids.update(self.db.column(sql, key, micros(said), limit))
        return list(self.get(ids).values())

    def cite(self, citation: Citation) -> None:
        row = {**vars(citation), "said": citation.said.isoformat(), "recorded_us": micros(now())}
        row["needs"] = None if citation.needs is None else json.dumps(citation.needs)
        self.db.insert("sources", row, "INSERT OR IGNORE")

    def uncite(self, citation: Citation) -> None:
        sql = "DELETE FROM sources WHERE atom = ? AND message = ? AND start = ?"
        self.db.run(sql, citation.atom, citation.message, citation.start)

    def citations(self, atoms: Iterable[str], known_at: datetime | None = None) -> dict[str, list[Citation]]:
        """By atom, in the order they were said."""
        found: dict[str, list[Citation]] = {id: [] for id in atoms}
        for citation in self._citations("atom", found):
            found[citation.atom].append(citation)
        if known_at is not None:
            sql = f"SELECT atom, message FROM sources WHERE atom {IN_LIST} AND recorded_us <= ?"
            known = {tuple(row) for row in self.db.rows(sql, as_list(found), micros(known_at))}
            found = {
                id: [c for c in each if (id, c.message) in known] or each[:1] for id, each in found.items()
            }
        return found

    def citing(self, messages: Iterable[str]) -> list[Citation]:
        return self._citations("message", messages)

    def prompted_by(self, messages: Iterable[str]) -> list[Citation]:
        return self._citations("prompted_by", messages)

    def needing(self, messages: Container[str]) -> list[Citation]:
        """It reads all that an LLM has worded, so it is for erasure alone."""
        worded = self._cited("needs IS NOT NULL")
        return [each for each in worded if any(span.message in messages for span in each.needs or ())]

    def _citations(self, column: str, ids: Iterable[str]) -> list[Citation]:
        return self._cited(f"{column} {IN_LIST}", as_list(ids))

    def _cited(self, condition: str, *values: object) -> list[Citation]:
        rows = self.db.rows(f"SELECT * FROM sources WHERE {condition} ORDER BY rowid", *values)
        citations = [
            Citation(
                row["atom"],
                row["message"],
                row["start"],
                row["end"],
                row["wording"],
                row["origin"],
                said=datetime.fromisoformat(row["said"]),
                prompted_by=row["prompted_by"],
                needs=tuple(map(Span._make, json.loads(row["needs"]))) if row["needs"] else None,
            )
            for row in rows
        ]
        return sorted(citations, key=lambda citation: citation.said)

    def orphaned(self) -> list[str]:
        return self.db.column("SELECT DISTINCT atom FROM sources WHERE atom NOT IN (SELECT id FROM atoms)")

    def mentions(self, id: str) -> int:
        return int(self.db.value("SELECT count(DISTINCT message) FROM sources WHERE atom = ?", id))

    def retracted_at(self, id: str) -> datetime | None:
        sql = "SELECT max(at_us) FROM changes WHERE atom = ? AND action IN ('retracted', ?)"
        found = self.db.value(sql, id, SET_ASIDE)
        return from_micros(found) if found else None

    def retracted_by(self, id: str) -> str | None:
        sql = "SELECT by FROM changes WHERE atom = ? AND action = 'retracted' ORDER BY seq DESC"
        by: str | None = self.db.value(sql, id)
        return by

    def reworded_since(self, ids: Iterable[str], moment: datetime) -> set[str]:
        """Those that are new, in other words, or back."""
        sql = f"""SELECT atom FROM changes WHERE atom {IN_LIST} AND at_us > ?
            AND action NOT IN ('{FILED}', 'moved', 'repeated', 'pinned')"""
        return set(self.db.column(sql, as_list(ids), micros(moment)))

    def filed_by_llm(self, ids: Iterable[str]) -> set[str]:
        sql = f"SELECT atom FROM changes WHERE atom {IN_LIST} AND action = ?"
        return set(self.db.column(sql, as_list(ids), FILED))

    def came_from_elsewhere(self, id: str) -> bool:
        return bool(self.db.value("SELECT by FROM changes WHERE atom = ? ORDER BY seq", id) == ELSEWHERE)

    def rewordings(self, ids: Iterable[str]) -> set[str]:
        """All that a person's corrections tie to these atoms, in either direction and even if they were undone."""
        sql = f"""SELECT atom, superseded_by FROM changes WHERE action = 'corrected'
            AND (atom {IN_LIST} OR superseded_by {IN_LIST})"""
        given = set(ids)
        found, new = set(given), set(given)
        while new:
            new = {id for row in self.db.rows(sql, *[as_list(new)] * 2) for id in row if id} - found
            found |= new
        return found - given

    def history(self, id: str) -> list[Row]:
        return self.db.rows("SELECT * FROM changes WHERE atom = ? ORDER BY seq", id)

    def last_change(self) -> int:
        return self.db.last_number("changes")

    def changes_after(self, seq: int, limit: int = -1) -> list[Row]:
        """Each row has `seq`, `atom`, `action` and `document`."""
        return self.db.rows(
            "SELECT seq, atom, action, document FROM changes WHERE seq > ? ORDER BY seq LIMIT ?", seq, limit
        )


def _query(columns: str, wanted: AtomFilter) -> tuple[str, list[object]]:
    # `s` is the atom's state: today's, or the one its history shows at `known_at`.
    values: list[object] = []
    if wanted.known_at is None:
        tables, columns, s = "atoms a", columns.replace("s.", "a."), "a"
    else:
        last_known = "SELECT max(seq) FROM changes WHERE atom = a.id AND at_us <= ?"
        tables = f"atoms a JOIN changes s ON s.seq = ({last_known})"
        values.append(micros(wanted.known_at))
        s = "s"
    conditions = ["TRUE"]
    for column, allowed in (("type", wanted.types), ("subject_key", wanted.subjects), ("seq", wanted.seqs)):
        if allowed is not None:
            conditions.append(f"a.{column} {IN_LIST}")
            values.append(as_list(allowed))
    if wanted.as_of is not None:
        conditions.append(f"a.from_us <= ? AND ({s}.until_us IS NULL OR {s}.until_us > ?)")
        values += [micros(wanted.as_of)] * 2
    if wanted.as_of is not None and wanted.status == "current":
        # What held then may have been superseded since; what was retracted never held.
        conditions.append(f"{s}.status != 'retracted'")
    elif wanted.status is not None:
        conditions.append(f"{s}.status = ?")
        values.append(wanted.status)
    if wanted.changed_since is not None:
        conditions.append("a.changed_us >= ?")
        values.append(micros(wanted.changed_since))
    return f"SELECT {columns} FROM {tables} WHERE {' AND '.join(conditions)}", values


def _atom(row: Row, **instead: str) -> StoredAtom:
    """`instead` names other columns to read some fields from."""
    # SQLite's rows find a column by comparing its name with each of the others'.
    columns = dict(zip(row.keys(), row, strict=False))
    columns |= {field: columns[name] for field, name in instead.items()}
    values: dict[str, Any] = {name: columns[name] for name in _FIELDS}
    for name in _TIMES:
        values[name] = values[name] and datetime.fromisoformat(values[name])
    for name in _SWITCHES:
        values[name] = bool(values[name])
    return changed(_BLANK, **values)
