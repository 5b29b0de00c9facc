"""Records that are one message each: the native format, API message lists and rows of a table."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pyramid.messages.importers.blocks import call_part, content_parts, merged, tool_parts
from pyramid.messages.importers.drafts import BadInput, Draft
from pyramid.messages.importers.fields import find_fields, is_missing, name_in, plain, role_of_label, voice
from pyramid.messages.importers.frameworks import MEM0, as_plain, is_mem0, is_pydantic_ai
from pyramid.text.json_shapes import as_dict, as_list

_CLOCK = re.compile(r"\s*\d{1,2}:\d\d")
_TIMELY = re.compile(
    r"(?i:date|time|epoch|datum|fecha|zeit|[\s_-](?:at|on|ts)$|^ts[\s_-])|[a-z](?:At|On)$|时间|日期"
)
_WHEN_SENT = re.compile(
    r"(?:message|msg|sent|send|created|creation|posted|post|event|unix|local)?(?:date|time|timestamp|datetime|epoch|ts|at|on)"
    r"(?:sent|created|posted)?(?:ms|millis|us|ns|s|sec|seconds|utc|iso|local|unix|epoch)?|datum|fecha|(?:发送|消息|创建)时间"
)
# A field's name and value. A phone's export names the other party on every row, also on those that its owner sent.
_BY_THE_OWNER = re.compile(r"(?:type|direction) (?:outgoing|outbound|sent)|(?:is)?fromme (?:1|true|yes)")
_BY_A_BOT = re.compile(r"isbot (?:1|true|yes)")


def is_message(record: Mapping[str, Any]) -> bool:
    if is_mem0(record) or is_pydantic_ai(record):
        return True
    keys = find_fields(record)
    if "content" not in keys:
        return "role" in keys and ("tool_calls" in record or "function_call" in record)
    # "value", "body" and "message" are keys in all sorts of JSON, so they need company.
    return plain(keys["content"]) in ("content", "text") or bool(keys.keys() & {"role", "speaker"})


def read_message(record: dict[str, Any], line: int) -> Draft:
    distilled_by, record = MEM0 if is_mem0(record) else None, as_plain(record)
    keys = find_fields(record)
    # An API response, or a log's envelope, holds the message one level down.
    choices = as_list(record.get("choices"))
    inner = as_dict(as_dict(choices[0] if choices else record).get("message"))
    if "role" in inner and "role" not in keys:
        record = {key: value for key, value in record.items() if key != "message"} | inner
        keys = find_fields(record)
    values = {field: record[key] for field, key in keys.items()}

    calls = [call_part(as_dict(call)) for call in as_list(record.get("tool_calls"))]
    if isinstance(record.get("function_call"), dict):
        calls.append(call_part(record["function_call"]))
    if "role" not in keys and (parts := tool_parts(record)):
        role, speaker = "tool", None
    elif "content" in keys or calls:
        role, speaker = _voice(record, keys)
        content = values.get("content")
        if content is None and role == "user":
            raise BadInput('"content" is null. Give the text of the message.')
        parts = content_parts(content, role) + calls
    elif record.get("type") == "reasoning":
        role, speaker, parts = "assistant", None, []
    else:
        raise BadInput('the record has no "content". Give the text of the message there.')

    conversation, id = (
        name_in(values.get(field), keys.get(field, field)) for field in ("conversation", "id")
    )
    timely = (
        ()
        if "at" in keys
        else tuple(key for key in record if _TIMELY.search(key) and not is_missing(record[key]))
    )
    at_field = keys.get("at") or next(
        (
            key
            for key in sorted(timely, key=lambda key: "date" not in plain(key))
            if _WHEN_SENT.fullmatch(plain(key))
        ),
        "at",
    )
    draft = Draft(
        line,
        role,
        merged(parts, role),
        speaker,
        conversation,
        id,
        _time(record, at_field),
        at_field,
        keeps_id=True,
        metadata=as_dict(record.get("metadata")) or None,
        user=next((name_in(v, k) for k, v in record.items() if plain(k) == "userid"), None),
        distilled_by=distilled_by,
    )
    if role == "user" and not keys.keys() & {"role", "speaker"}:
        others = (key for key in record if key not in (*keys.values(), *timely) and not _says_who(key))
        draft = replace(
            draft,
            unused_names=tuple(
                key for key in others if isinstance(record[key], str) and plain(key) != "userid"
            ),
        )
    # A message's id does not depend on which of the looser names are understood.
    return replace(draft, time_identifies="at" in keys, unused_times=timely) if timely else draft


def _voice(record: dict[str, Any], keys: dict[str, str]) -> tuple[str, str | None]:
    role = record.get(keys.get("role", "role"))
    key = keys.get("speaker", "speaker")
    speaker = record.get(key)
    if isinstance(speaker, dict):
        role = role or speaker.get("role") or ("assistant" if speaker.get("isBot") else None)
        speaker = speaker.get("name")
    if is_missing(role):
        # LangChain and others keep the role under "type".
        kind = next((value for name, value in record.items() if plain(name) == "type"), None)
        role = role_of_label(kind) if isinstance(kind, str) else None
        marks = {f"{plain(name)} {plain(str(value))}" for name, value in record.items() if _says_who(name)}
        role = "assistant" if any(map(_BY_A_BOT.fullmatch, marks)) else role
        speaker = None if any(map(_BY_THE_OWNER.fullmatch, marks)) else speaker
    role, name = voice(role, None if is_missing(speaker) else name_in(speaker, key))
    # The APIs put a function's name under "name".
    return role, None if role != "user" and key == "name" else name


def _says_who(name: str) -> bool:
    return plain(name) in ("type", "direction", "isbot", "isfromme", "fromme")


def _time(record: dict[str, Any], key: str) -> object:
    """The record's time, put together if its date and its clock time are separate fields."""
    value = record.get(key)
    if (
        ("date" in plain(key) or plain(key) in ("datum", "日期"))
        and ":" not in str(value)
        and isinstance(value, str)
        and not is_missing(value)
    ):
        for name, clock in record.items():
            if (
                plain(name).endswith(("time", "zeit", "时间"))
                and isinstance(clock, str)
                and _CLOCK.match(clock)
            ):
                return f"{value} {clock}"
    return value
