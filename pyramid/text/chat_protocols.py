"""The chat protocols of OpenAI and Anthropic: where memory goes in a request, and what a reply said."""

from __future__ import annotations

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from pyramid.text.json_shapes import as_dict, as_list

Json = dict[str, Any]

# Some gateways add figures of their own to it.
_LAST_EVENT_BYTES = 1_000


class Protocol(ABC):
    name: str
    # The endpoint that gets memory, below the upstream's /v1/.
    endpoint: str
    _last_event: re.Pattern[bytes]
    _text_block = "text"
    compacts = True

    def as_chat(self, body: Json) -> Json:
        """With its turns under "messages", where all else expects them."""
        return body

    def as_sent(self, chat: Json) -> Json:
        return chat

    @abstractmethod
    def with_persona(self, body: Json, text: str) -> Json:
        """After the app's own system prompt, so that what the app has cached stays a prefix."""

    def with_recall(self, body: Json, texts: Mapping[int, str]) -> Json:
        """At the end of the user messages in these places, after any cache mark."""
        messages = list(body["messages"])
        for place, text in texts.items():
            messages[place] = {
                **messages[place],
                "content": self._extended(messages[place].get("content"), text),
            }
        return {**body, "messages": messages} if texts else body

    def _extended(self, content: object, text: str) -> object:
        if isinstance(content, list):
            return [*content, {"type": self._text_block, "text": text}]
        if content and not isinstance(content, str):
            # Not ours to repair: the upstream will say what is wrong with it.
            return content
        return f"{content}\n\n{text}" if content else text

    def has_ended(self, stream: bytearray) -> bool:
        """Whether the event has come after which a client may hang up."""
        return stream.endswith((b"\n", b"\r")) and bool(self._last_event.search(stream[-_LAST_EVENT_BYTES:]))

    def reply(self, data: bytes, is_stream: bool) -> Json | None:
        """The assistant's message as a client would send it back. None if it was cut short or isn't one."""
        with suppress(ValueError, TypeError, AttributeError, RecursionError):
            return self._assembled(_events(data)) if is_stream else self._whole(as_dict(json.loads(data)))
        return None

    @abstractmethod
    def _whole(self, response: Json) -> Json | None: ...

    @abstractmethod
    def _assembled(self, events: Iterable[Json]) -> Json | None: ...


class OpenAI(Protocol):
    name = "openai"
    endpoint = "chat/completions"
    _last_event = re.compile(rb"[\r\n]data: ?\[DONE\]")

    def with_persona(self, body: Json, text: str) -> Json:
        messages = list(body["messages"])
        roles = [as_dict(message).get("role") for message in messages]
        count = next((place for place, role in enumerate(roles) if role not in ("system", "developer")), 0)
        if count:
            # The chat templates of many local models take only one system message.
            last = messages[count - 1]
            messages[count - 1] = {**last, "content": self._extended(last.get("content"), text)}
        else:
            messages.insert(0, {"role": "system", "content": text})
        return {**body, "messages": messages}

    def _whole(self, response: Json) -> Json | None:
        message = _first_choice(response).get("message")
        return {**message, "role": "assistant"} if isinstance(message, dict) else None

    def _assembled(self, events: Iterable[Json]) -> Json | None:
        text, calls, is_whole = [], dict[object, dict[str, str]](), False
        for event in events:
            if event.get("error"):
                return None
            choice = _first_choice(event)
            delta = as_dict(choice.get("delta"))
            text.append(delta.get("content") or "")
            for call in as_list(delta.get("tool_calls")):
                function = calls.setdefault(call.get("index", call.get("id")), {"name": "", "arguments": ""})
                for key in function:
                    function[key] += as_dict(call.get("function")).get(key) or ""
            is_whole = is_whole or bool(choice.get("finish_reason") or event.get("done"))
        listed = [{"function": function} for function in calls.values()]
        return {"role": "assistant", "content": "".join(text), "tool_calls": listed} if is_whole else None


class Responses(Protocol):
    name = "openai"
    endpoint = "responses"
    _last_event = re.compile(rb'[\r\n]data:[^\r\n]{0,20}"response\.completed"')
    _text_block = "input_text"
    compacts = False

    def as_chat(self, body: Json) -> Json:
        given = body.get("input")
        return {**body, "messages": [{"role": "user", "content": given}] if isinstance(given, str) else given}

    def as_sent(self, chat: Json) -> Json:
        return {**{key: value for key, value in chat.items() if key != "messages"}, "input": chat["messages"]}

    def with_persona(self, body: Json, text: str) -> Json:
        return {**body, "instructions": self._extended(body.get("instructions"), text)}

    def _whole(self, response: Json) -> Json | None:
        said = (
            each for each in map(as_dict, as_list(response.get("output"))) if each.get("type") == "message"
        )
        content = [block for each in said for block in as_list(each.get("content"))]
        return {"role": "assistant", "content": content} if content else None

    def _assembled(self, events: Iterable[Json]) -> Json | None:
        ends = (each for each in events if each.get("type") == "response.completed")
        return self._whole(as_dict(next(ends, {}).get("response")))


class Anthropic(Protocol):
    name = "anthropic"
    endpoint = "messages"
    _last_event = re.compile(rb'[\r\n]data:[^\r\n]{0,20}"message_stop"')

    def with_persona(self, body: Json, text: str) -> Json:
        return {**body, "system": self._extended(body.get("system"), text)}

    def _extended(self, content: object, text: str) -> object:
        """Always a block of its own: an app may send a text as a string one time, and as a block the next."""
        is_text = isinstance(content, str) and content
        return super()._extended([{"type": "text", "text": content}] if is_text else content or [], text)

    def _whole(self, response: Json) -> Json | None:
        return {"role": "assistant", "content": response["content"]} if "content" in response else None

    def _assembled(self, events: Iterable[Json]) -> Json | None:
        blocks: dict[object, Json] = {}
        for event in events:
            kind, delta = event.get("type"), as_dict(event.get("delta"))
            if kind == "content_block_start":
                blocks[event.get("index")] = as_dict(event.get("content_block"))
            elif kind == "content_block_delta":
                block = blocks.setdefault(event.get("index"), {"type": "text"})
                # A tool's input arrives as pieces of JSON, which the reader of tool calls takes as they are.
                for piece, field in (
                    ("text", "text"),
                    ("partial_json", "arguments"),
                    ("signature", "signature"),
                ):
                    if piece in delta:
                        block[field] = block.get(field, "") + delta[piece]
            elif kind == "message_stop":
                return {"role": "assistant", "content": list(blocks.values())}
        return None


def _first_choice(response: Json) -> Json:
    choices = map(as_dict, as_list(response.get("choices")))
    return next((choice for choice in choices if not choice.get("index")), {})


def _events(stream: bytes) -> Iterator[Json]:
    """The data of each server-sent event. OpenAI's last, which is not JSON, comes as {"done": true}."""
    for event in b"\n".join(stream.splitlines()).split(b"\n\n"):
        data = b"\n".join(line[5:] for line in event.split(b"\n") if line.startswith(b"data:")).strip()
        if data == b"[DONE]":
            yield {"done": True}
        elif data.startswith(b"{"):
            yield json.loads(data)
