"""Giving a chat request its memory. What a provider has seen once, it sees again unchanged.

So the persona stays as the chat began with it, each earlier prompt gets back what it got, and news goes at the end.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pyramid.chats.histories import Turn
from pyramid.chats.recollection import Recollection, items, unseen
from pyramid.messages.importers.identity import digest
from pyramid.settings import Settings
from pyramid.store.additions import Additions
from pyramid.store.space import Store
from pyramid.text.chat_protocols import Json, Protocol
from pyramid.text.names import ATOM_ID
from pyramid.text.screens import prompt_block, startup_block

_LAPSED = "- No longer holds, so disregard it:"


@dataclass(frozen=True)
class Added:
    body: Json
    persona: str
    # What was added for the first time, and the last erasure before it was read.
    new: dict[str, str]
    erasure: int

    def to_keep(self, reply: Sequence[Turn]) -> dict[str, str]:
        """Also under the reply, which tells apart two chats that open alike."""
        return self.new | {
            digest(key, turn.words): text for key, text in self.new.items() for turn in reply[:1]
        }


def with_memory(
    store: Store,
    recollection: Recollection,
    settings: Settings,
    protocol: Protocol,
    body: Json,
    turns: Sequence[Turn],
    named: str | None,
) -> Added:
    erasure, keys = store.messages.last_erasure(), _keys(turns, named)
    kept = Additions(store.messages_db).get(key for each in keys.values() for key in each)
    found = {place: next((kept[key] for key in each if key in kept), None) for place, each in keys.items()}
    current, new = startup_block(recollection.persona(settings.startup_budget)), {}
    persona = found.pop(None)
    if persona is None or not any(turn.by_model for turn in turns):
        persona = new[keys[None][-1]] = current
    if prompt := next((t for t in reversed(turns) if t.role == "user" and t.place == turns[-1].place), None):
        found.pop(prompt.place)
        given = "\n".join(filter(None, [persona, *found.values()]))
        lines = [*_lapsed(store, given), *(line for line in items(current) if line not in given)]
        if settings.prompt_budget:
            in_view = {
                *re.findall(r"\[([^\[\]\n]+)\]", "\n".join([given, *lines])),
                *(turn.text for turn in turns),
            }
            lines += recollection.lines(
                unseen(recollection.relevant(prompt.text), in_view), settings.prompt_budget
            )
        found[prompt.place] = new[keys[prompt.place][-1]] = prompt_block("\n".join(lines))
    body = protocol.with_recall(
        body, {place: text for place, text in found.items() if text and place is not None}
    )
    return Added(protocol.with_persona(body, persona) if persona else body, persona, new, erasure)


def keep(store: Store, texts: Mapping[str, str], erasure: int) -> None:
    """Not if something was erased since they were read."""
    with store.messages_db.transaction():
        if texts and not store.erased_since(erasure):
            Additions(store.messages_db).put(texts)


def _keys(turns: Sequence[Turn], named: str | None) -> dict[int | None, list[str]]:
    """For each prompt's place, and under None for the persona: its key with the reply, if there is one, and without."""
    keys: dict[int | None, list[str]] = {}
    chain, waiting = named or "", list[int | None]()
    for turn in turns:
        if turn.by_model:
            for place in waiting:
                keys[place].insert(0, digest(keys[place][0], turn.words))
            waiting = []
        chain = digest(chain, turn.words)
        if not keys:
            keys[None], waiting = [digest("persona", chain)], [None]
        if turn.role == "user":
            keys[turn.place] = [chain]
            waiting = list({*waiting, turn.place})
    return keys


def _lapsed(store: Store, given: str) -> list[str]:
    told = [line for line in items(given) if line.startswith(_LAPSED) or "(no longer holds)" in line]
    atoms = store.atoms.get({*re.findall(ATOM_ID, given)} - {*re.findall(ATOM_ID, " ".join(told))})
    return [f"{_LAPSED} [{id}]" for id, atom in sorted(atoms.items()) if not atom.is_current]
