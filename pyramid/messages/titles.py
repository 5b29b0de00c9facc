"""Taking in the titles that come with an import or an export."""

from __future__ import annotations

from pyramid.messages.incoming import masked
from pyramid.records import Message
from pyramid.store.conversations import Conversations
from pyramid.store.messages import BLACKOUT
from pyramid.store.space import Store
from pyramid.text.unicode import well_formed

_LONGEST = 200


class Titles:
    """A title may hold words that were erased here, so a conversation with an erased message gets none."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._given: dict[str, str] = {}
        self._erased: set[str] = set()

    def offer(self, conversation: str, title: str) -> None:
        words = masked(well_formed(title[: 10 * _LONGEST]).replace("\0", " "), self._store.settings).split()
        self._given[conversation] = " ".join(words)[:_LONGEST]

    def note(self, offered: Message, stored: Message | None) -> None:
        if stored is None or (BLACKOUT in stored.text and stored.text != offered.text):
            self._erased.add(offered.conversation)

    def keep(self) -> None:
        kept = {id: title for id, title in self._given.items() if title and id not in self._erased}
        Conversations(self._store.messages_db).entitle(kept)
