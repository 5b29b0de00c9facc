"""Prompts from their templates, and the JSON in a model's reply."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from pyramid.home.layout import Layout
from pyramid.models.llm import BadReplyError, Schema
from pyramid.text.tokens import count_tokens
from pyramid.text.unicode import well_formed

Fields = Mapping[str, Any]

TEXT: Schema = {"type": "string"}
SWITCH: Schema = {"type": "boolean"}

_VERSION = re.compile(r"<!--\s*version (\w{1,20})\s*-->")
_TURN = re.compile(r"^<!--\s*(user|assistant)\s*-->[ \t]*$", re.MULTILINE)
_THOUGHTS = re.compile(r"\A.*</think>", re.DOTALL)
_ONLY_EMPTY = re.compile(r"[\s`]*(?:json)?\s*\[\s*\][\s`]*")
# How many opening brackets are tried, in a reply with prose before its JSON.
_STARTS = 20


@dataclass(frozen=True)
class Prompt:
    # Such as "atoms-1.3fa2": its name, its stated version and a hash, so an edited copy is told apart.
    version: str
    turns: tuple[tuple[str, str], ...]

    def messages(self, data: object) -> list[dict[str, str]]:
        """People's words go in as JSON strings in the last turn, never into the instructions."""
        turns = (*self.turns, ("user", as_json(data)))
        return [{"role": role, "content": content} for role, content in turns]


def as_json(data: object) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))


def size_of(data: object) -> int:
    """In tokens."""
    return count_tokens(as_json(data))


def load_prompt(layout: Layout, name: str) -> Prompt:
    text = re.sub(r"\r\n?", "\n", layout.template(f"prompt-{name}.md")).strip()
    stated = _VERSION.search(text)
    system, *examples = _TURN.split(_VERSION.sub("", text))
    turns = [("system", system), *zip(examples[::2], examples[1::2], strict=True)]
    return Prompt(
        f"{name}-{stated[1] if stated else 0}.{hashlib.sha256(text.encode()).hexdigest()[:4]}",
        tuple((role, content.strip()) for role, content in turns),
    )


def record(*required: str, **fields: Schema) -> Schema:
    """With none named, all are required."""
    return {"type": "object", "properties": fields, "required": list(required or fields)}


def array(item: Schema, most: int) -> Schema:
    """The bound stops a small model that would repeat itself until it is cut off."""
    return {"type": "array", "items": item, "maxItems": most}


def one_of(values: Iterable[str]) -> Schema:
    return {"type": "string", "enum": list(values)}


def read_reply(text: str, schema: Schema) -> Fields:
    """The object in a reply, whatever fence, thoughts or prose surround it. It must have the last required field."""
    text = _THOUGHTS.sub("", text)
    name = schema["required"][-1]
    is_list = schema["properties"][name]["type"] == "array"
    end = 0
    for start in (found.start() for found in islice(re.finditer(r"[{\[]", text), _STARTS)):
        if start < end:
            continue
        try:
            value, end = json.JSONDecoder(strict=False).raw_decode(text, start)
        except (ValueError, RecursionError):
            if text[start + 1 :].lstrip().startswith(('"', "{")):
                # Broken JSON. A whole part of it would pass for a reply with less in it.
                break
            continue
        if is_list and isinstance(value, list) and len(schema["required"]) == 1:
            # Brackets in a refusal are no reply.
            meant = all(isinstance(each, dict) for each in value) if value else _ONLY_EMPTY.fullmatch(text)
            value = {name: value} if meant else None
        if isinstance(value, dict) and name in value and isinstance(value[name], list) == is_list:
            return value
    raise BadReplyError(f'The reply is not a whole JSON object with "{name}", as the schema asks.')


def text_in(fields: object, name: str) -> str:
    """Providers don't all enforce the schema, so a field may be missing or of any type."""
    value = fields.get(name) if isinstance(fields, dict) else None
    return well_formed(str(value)).replace("\0", " ").strip() if isinstance(value, str | int) else ""


def texts_in(fields: object, name: str) -> list[str]:
    value = fields.get(name) if isinstance(fields, dict) else None
    listed = value if isinstance(value, list) else [value]
    return list(dict.fromkeys(filter(None, (text_in({name: each}, name) for each in listed))))


def line_in(fields: object, name: str) -> str:
    return " ".join(text_in(fields, name).split())


def records_in(fields: object, name: str) -> list[Fields]:
    value = fields.get(name) if isinstance(fields, dict) else None
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def is_set(fields: Fields, name: str) -> bool:
    return fields.get(name) in (True, "true")
