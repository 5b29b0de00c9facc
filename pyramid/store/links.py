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
    wanted = {*messages}
    ids = (
        store.messages_db.column(f"SELECT id FROM messages WHERE seq {IN_LIST}", as_list(wanted))
        if wanted
        else []
    )
    found: dict[int, dict[int, float]] = {}
    for atom, shares in quoted_shares(store, citing_atoms(store, ids)).items() if ids else ():
        for message in wanted.intersection(shares):
            found.setdefault(message, {})[atom] = shares[message]
    return found


def quoted_shares(store: Store, atoms: Iterable[int]) -> dict[int, dict[int, float]]:
    """For each atom, the share that it quotes of each of its messages. One that an LLM set aside has none."""
    sql = f"""SELECT a.seq, s.message, max(s."end" - s.start) FROM atoms a JOIN sources s ON s.atom = a.id
        WHERE a.seq {IN_LIST} AND coalesce(a.facet, '') != '{SET_ASIDE}' GROUP BY 1, 2"""
    quotes = store.memory_db.rows(sql, as_list(atoms))
    sql = f"SELECT id, seq, length(text) FROM messages WHERE id {IN_LIST}"
    known = {
        row[0]: (row[1], row[2]) for row in store.messages_db.rows(sql, as_list({row[1] for row in quotes}))
    }
    found: dict[int, dict[int, float]] = {}
    for atom, message, quoted in quotes:
        if message in known:
            found.setdefault(atom, {})[known[message][0]] = quoted / max(known[message][1], 1)
    return found


def filed_with(store: Store, atoms: Iterable[int]) -> dict[int, list[int]]:
    """For each atom that is in a scenario and not on a general page, the current atoms of that file."""
    sql = f"""SELECT a.seq, b.seq FROM atoms a CROSS JOIN documents d ON d.id = a.scenario
        CROSS JOIN atoms b ON b.scenario = d.id WHERE a.seq {IN_LIST} AND +b.status = 'current'
        AND (instr(d.key, '/thread/') > 0 OR instr(d.key, '/~') > 0)"""
    found: dict[int, list[int]] = {}
    for atom, other in store.memory_db.rows(sql, as_list(atoms)):
        found.setdefault(atom, []).append(other)
    return found


def people(store: Store) -> list[str]:
    """Everyone who has said something or owns an atom."""
    return [*store.messages.speakers(), *store.memory_db.column("SELECT DISTINCT owner FROM atoms")]
