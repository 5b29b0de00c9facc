"""What an LLM proposed beside atoms: the lines and summaries in use, and all that is held back."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from pyramid.records import Proposal
from pyramid.store.database import IN_LIST, Database, Row, as_list
from pyramid.text.times import from_micros, micros

_READ_ANY = f"EXISTS (SELECT 1 FROM json_each(read) each WHERE each.value {IN_LIST})"


@dataclass(frozen=True)
class Synthesis:
    """A model's words about several atoms of one page, or about messages of one conversation."""

    id: str
    document: str
    # "summary" or "inference"; "conversation", whose `atoms` are messages; or, until format 8, "title".
    kind: str
    # Empty once erased. The row stays, so that what a person deleted is still known by its atoms.
    text: str
    atoms: tuple[str, ...]
    # All that may have lent it words.
    read: tuple[str, ...]
    made_by: str
    # For a title: the one that the page was given without a model.
    plain_title: str = ""
    retired: bool = False


class Place(NamedTuple):
    """A line that a model has chosen: one atom, or the id of its words about several."""

    slot: str
    atoms: tuple[str, ...]
    synthesis: str = ""


@dataclass(frozen=True)
class Composition:
    """A model's plan of a page. It holds no words."""

    document: str
    lines: tuple[Place, ...]
    # All that it chose from.
    atoms: tuple[str, ...]
    made_by: str
    at: datetime


class Proposals:
    def __init__(self, db: Database) -> None:
        self.db = db

    def hold_back(self, proposal: Proposal, read: Iterable[str], claim: object = None) -> None:
        """With a `claim`, only until its second look."""
        row = {**vars(proposal), "cites": as_list(proposal.cites), "read": as_list(read)}
        row |= {
            "at_us": micros(row.pop("at")),
            "claim": None if claim is None else json.dumps(claim, ensure_ascii=False),
        }
        self.db.insert("held_back", row, "REPLACE")

    def claims(self, ids: Iterable[str]) -> dict[str, Any]:
        sql = f"SELECT id, claim FROM held_back WHERE id {IN_LIST} AND claim IS NOT NULL ORDER BY rowid"
        return {row[0]: json.loads(row[1]) for row in self.db.rows(sql, as_list(ids))}

    def refuse(self, id: str, reason: str) -> None:
        self.db.run("UPDATE held_back SET claim = NULL, reason = ? WHERE id = ?", reason, id)

    def drop(self, id: str) -> None:
        self.db.run("DELETE FROM held_back WHERE id = ?", id)

    def held_back(self, limit: int | None, offset: int) -> list[Proposal]:
        sql = "SELECT * FROM held_back WHERE claim IS NULL ORDER BY rowid DESC LIMIT ? OFFSET ?"
        return [
            Proposal(
                row["id"],
                row["kind"],
                row["text"],
                row["reason"],
                row["quote"],
                tuple(json.loads(row["cites"])),
                row["made_by"],
                from_micros(row["at_us"]).astimezone(),
            )
            for row in self.db.rows(sql, -1 if limit is None else limit, offset)
        ]

    def count_held_back(self) -> int:
        return int(self.db.value("SELECT count(*) FROM held_back WHERE claim IS NULL"))

    def put(self, synthesis: Synthesis) -> None:
        lists = {"atoms": as_list(synthesis.atoms), "read": as_list(synthesis.read)}
        self.db.insert("syntheses", {**vars(synthesis), **lists}, "REPLACE")

    def of_document(self, document: str) -> list[Synthesis]:
        return self._syntheses("document = ?", document)

    def compose(self, plan: Composition) -> None:
        row = {
            **vars(plan),
            "lines": json.dumps(plan.lines),
            "atoms": as_list(plan.atoms),
            "at_us": micros(plan.at),
        }
        del row["at"]
        self.db.insert("compositions", row, "REPLACE")

    def composition(self, document: str) -> Composition | None:
        if (row := self.db.row("SELECT * FROM compositions WHERE document = ?", document)) is None:
            return None
        lines = tuple(Place(slot, tuple(atoms), id) for slot, atoms, id in json.loads(row["lines"]))
        return Composition(
            document, lines, tuple(json.loads(row["atoms"])), row["made_by"], from_micros(row["at_us"])
        )

    def retire_titles(self, document: str) -> None:
        self.db.run("UPDATE syntheses SET retired = 1 WHERE document = ? AND kind = 'title'", document)

    def texts_in_use(self) -> set[str]:
        return set(self.db.column("SELECT text FROM syntheses WHERE retired = 0"))

    def erase(self, ids: Iterable[str]) -> list[Synthesis]:
        """Drop the words of all that was proposed with one of these messages or atoms in view."""
        listed = as_list(ids)
        self.db.run(f"DELETE FROM held_back WHERE {_READ_ANY}", listed)
        erased = self._syntheses(f"text != '' AND {_READ_ANY}", listed)
        self.db.run(
            f"UPDATE syntheses SET text = '', plain_title = '', retired = 1 WHERE {_READ_ANY}", listed
        )
        return erased

    def _syntheses(self, condition: str, *values: object) -> list[Synthesis]:
        sql = f"SELECT * FROM syntheses WHERE {condition} ORDER BY rowid"
        return [_synthesis(row) for row in self.db.rows(sql, *values)]


def _synthesis(row: Row) -> Synthesis:
    values: dict[str, Any] = {**dict(row), "retired": bool(row["retired"])}
    values |= {name: tuple(json.loads(row[name])) for name in ("atoms", "read")}
    return Synthesis(**values)
