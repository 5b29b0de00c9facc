"""A language model, however it is reached, and its faults sorted by what to do about them."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pyramid.errors import PyramidError
from pyramid.settings import Settings
from pyramid.text.screens import work_block
from pyramid.text.secrets import MASK, mask_secrets
from pyramid.text.unicode import well_formed

Messages = Sequence[Mapping[str, str]]
Schema = dict[str, Any]

OVERFULL = re.compile(r"(?i)context[ _](?:size|length|window)|too (?:long|large|many tokens)")
# Providers send this with 400, 402, 403 and 429 alike.
NO_BALANCE = re.compile(r"(?i)insufficient[ _](?:quota|balance|credit|funds)|credit balance|out of credits")
# Every agent's model has at least this.
_AGENTS_WINDOW = 100_000
_DETAIL_CHARACTERS = 200
_SECRET_VARIABLE = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL")


class LlmError(PyramidError):
    """The model gave no usable reply. The message holds no key."""


class SetupError(LlmError):
    """No request can succeed until a person changes something."""


class ServiceError(LlmError):
    """The service is down or slow, or this request breaks it."""


class TimedOutError(ServiceError):
    """The model may have done the work all the same."""


class OverfullError(LlmError):
    """The request does not fit the model's context window."""


class BadReplyError(LlmError):
    """A reply came, but not a whole one of the form that was asked for."""


class NotNowError(LlmError):
    """Nothing is wrong, but no request may be made for `seconds`."""

    def __init__(self, reason: str, seconds: float) -> None:
        super().__init__(reason)
        self.seconds = seconds


@dataclass(frozen=True)
class Reply:
    text: str
    truncated: bool
    input_tokens: int
    output_tokens: int


class Llm:
    """As it stands, the model inside an agent: it can't be called, and comes for its work."""

    def __init__(self, settings: Settings) -> None:
        self.name = settings.llm
        # In tokens, for a request and its reply together.
        self.window = settings.llm_context_tokens or _AGENTS_WINDOW

    def check(self) -> None:
        """Raises SetupError for what can be told without a request."""

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        """In US dollars, if it is known."""
        return None

    def complete(self, messages: Messages, schema: Schema) -> Reply:
        raise SetupError("An agent's model can't be called.")


def as_one_prompt(messages: Messages, schema: Schema) -> str:
    """For a model that takes one text. The last message is the data, and those before it are examples."""
    instructions, *examples, data = (each["content"] for each in messages)
    parts = [instructions]
    parts += (f"Example {('input', 'reply')[place % 2]}:\n{each}" for place, each in enumerate(examples))
    parts += [f"The reply's JSON Schema:\n{json.dumps(schema, separators=(',', ':'))}", f"Input:\n{data}"]
    return work_block("\n\n".join(parts))


def fault_detail(said: str, secrets: Iterable[str]) -> str:
    """The start of what a server or program said, without keys."""
    known = [
        *secrets,
        *(value.strip() for name, value in os.environ.items() if _SECRET_VARIABLE.search(name)),
    ]
    for secret in sorted((each for each in known if len(each) >= 6), key=len, reverse=True):
        said = said.replace(secret, MASK)
    return well_formed(mask_secrets(said))[:_DETAIL_CHARACTERS]
