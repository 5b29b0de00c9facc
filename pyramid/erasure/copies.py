"""Carrying an erasure to the copies that were shared into other spaces."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing

from pyramid.store.directory import list_spaces
from pyramid.store.messages import Cut
from pyramid.store.shares import Shares, Tie
from pyramid.store.space import Store
from pyramid.text.person_name import PersonName

SHARED = "shared"


def conversation_from(store: Store) -> str:
    return f"shared from {store.layout.space}"


def copies_of(store: Store, originals: Iterable[str], names: Sequence[str] = ()) -> dict[str, list[str]]:
    """By space, the messages that hold words of these originals or one of the names, and are still there."""
    shares, patterns = Shares(store.memory_db), [PersonName(name) for name in names]
    ties = shares.of(originals)
    found = {}
    for target, other in _targets(store, shares.every() if names else ties):
        erased = {tie.copy for tie in ties if tie.target == target}
        # Only from this space's own conversation there: an imported export could name any message.
        copies = other.messages.get(other.messages.matching(conversation_from(store)).values()).values()
        found[target] = [
            copy.id
            for copy in copies
            if copy.kind == SHARED and (copy.id in erased or any(each.search(copy.text) for each in patterns))
        ]
    return {target: ids for target, ids in found.items() if ids}


def erase_copies(store: Store, copies: dict[str, list[str]]) -> None:
    """Only in L0, which needs no lock there. Whoever next opens that space carries it through the layers."""
    for target, ids in copies.items():
        with closing(store.sibling(target)) as other:
            other.messages.erase(Cut(id) for id in ids)
            other.messages_db.flush()


def documents_copied_as(store: Store, messages: set[str]) -> list[str]:
    """A shared page goes whole: its title and description may hold the words too."""
    return [each.id for each in store.documents.every() if each.key.partition(f":~{SHARED} ")[2] in messages]


def shared_into(store: Store) -> list[str]:
    return _existing(store, Shares(store.memory_db).every())


def names_of(store: Store, folders: Collection[str]) -> tuple[str, ...]:
    spaces = list_spaces(store.backend, store.home_db) if folders else ()
    return tuple(each.name for each in spaces if each.folder in folders)


def _existing(store: Store, ties: Iterable[Tie]) -> list[str]:
    targets = {tie.target for tie in ties} - {store.layout.space}
    return sorted(targets.intersection(store.backend.spaces())) if targets else []


def _targets(store: Store, ties: Iterable[Tie]) -> Iterator[tuple[str, Store]]:
    for target in _existing(store, ties):
        with closing(store.sibling(target)) as other:
            yield target, other
