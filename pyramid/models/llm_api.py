"""A language model behind litellm: a request, its price and its window."""

from __future__ import annotations

import json
import logging
import math
import os
import re
import threading
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from types import ModuleType
from typing import Any

from pyramid.models.llm import (
    NO_BALANCE,
    OVERFULL,
    BadReplyError,
    Llm,
    LlmError,
    Messages,
    NotNowError,
    OverfullError,
    Reply,
    Schema,
    ServiceError,
    SetupError,
    TimedOutError,
    fault_detail,
)
from pyramid.models.llm_listing import listing
from pyramid.settings import Settings
from pyramid.text.tokens import count_tokens
from pyramid.text.unicode import well_formed

KEY_VARIABLE = "PYRAMID_LLM_API_KEY"
# Room for a batch's atoms, and for a reasoning model's thoughts before them.
_LONGEST_REPLY = 16_000
_SHORTEST_REPLY = 512
# Ollama cuts a longer request short without a word, whatever the model could take.
_OLLAMAS_WINDOW = 4_096
_UNLISTED_WINDOW = 8_192
# The pauses between tries when the service is busy or broken. A longer Retry-After is not slept through.
_PAUSES = (0.5, 1.5)
_LONGEST_SLEEP = 20.0
_LONGEST_RETRY_AFTER = 86_400.0

_loading = threading.Lock()


def _litellm() -> ModuleType:
    # As it comes, importing it fetches a price list and reads a .env file, and its logs quote requests.
    os.environ.update(
        LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_OFFLINE_MODE="true", LITELLM_MODE="PRODUCTION"
    )
    with _loading:
        try:
            import litellm
        except ImportError:
            raise SetupError(
                "A model is set, but litellm is not installed. Install memory-pyramid with its llm extra."
            ) from None
    vars(litellm).update(suppress_debug_info=True, telemetry=False, disable_hf_tokenizer_download=True)
    logging.getLogger("LiteLLM").disabled = True
    return litellm


class ApiLlm(Llm):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._base_url = settings.llm_base_url or None
        self._timeout = settings.llm_timeout_seconds or None
        self._takes_schemas = True
        self._given: dict[str, Any] = json.loads(settings.llm_parameters or "{}")
        self._defaults = ["temperature", *["max_tokens"] * ("max_completion_tokens" not in self._given)]
        self._listed = listing(self.name)
        is_ollamas_own = self.name.startswith("ollama")
        usual = (
            _OLLAMAS_WINDOW if is_ollamas_own or ":11434" in settings.llm_base_url else self._listed.window
        )
        asked = self._given.get("num_ctx")
        self.window = (
            settings.llm_context_tokens or (asked if isinstance(asked, int) else usual) or _UNLISTED_WINDOW
        )
        self._options = {"num_ctx": self.window} if is_ollamas_own else {}

    def check(self) -> None:
        _litellm()

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        prices = self._listed.prices
        return input_tokens * prices[0] + output_tokens * prices[1] if prices else None

    def complete(self, messages: Messages, schema: Schema) -> Reply:
        litellm, pauses = _litellm(), list(_PAUSES)
        with_schema = self._takes_schemas
        while True:
            try:
                response = litellm.completion(**self._request(messages, schema if with_schema else None))
            except Exception as error:
                fault, status = self._sorted(error), getattr(error, "status_code", None)
                if status in (400, 422) and isinstance(fault, BadReplyError) and self._gives_way(str(error)):
                    continue
                if with_schema and status in (400, 422) and isinstance(fault, BadReplyError):
                    # Servers refuse a schema in many wordings. The prompt gives the form too.
                    with_schema = False
                    continue
                if not isinstance(fault, ServiceError) or status == 408:
                    raise fault from None
                asked = _retry_after(error)
                if asked > _LONGEST_SLEEP:
                    raise NotNowError(
                        f"{self.name} asked for a pause of {asked:.0f} seconds.", asked
                    ) from None
                if not pauses:
                    raise fault from None
                time.sleep(max(asked, pauses.pop(0)))
            else:
                self._takes_schemas = with_schema
                return _reply(response, messages)

    def _gives_way(self, refusal: str) -> bool:
        """litellm knows what a model takes only by its name, which a gateway may have changed."""
        refused = [name for name in self._defaults if name in refusal and name not in self._given]
        for name in refused[:1]:
            self._defaults.remove(name)
            self._defaults += ["max_completion_tokens"] * (name == "max_tokens")
        return bool(refused)

    def _request(self, messages: Messages, schema: Schema | None) -> dict[str, Any]:
        left = max(self.window - sum(count_tokens(each["content"]) for each in messages), _SHORTEST_REPLY)
        room = min(left, self._listed.longest_reply or left, _LONGEST_REPLY)
        defaults = {name: 0 if name == "temperature" else room for name in self._defaults} | self._options
        key, model = os.environ.get(KEY_VARIABLE, "").strip(), self.name
        if self._base_url and model.partition("/")[0] not in _litellm().provider_list:
            model = f"{'anthropic' if model.startswith('claude') else 'openai'}/{model}"
        if self._base_url and model.startswith("openai/") and not os.environ.get("OPENAI_API_KEY"):
            # The client insists on a key, even for a server that takes none.
            key = key or "none"
        form = {
            "type": "json_schema",
            "json_schema": {"name": "reply", "strict": True, "schema": schema and _strict(schema)},
        }
        return {
            "model": model,
            "messages": [dict(each) for each in messages],
            "api_base": self._base_url,
            "api_key": key or None,
            "timeout": self._timeout,
            "max_retries": 0,
            "drop_params": True,
            **({"response_format": form} if schema else {}),
            **{name: each for name, each in (defaults | self._given).items() if each is not None},
            # Or litellm would drop those that it does not expect of this model.
            "allowed_openai_params": [name for name, each in self._given.items() if each is not None],
        }

    def _sorted(self, error: Exception) -> LlmError:
        status, said = getattr(error, "status_code", None), str(error)
        if status == 402 or NO_BALANCE.search(f"{said} {getattr(error, 'body', '')}"):
            return SetupError(
                f"The account for {self.name} has no balance left. Add to it, or set another model."
            )
        if status in (401, 403) or re.search(r"(?i)api[ _-]?key|credentials", said):
            # Providers quote the key that they refuse, in whole or in part.
            return SetupError(
                f"{self.name} refused the key, or has none. Set {KEY_VARIABLE} or the provider's own variable."
            )
        if "LLM Provider NOT provided" in said:
            return SetupError(
                f'litellm knows no model "{self.name}". Name its provider, as in ollama/llama3.'
            )
        if status == 408:
            return TimedOutError(f"{self.name} timed out (llm_timeout_seconds is {self._timeout}).")
        if status != 429 and (status == 413 or OVERFULL.search(said)):
            # A server may count the room for the reply too, so a smaller batch alone would not help.
            self.window = min(self.window, max(self.window // 2, _OLLAMAS_WINDOW))
            return OverfullError(
                f"The request does not fit the context window of {self.name} (llm_context_tokens)."
            )
        plain = re.sub(r"^(?:litellm\.)?(?:\w*(?:Error|Exception)(?::| -) )+", "", said.partition("\n")[0])
        detail = fault_detail(plain, re.split(r"[/:@?&=]", self._base_url or ""))
        if status in (404, 405):
            return SetupError(f"{self.name} answered {status}. Check llm_model and llm_base_url: {detail}")
        if status in (400, 422):
            return BadReplyError(f"{self.name} refused the request: {detail}")
        if re.search(r"(?i)connection error|connection refused|failed to connect", said):
            return ServiceError(f"{self.name} can't be reached. Check the network and llm_base_url.")
        return ServiceError(f"{self.name} answered {status or 'nothing usable'}: {detail}")


def _strict(schema: Schema) -> Schema:
    """A provider that enforces a schema wants every field to be required."""
    if "items" in schema:
        return {**schema, "items": _strict(schema["items"])}
    if "properties" not in schema:
        return schema
    fields = {name: _strict(each) for name, each in schema["properties"].items()}
    return {**schema, "properties": fields, "required": list(fields), "additionalProperties": False}


def _retry_after(error: Exception) -> float:
    """In seconds. The header holds either those or a date."""
    response = getattr(error, "response", None)
    headers = getattr(error, "litellm_response_headers", None) or getattr(response, "headers", None) or {}
    given, seconds = str(headers.get("retry-after", 0)), 0.0
    with suppress(ValueError, OverflowError):
        seconds = float(given) if ":" not in given else parsedate_to_datetime(given).timestamp() - time.time()
    return min(seconds, _LONGEST_RETRY_AFTER) if math.isfinite(seconds) else 0.0


def _reply(response: Any, messages: Messages) -> Reply:
    choice = next(iter(response.choices or ()), None)
    text = well_formed(str(choice.message.content or "")) if choice else ""
    usage = getattr(response, "usage", None)
    # A server that reports no usage must still count against the cap.
    return Reply(
        text,
        truncated=bool(choice) and getattr(choice, "finish_reason", None) == "length",
        input_tokens=getattr(usage, "prompt_tokens", 0) or sum(count_tokens(m["content"]) for m in messages),
        output_tokens=getattr(usage, "completion_tokens", 0) or count_tokens(text),
    )
