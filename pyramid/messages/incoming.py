"""A message as it is stored: checked, dated and with its secrets masked."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime

from pyramid.records import OWNER, ROLES, Incoming, Message, Metadata, Work
from pyramid.settings import Settings
from pyramid.store.space import Store
from pyramid.text import metadata
from pyramid.text.arguments import choice, name, optional_name, text
from pyramid.text.limits import MESSAGE_CHARACTERS, NAME_CHARACTERS
from pyramid.text.secrets import mask_secrets
from pyramid.text.times import now, parse_time, zone_named
from pyramid.text.unicode import well_formed


def said_at(value: datetime | str | None, settings: Settings) -> datetime:
    """When something was said, by default now, in the zone in which its days are counted."""
    zone = zone_named(settings.time_zone)
    return parse_time(now().astimezone(zone) if value is None else value, "at", zone)


def masked(value: str, settings: Settings) -> str:
    return mask_secrets(value) if settings.mask_secrets else value


def metadata_from(given: object, settings: Settings) -> Metadata | None:
    own = metadata.checked(given)
    return metadata.masked(own, mask_secrets) if own and settings.mask_secrets else own


def message_from(incoming: Incoming, settings: Settings) -> Message:
    role = choice(incoming.role, "role", ROLES)
    # A tool may well print nothing.
    words = text(incoming.text, "text", MESSAGE_CHARACTERS, may_be_blank=role == "tool")
    speaker = (optional_name(incoming.speaker or None, "speaker") or "").strip()
    return Message(
        id="",
        text=masked(words, settings),
        role=role,
        speaker=speaker or (OWNER if role == "user" else role),
        conversation=name(incoming.conversation, "conversation"),
        at=said_at(incoming.at, settings),
        external_id=optional_name(incoming.external_id, "external_id"),
        metadata=metadata_from(incoming.metadata, settings),
    )


def keep(store: Store, message: Message, work: Work | None) -> tuple[Message | None, bool]:
    """As `Messages.add`. The caller holds a transaction if there is `work`, so that no reader finds one alone."""
    stored, is_new = store.messages.add(message)
    if stored and work:
        branch = well_formed(work.branch[:NAME_CHARACTERS]).replace("\0", "")
        store.work.note(stored.id, stored.conversation, replace(work, branch=masked(branch, store.settings)))
    return stored, is_new


def append(store: Store, incoming: Incoming) -> Message:
    """One that was erased before is not stored again, and comes back with no text."""
    message = message_from(incoming, store.settings)
    stored, _ = keep(store, message, incoming.work)
    return stored or replace(
        message, id=store.messages.erased_id(message), text="", kind="erased", metadata=None
    )
