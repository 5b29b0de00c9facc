"""Between atoms and their messages by sequence number, without loading either."""

from __future__ import annotations

from collections.abc import Iterable

from pyramid.store.database import IN_LIST, as_list
from pyramid.store.rows import SET_ASIDE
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


def atoms_by_message(store: Store, messages: Iterable[int]) -> dict[int, dict[int, float]]:
    """For each message that has atoms: their numbers, and the share of its text that each one quotes."""
    sql = f"SELECT id, seq, length(text) FROM messages WHERE seq {IN_LIST}"
    known = {row[0]: (row[1], row[2]) for row in store.messages_db.rows(sql, as_list(messages))}
    sql = f"""SELECT s.message, a.seq, max(s."end" - s.start) FROM sources s JOIN atoms a ON a.id = s.atom
        WHERE s.message {IN_LIST} AND coalesce(a.facet, '') != '{SET_ASIDE}' GROUP BY 1, 2"""
    found: dict[int, dict[int, float]] = {}
    for message, atom, quoted in store.memory_db.rows(sql, as_list(known)):
        seq, length = known[message]
        found.setdefault(seq, {})[atom] = quoted / max(length, 1)
    return found


def people(store: Store) -> list[str]:
    """Everyone who has said something or owns an atom."""
    return [*store.messages.speakers(), *store.memory_db.column("SELECT DISTINCT owner FROM atoms")]
