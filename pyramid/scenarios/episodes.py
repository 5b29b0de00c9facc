"""Which piece of work a project's atom belongs to: that of its ticket, of its branch, or of its conversation."""

from __future__ import annotations

import re

from pyramid.scenarios.general_pages import INSTRUCTIONS
from pyramid.store.conversations import Conversations
from pyramid.store.rows import COMMAND, StoredAtom
from pyramid.store.space import Store
from pyramid.text.prose import sentences
from pyramid.text.words import content_words

_TRUNKS = ("", "HEAD", "main", "master", "trunk", "develop", "dev")
_TICKET_IN_A_BRANCH = re.compile(r"(?i)(?<![^/])[a-z]{2,6}-\d+\b")
_TICKET = re.compile(r"\b(?!UTF|SHA|ISO|RFC|GPT)[A-Z]{2,6}-\d+\b")
_TITLE_WORDS = 8
_OPENING_MESSAGES = 5


def page_in_project(atom: StoredAtom) -> str:
    return INSTRUCTIONS if atom.type == "instruction" else "notes"


def work_of(store: Store, atom: StoredAtom) -> str | None:
    """Its title. None for what holds whatever the work is."""
    cited = store.atoms.citations([atom.id])[atom.id][:1]
    work = next(iter(store.work.of(each.message for each in cited).values()), None)
    if work is None or atom.type == "instruction" or atom.facet == COMMAND:
        return None
    if work.branch not in _TRUNKS:
        ticket = _TICKET_IN_A_BRANCH.search(work.branch)
        return ticket[0].upper() if ticket else work.branch
    conversation = store.messages.get([cited[0].message])[cited[0].message].conversation
    prompts = Conversations(store.messages_db).said(conversation, "user", _OPENING_MESSAGES).values()
    opening = next(
        (each for text in prompts for _, each in sentences(text) if len(content_words(each)) > 2), ""
    )
    ticket = _TICKET.search(opening)
    return ticket[0] if ticket else " ".join(opening.split()[:_TITLE_WORDS]) or str(atom.first_said.date())
