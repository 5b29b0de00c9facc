"""Commits as events. A revert supersedes what it undid."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from pyramid.projects.git import Commit, reverts_in
from pyramid.projects.records import INGESTED, create, new_atom, settle
from pyramid.records import Message
from pyramid.store.knowledge import Link, Standing
from pyramid.store.messages import BLACKOUT
from pyramid.store.rows import Cause
from pyramid.store.space import Store
from pyramid.text.names import make_id
from pyramid.text.secrets import mask_secrets

_GIT = "git"
# A commit that touches more files is a sweep, and about none of them.
_MOST_FILES = 60
_SUBJECT_CHARACTERS = 300
_LONGEST_PATH = 400


def commit_atom(commit: str) -> str:
    return make_id("a", _GIT, commit)


def take_history(
    store: Store, project: str, history: Sequence[Commit], is_forgotten: Callable[[str], bool]
) -> int:
    """Returns how many commits were new. The caller holds the write lock."""
    by_atom = {commit_atom(commit.id): commit for commit in reversed(history) if commit.text}
    seen = {*store.atoms.get(by_atom), *store.atoms.erased(by_atom)}
    with store.messages_db.transaction():
        entries = {id: _entry(store, project, commit) for id, commit in by_atom.items() if id not in seen}
    store.messages_db.flush()
    new = {id: message for id, message in entries.items() if message and BLACKOUT not in message.text}
    with store.transaction():
        for id, message in new.items():
            subject = message.text.partition("\n")[0][:_SUBJECT_CHARACTERS]
            create(
                store, new_atom(id, subject.strip(), "event", message, project), message, [(0, len(subject))]
            )
            store.knowledge.put(Standing(id, "accepted", "accepted"))
            files = [
                each for each in by_atom[id].files if len(each) <= _LONGEST_PATH and not is_forgotten(each)
            ]
            if len(files) <= _MOST_FILES:
                store.knowledge.link(Link(id, "concerns", each, message.id, INGESTED) for each in files)
        _link_reverts(store, history)
    return len(new)


def _entry(store: Store, project: str, commit: Commit) -> Message | None:
    text = mask_secrets(commit.text) if store.settings.mask_secrets else commit.text
    return store.messages.add(
        Message("", text, "tool", _GIT, f"{project}/.git", commit.at, commit.id, "commit")
    )[0]


def _link_reverts(store: Store, history: Sequence[Commit]) -> None:
    ids = set(store.atoms.get(commit_atom(commit.id) for commit in history))
    pairs = [(commit_atom(revert), commit_atom(undone)) for undone, revert in reverts_in(history).items()]
    pairs = [pair for pair in pairs if ids.issuperset(pair)]
    cited = store.atoms.citations(revert for revert, _ in pairs)
    before = [link for link in store.knowledge.superseding(ids) if link.atom in ids]
    store.knowledge.unlink(before)
    store.knowledge.link(
        Link(revert, "supersedes", old, cited[revert][0].message, INGESTED) for revert, old in pairs
    )
    settle(store, [*(link.target for link in before), *(old for _, old in pairs)], Cause(_GIT))
