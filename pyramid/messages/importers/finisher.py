"""Turning one file's drafts into messages: checked, dated and identified."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, tzinfo

from pyramid.errors import PyramidError
from pyramid.home.projects import project_of
from pyramid.messages.importers.dates import AmbiguousDate, read_time
from pyramid.messages.importers.drafts import (
    NO_WORDS,
    BadInput,
    Draft,
    Fault,
    Item,
    LeftOut,
    Notice,
    Part,
    Title,
    shown,
)
from pyramid.messages.importers.identity import Thread, digest
from pyramid.records import Incoming, Work
from pyramid.text.limits import MESSAGE_CHARACTERS, NAME_CHARACTERS, check_length
from pyramid.text.times import in_zone
from pyramid.text.unicode import well_formed

# How many opening messages may wait for a later one to lend them a time or a conversation's name.
_WAITING = 50
_MOST_NAMED = 8
# How many of an import's latest ids are remembered in order to notice one that is used twice.
_REMEMBERED_IDS = 200_000
# A clock that goes back by less is a late delivery, or the end of summer time.
_OUT_OF_ORDER = timedelta(hours=2)


@dataclass
class _Conversation:
    thread: Thread
    last_time: datetime | None = None
    waiting: list[Incoming] = field(default_factory=list)
    # The last time that had only a clock, as written, and how many midnights have passed since its date.
    clock: datetime | None = None
    days: int = 0

    def past_midnight(self, written: datetime) -> datetime:
        if not self.clock or self.clock.date() != written.date():
            self.days = 0
        elif written.replace(tzinfo=None) < self.clock - _OUT_OF_ORDER:
            self.days += 1
        self.clock = written.replace(tzinfo=None)
        return written + timedelta(days=self.days)

    def release(self) -> Iterator[Incoming]:
        waiting, self.waiting = self.waiting, []
        for message in waiting:
            name = self.thread.name_so_far()
            yield replace(message, conversation=name, at=message.at or self.last_time)


class UsedIds:
    """Notices one id on two different messages, the second of which the store would take as known."""

    def __init__(self) -> None:
        self._words: dict[int, int] = {}

    def check(self, draft: Draft, conversation: str) -> None:
        if len(self._words) > _REMEMBERED_IDS:
            self._words.clear()
        words = hash(digest(*(part.text for part in draft.parts)))
        if self._words.setdefault(hash((draft.user, conversation, draft.id)), words) != words:
            raise BadInput(
                f"the id {shown(draft.id)} already belongs to another message in this conversation. "
                "Give each message its own id, or name the conversations apart."
            )


class Finisher:
    def __init__(
        self,
        conversation: str | None,
        day_first: bool | None,
        infer_order: Callable[[], bool | None],
        used_ids: UsedIds,
        zone: tzinfo | None = None,
    ) -> None:
        self._zone = zone
        self._undated, self._unused_times = 0, dict[str, None]()
        self._unused_names: dict[str, None] = {}
        self._default_name = conversation
        self._day_first = day_first
        self._infer_order: Callable[[], bool | None] | None = infer_order
        self._conversations: dict[tuple[str | None, str | int], _Conversation] = {}
        self._users: dict[str | int, str] = {}
        # Beside a speaker's name, an id may only tell the people of one chat apart.
        self._nameless: set[str] = set()
        self._first_user: str | None = None
        self._used_ids = used_ids

    def finish(self, drafts: Iterable[Item]) -> Iterator[Incoming | Fault | LeftOut | Notice | Title]:
        for item in self._finished(drafts):
            self._undated += isinstance(item, Incoming) and item.at is None
            yield item
        if self._undated and self._unused_times:
            names = ", ".join(map(shown, self._unused_times))
            yield Notice(f'{names} was not read as a time, so messages are dated now. Call the time "at".')
        if self._unused_names:
            names = ", ".join(map(shown, list(self._unused_names)[:_MOST_NAMED]))
            yield Notice(
                f"Messages with no speaker were taken for your own. Not read: {names}. "
                'If one of these says who spoke, forget that conversation, call it "speaker" and import again.'
            )

    def _finished(self, drafts: Iterable[Item]) -> Iterator[Incoming | Fault | LeftOut | Notice | Title]:
        current: _Conversation | None = None
        for draft in drafts:
            if not isinstance(draft, Draft) or not draft.parts:
                yield NO_WORDS if isinstance(draft, Draft) else draft
                continue
            draft = self._with_user(draft)
            self._unused_times |= dict.fromkeys(draft.unused_times)
            self._unused_names |= dict.fromkeys(draft.unused_names)
            conversation = self._conversation(draft)
            if current is not None and conversation is not current:
                yield from current.release()
            current = conversation
            try:
                messages = self._messages(draft, current)
                if draft.left_out:
                    yield draft.left_out
                else:
                    current.waiting += messages
            except (BadInput, PyramidError) as error:
                yield Fault(draft.line, str(error))
            if (current.thread.name and current.last_time) or len(current.waiting) > _WAITING:
                yield from current.release()
        if current is not None:
            yield from current.release()

    def _with_user(self, draft: Draft) -> Draft:
        """A reply that names no user belongs to whoever last spoke in its conversation."""
        key = _chat_of(draft)
        if draft.user is not None:
            self._users[key] = draft.user
            self._nameless |= {draft.user} if draft.role == "user" and not draft.speaker else set()
        elif draft.role == "user":
            self._users.pop(key, None)
        elif key in self._users:
            return replace(draft, user=self._users[key])
        return draft

    def _conversation(self, draft: Draft) -> _Conversation:
        # The first user's thread goes on from the records before it, as it does in a file with no ids.
        self._first_user = draft.user if self._first_user is None else self._first_user
        user = draft.user if draft.user != self._first_user and draft.user in self._nameless else None
        key = user, _chat_of(draft)
        if key not in self._conversations:
            name = draft.conversation or self._default_name
            thread = Thread(name and well_formed(name), is_distinct=draft.conversation is not None)
            self._conversations[key] = _Conversation(thread)
        return self._conversations[key]

    def _messages(self, draft: Draft, conversation: _Conversation) -> list[Incoming]:
        _check_limits(draft)
        try:
            written = self._read_time(draft.at, draft.at_field)
        except BadInput as error:
            # The record keeps its place in the chain, so that importing again with
            # --day-first adds it without doubling the others.
            conversation.thread.identify(draft, error.guess if isinstance(error, AmbiguousDate) else None)
            raise
        id = well_formed(
            draft.id if draft.is_aside and draft.id else conversation.thread.identify(draft, written)
        )
        if draft.keeps_id and draft.id is not None:
            self._used_ids.check(draft, conversation.thread.name_so_far())

        at = written or conversation.last_time
        if written and draft.has_only_clock:
            at = conversation.past_midnight(written)
        if at is None:
            with suppress(BadInput):
                at = self._read_time(draft.began, draft.at_field)
        if at is not None:
            at = conversation.last_time = in_zone(at, self._zone)

        # The record's id goes to its own words; tool calls and attachments are numbered after it.
        own = next((index for index, part in enumerate(draft.parts) if part.role == draft.role), 0)
        return [
            Incoming(
                text=well_formed(part.text),
                role=part.role,
                speaker=well_formed(draft.speaker) if draft.speaker and part.role == draft.role else None,
                at=at,
                external_id=id if index == own else f"{id[: NAME_CHARACTERS - 10]}#{index}",
                work=None if draft.folder is None else _work(draft, part),
                metadata=draft.metadata,
                user=draft.user and well_formed(draft.user),
                distilled_by=draft.distilled_by,
            )
            for index, part in enumerate(draft.parts)
        ]

    def _read_time(self, value: object, name: str) -> datetime | None:
        try:
            return read_time(value, name, self._day_first)
        except AmbiguousDate:
            if self._infer_order is None:
                raise
            self._day_first, self._infer_order = self._infer_order(), None
            return read_time(value, name, self._day_first)


def _chat_of(draft: Draft) -> str | int:
    return draft.group if draft.conversation is None else draft.conversation


def _work(draft: Draft, part: Part) -> Work:
    project = project_of(well_formed(draft.folder)) if draft.folder else None
    return Work(project, draft.branch, part.part, part.call and digest(part.call)[:12])


def _check_limits(draft: Draft) -> None:
    for part in draft.parts:
        check_length(part.text, MESSAGE_CHARACTERS, "the message")
    check_length(draft.speaker or "", NAME_CHARACTERS, "the speaker's name")
    check_length(draft.conversation or "", NAME_CHARACTERS, "the conversation's name")
    check_length(draft.id or "", NAME_CHARACTERS, "the id")
