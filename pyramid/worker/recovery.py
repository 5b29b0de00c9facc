"""Making atoms again from L0 when `memory.db` is lost, with what people did to them, in the order it happened.

The files are read afterwards, as if another home had written them. They bring what was typed, and the history.
"""

from __future__ import annotations

import re
from dataclasses import replace

from pyramid.atoms import acts
from pyramid.atoms.distiller import Distiller
from pyramid.records import Message
from pyramid.store.backend import LOST
from pyramid.store.jobs import BATCH_MESSAGES
from pyramid.store.rows import PERSON, Cause
from pyramid.store.space import Store

_ACT = re.compile(r"(\w+)(?: \((\w+)\))? (\S+)")


def recover(store: Store, distiller: Distiller) -> None:
    """Each step commits with the queue's cursor, so it can be interrupted. All other work waits for it."""
    if not store.memory_db.setting(LOST):
        return
    with store.write_lock.held():
        # It has the lost atoms under numbers that are about to be given out again.
        store.reset_index()
        distiller.fetch_needed()
        while (queued := store.jobs.queued) < (
            last := store.memory_db.setting(LOST)
        ) or store.jobs.unfinished():
            ahead = store.messages.after(queued, BATCH_MESSAGES, last)
            deliberate = (seq for seq, each in ahead.items() if each.kind in ("action", "remembered"))
            seq = next(deliberate, None)
            if job := store.jobs.claim(seq - 1 if seq else min(queued + BATCH_MESSAGES, last)):
                distiller.distil(job)
            elif seq:
                with store.transaction():
                    _repeat(store, ahead[seq])
                    store.jobs.skip_to(seq)
                distiller.judge_queued()
            else:
                break
        store.memory_db.set(LOST, 0)


def _repeat(store: Store, entry: Message) -> None:
    if entry.kind == "remembered":
        if not store.atoms.citing([entry.id]):
            acts.admit_remembered(store, entry)
    elif act := _ACT.fullmatch(entry.text):
        what, how, id = act.groups()
        if atom := store.atoms.one(id):
            states = {
                "retracted": replace(atom, status="retracted"),
                "corrected": replace(atom, status="retracted"),
                "restored": replace(
                    atom, status="current", superseded_by=None, valid_until=atom.stated_until
                ),
                "pinned": replace(atom, pinned=True),
                "unpinned": replace(atom, pinned=False),
            }
            if what in states:
                action = "retracted" if what == "corrected" else what
                store.atoms.save(states[what], action, Cause(PERSON, entry.id), entry.at)
        elif how != "supersede":
            # A note was not part of the entry. Which side won is in the files' History.
            store.conflicts.resolve(id, how and "retain", None)
