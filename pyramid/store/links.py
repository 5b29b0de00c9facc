"""Between atoms and their messages by sequence number, without reading either's text."""

from __future__ import annotations

from collections.abc import Iterable

from pyramid.store.database import IN_LIST, as_list
from pyramid.store.space import Store


def cited_messages(store: Store, atoms: Iterable[int]) -> dict[int, list[int]]:
    """For each atom that has sources, its messages in order of arrival."""
    sql = f"SELECT a.seq, s.message FROM atoms a JOIN sources s ON s.atom = a.id WHERE a.seq {IN_LIST}"
    pairs = store.memory_db.rows(sql, as_list(atoms))
    seqs = store.messages.seqs({message for _, message in pairs})
    found: dict[int, set[int]] = {}
    for atom, message in pairs:
        if message in seqs:
            found.setdefault(atom, set()).add(seqs[message])
    return {atom: sorted(messages) for atom, messages in found.items()}


def citing_atoms(store: Store, messages: Iterable[str]) -> list[int]:
    sql = f"SELECT DISTINCT a.seq FROM sources s JOIN atoms a ON a.id = s.atom WHERE s.message {IN_LIST}"
    return store.memory_db.column(sql, as_list(messages))


def atoms_by_message(store: Store, messages: Iterable[int]) -> dict[int, list[int]]:
    """For each message that has atoms, their numbers."""
    rows = store.messages_db.rows(f"SELECT id, seq FROM messages WHERE seq {IN_LIST}", as_list(messages))
    seqs = {row[0]: row[1] for row in rows}
    sql = f"""SELECT DISTINCT s.message, a.seq FROM sources s JOIN atoms a ON a.id = s.atom
        WHERE s.message {IN_LIST} ORDER BY a.seq"""
    found: dict[int, list[int]] = {}
    for message, atom in store.memory_db.rows(sql, as_list(seqs)):
        found.setdefault(seqs[message], []).append(atom)
    return found
