"""Messages in, statements out: propose by rules, then resolve dates."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pyramid.distill.extraction.candidates import LIKELY, Form
from pyramid.distill.extraction.cues import IDENTITY, atom_type, cued_label
from pyramid.distill.extraction.languages import resolve_dates
from pyramid.distill.extraction.proposals import propose
from pyramid.records import Message, Statement

if TYPE_CHECKING:
    from pyramid.models.embedder import Embedder


class Extractor:
    def __init__(self, embedder: Embedder | None) -> None:
        self.name = "rules-1"

    def extract(self, turns: Sequence[tuple[Message, Message | None]]) -> list[Statement]:
        found = []
        for message, previous in turns:
            for each in propose(message, previous):
                label = "instruction" if each.form is Form.ORDER else cued_label(each.said)
                if each.lean < LIKELY and (label is None or each.lean < 0):
                    continue
                dated = resolve_dates(each.text, message.at)
                weight = 0.9 if label in (IDENTITY, "instruction") else 0.5
                found.append(
                    Statement(
                        message,
                        each.start,
                        each.end,
                        dated.text,
                        atom_type(label or "fact"),
                        each.subject,
                        each.personal,
                        weight,
                        dated.valid_from,
                        dated.valid_until,
                        each.prompted_by,
                    )
                )
        return found
