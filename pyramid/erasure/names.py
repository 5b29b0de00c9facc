"""Blacking out a forgotten person's name where no atom accounts for it: comments, aliases, notes and titles."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from pyramid.store.conversations import Conversations
from pyramid.store.messages import Cut, black_out
from pyramid.store.rows import Stale
from pyramid.store.space import Store
from pyramid.text.person_name import PersonName


def black_out_names(store: Store, names: Sequence[str]) -> None:
    """The caller holds the write lock and a transaction."""
    patterns = [PersonName(name) for name in names]

    def hidden(text: str) -> str:
        return black_out(text, (Cut("", *span) for each in patterns for span in each.spans(text)))

    if patterns:
        store.knowledge.erase_naming(lambda text: hidden(text) != text)
        store.work.drop_branches(lambda branch: hidden(spaced := re.sub("[-_/]", " ", branch)) != spaced)
        conversations = Conversations(store.messages_db)
        conversations.drop_titles(
            id for id, title in conversations.titles().items() if hidden(title) != title
        )
    for conflict in store.conflicts.every() if patterns else ():
        if conflict.note and hidden(conflict.note) != conflict.note:
            store.conflicts.resolve(conflict.id, conflict.resolution, hidden(conflict.note))
    for document in store.documents.every() if patterns else ():
        for version in store.documents.versions(document.id):
            if (text := hidden(version.text)) == version.text:
                continue
            lines = tuple(
                replace(
                    line, written=hidden(line.written), text=hidden(line.text), section=hidden(line.section)
                )
                for line in version.lines
            )
            store.documents.put_version(scrubbed := replace(version, text=text, lines=lines))
            if version.number == document.version:
                aliases = tuple(alias for alias in document.aliases if hidden(alias) == alias)
                cleaned = replace(document, title=hidden(document.title), aliases=aliases, stale=Stale.NOW)
                store.documents.adopt(cleaned, scrubbed)
