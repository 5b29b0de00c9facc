"""Storing what the readers find, a batch at a time so that other writers never wait long."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from pyramid.errors import PyramidError
from pyramid.messages.importers.drafts import LeftOut, Notice, Title
from pyramid.messages.importers.formats import ReadOptions, read_messages
from pyramid.messages.importers.sources import total_bytes
from pyramid.messages.incoming import keep, message_from
from pyramid.messages.titles import Titles
from pyramid.records import Imported, Incoming, Message, Problem, Work
from pyramid.store.space import Store
from pyramid.text.names import fold

_BATCH_MESSAGES = 200
_BATCH_CHARACTERS = 1_000_000

Progress = Callable[[int, int | None], None]


def import_files(
    store: Store,
    given: Sequence[str],
    options: ReadOptions,
    me: str | None,
    progress: Progress | None,
    restorer: Callable[[Store, str], Callable[[], Imported] | None],
) -> Imported:
    """Files that `export` wrote are not read as chats. `restorer` knows them."""
    restorers = {path: restorer(store, path) for path in given}
    paths = [path for path in given if not restorers[path]]
    total, done = total_bytes(paths), 0

    def on_bytes(count: int) -> None:
        nonlocal done
        done += count
        if progress:
            progress(done, total)

    results = [restore() for restore in restorers.values() if restore]
    titles = Titles(store)
    problems: list[Problem] = []
    batch: list[tuple[Message, Work | None]] = []
    size, left_out, notices, speakers = 0, Counter[str](), [], set[str]()
    for found in read_messages(paths, options, on_bytes):
        if isinstance(found, Problem):
            problems.append(found)
            continue
        if isinstance(found, LeftOut):
            left_out[found.what] += 1
            continue
        if isinstance(found, Notice):
            notices.append(found.text)
            continue
        if isinstance(found, Title):
            titles.offer(found.conversation, found.text)
            continue
        speakers.add(fold(found.speaker or ""))
        try:
            batch.append((message_from(_as_owner(found, me), store.settings), found.work))
        except PyramidError as error:
            problems.append(Problem(f'conversation "{found.conversation[:80]}"', None, str(error)))
        size += len(found.text)
        if len(batch) >= _BATCH_MESSAGES or size >= _BATCH_CHARACTERS:
            results.append(_store(store, batch, titles))
            batch, size = [], 0
    results.append(_store(store, batch, titles))
    titles.keep()
    if me and speakers - {""} and fold(me.strip()) not in speakers:
        notices.append(f'No speaker in these files is called "{me}". `pyramid log` shows their names.')
    if left_out:
        notices.insert(
            0, f"Left out: {'; '.join(f'{what} ({count:,})' for what, count in left_out.most_common())}."
        )
    added, known = sum(each.added for each in results), sum(each.already_known for each in results)
    return Imported(added, known, tuple(problems), left_out.total(), tuple(notices))


def _as_owner(incoming: Incoming, me: str | None) -> Incoming:
    mine = me and incoming.role == "user" and fold(incoming.speaker or "") == fold(me.strip())
    return replace(incoming, speaker=None) if mine else incoming


def _store(store: Store, messages: Sequence[tuple[Message, Work | None]], titles: Titles) -> Imported:
    added = 0
    with store.messages_db.transaction():
        for message, work in messages:
            stored, is_new = keep(store, message, work)
            titles.note(message, stored)
            added += is_new
    return Imported(added, len(messages) - added, ())
