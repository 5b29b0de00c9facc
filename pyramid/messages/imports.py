"""Storing what the readers find, a batch at a time so that other writers never wait long."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from pyramid.errors import PyramidError
from pyramid.messages.importers.drafts import LeftOut, Notice, Title, shown
from pyramid.messages.importers.formats import Found, ReadOptions, read_messages
from pyramid.messages.importers.identity import digest
from pyramid.messages.importers.sources import total_bytes
from pyramid.messages.incoming import keep, message_from
from pyramid.messages.titles import Titles
from pyramid.records import Imported, Incoming, Message, Problem, Work
from pyramid.store.space import Store
from pyramid.text import metadata
from pyramid.text.names import fold

_BATCH_MESSAGES = 200
_BATCH_CHARACTERS = 1_000_000
_OF_OTHERS = LeftOut("records of other users")
_BAD_METADATA = LeftOut("metadata that is too large or is not JSON")

Progress = Callable[[int, int | None], None]


# Stores another program's memory as an atom. False if it was there already.
Remember = Callable[[Store, Message], bool]
EVERYONE = "*"
_LAST_USER = "imported user"


def import_files(
    store: Store,
    given: Sequence[str],
    options: ReadOptions,
    progress: Progress | None,
    restorer: Callable[[Store, str], Callable[[], Imported] | None],
    *,
    me: str | None,
    user: str | None,
    remember: Remember,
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
    found = _of_one_user(read_messages(paths, options, on_bytes), user)
    found = found if user == EVERYONE else _noting_the_user(store, found)
    return _together([*results, _stored(store, found, me, remember)])


def import_for_users(
    paths: Sequence[str],
    options: ReadOptions,
    opened: Callable[[str], Store],
    remember: Remember,
) -> Imported:
    """Each record goes to the memory of its `user_id`."""
    by_user: dict[str, list[Incoming]] = {}
    others: list[Found] = []
    for found in read_messages(paths, options):
        if isinstance(found, Incoming):
            by_user.setdefault(found.user or "", []).append(_as_users_own(found))
        else:
            others.append(found)
    if unowned := by_user.pop("", None):
        reason = f'{len(unowned):,} of the messages name no "user_id". Import those into one user\'s memory.'
        others.append(Problem(paths[0], None, reason))
    results = [_reported(others)]
    for user, messages in by_user.items():
        try:
            results.append(_stored(opened(user), messages, None, remember))
        except PyramidError as error:
            results.append(Imported(0, 0, (Problem(f'user "{user[:80]}"', None, str(error)),)))
    return _together(results)


def _of_one_user(found: Iterable[Found], user: str | None) -> Iterator[Found]:
    """Unless it is said whose to take, records that name a user wait until all are seen to name the same."""
    waiting: list[Incoming] = []
    users: dict[str, None] = {}
    for each in found:
        if not isinstance(each, Incoming) or user == EVERYONE:
            yield each
        elif user is not None:
            users |= dict.fromkeys([each.user] if each.user else [])
            yield _as_users_own(each) if each.user == user else _OF_OTHERS
        # Speakers with names are people of their own within one memory, as in a group's chat.
        elif each.user and (each.user in users or (each.role == "user" and not each.speaker)):
            users[each.user] = None
            waiting += [each] * (len(users) == 1)
        else:
            yield each
    named = ", ".join(map(shown, list(users)[:3])) + ", …" * (len(users) > 3)
    if user is None and len(users) > 1:
        reason = (
            f"the records are of {len(users):,} users ({named}), so none of theirs was imported. "
            'Choose one with the option "user", or merge them with "*" for it. '
            "To give each a memory, use `pyramid users import` or `Memories.import_files`."
        )
        yield Problem("user_id", None, reason)
    elif user not in (None, EVERYONE, *users):
        yield Problem("user_id", None, f"no record is of {shown(user)}. The users are: {named or 'none'}.")
    else:
        yield from waiting


def _noting_the_user(store: Store, found: Iterable[Found]) -> Iterator[Found]:
    """One person has several ids, so a second import with another is not refused."""
    user = None
    for each in found:
        if isinstance(each, Incoming) and each.user and not each.speaker:
            user = each.user
        yield each
    if user:
        if store.messages_db.setting(_LAST_USER, digest(user)) != digest(user):
            yield Notice(
                f"{shown(user)} now shares this memory with another user whose records were imported before. "
                "To give each a memory, use `pyramid users import`."
            )
        store.messages_db.set(_LAST_USER, digest(user))


def _stored(store: Store, every: Iterable[Found], me: str | None, remember: Remember) -> Imported:
    titles, results = Titles(store), []
    others: list[Found] = []
    batch: list[tuple[Message, Work | None]] = []
    size, speakers = 0, set[str]()
    for found in every:
        if isinstance(found, Title):
            titles.offer(found.conversation, found.text)
            continue
        if not isinstance(found, Incoming):
            others.append(found)
            continue
        speakers.add(fold(found.speaker or ""))
        try:
            metadata.checked(found.metadata)
        except PyramidError:
            found = replace(found, metadata=None)
            others.append(_BAD_METADATA)
        try:
            message = message_from(_as_owner(found, me), store.settings)
            if found.distilled_by:
                is_new = remember(store, replace(message, role="assistant", speaker=found.distilled_by))
                results.append(Imported(int(is_new), int(not is_new), ()))
            else:
                batch.append((message, found.work))
        except PyramidError as error:
            others.append(Problem(f'conversation "{found.conversation[:80]}"', None, str(error)))
        size += len(found.text)
        if len(batch) >= _BATCH_MESSAGES or size >= _BATCH_CHARACTERS:
            results.append(_store(store, batch, titles))
            batch, size = [], 0
    results.append(_store(store, batch, titles))
    titles.keep()
    if me and speakers - {""} and fold(me.strip()) not in speakers:
        others.append(Notice(f'No speaker in these files is called "{me}". `pyramid log` shows their names.'))
    return _together([*results, _reported(others)])


def _reported(found: Sequence[Found]) -> Imported:
    left_out = Counter(each.what for each in found if isinstance(each, LeftOut))
    counts = "; ".join(f"{what} ({count:,})" for what, count in left_out.most_common())
    notices = [f"Left out: {counts}."] * bool(counts) + [
        each.text for each in found if isinstance(each, Notice)
    ]
    return Imported(
        0, 0, tuple(each for each in found if isinstance(each, Problem)), left_out.total(), tuple(notices)
    )


def _together(results: Sequence[Imported]) -> Imported:
    return Imported(
        sum(each.added for each in results),
        sum(each.already_known for each in results),
        tuple(problem for each in results for problem in each.problems),
        sum(each.left_out for each in results),
        tuple(notice for each in results for notice in each.notices),
    )


def _as_users_own(incoming: Incoming) -> Incoming:
    return replace(incoming, speaker=None) if incoming.role == "user" else incoming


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
