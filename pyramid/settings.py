"""Settings: `config.toml`, overridden by `PYRAMID_*` variables, then by arguments."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any

from pyramid.errors import PyramidError
from pyramid.text.encodings import decoded
from pyramid.text.times import zone_named

# As `llm_model`: no model is called, and the work waits for an agent to take it.
AGENT = "agent"
UNAPPROVED = (
    "config.toml names an llm_command that is not approved on this machine. See `pyramid llm approve`."
)
# An agent or a program is slow to start on each request, and has a large window.
_FOR_AN_AGENT: dict[str, Any] = {"llm_batch_messages": 60, "llm_timeout_seconds": 600}
_SWITCHES = {"1": True, "true": True, "yes": True, "on": True}
_SWITCHES |= {"0": False, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class Settings:
    db_dir: str = ""
    database_url: str = field(default="", repr=False)
    database_connections: int = 20
    working_copy: bool = True
    durable: bool = False
    mask_secrets: bool = True
    seal_key_file: str = ""
    embedding_model: str = "all-MiniLM-L6-v2"
    embedding_base_url: str = ""
    fetch_multilingual: bool = True
    owner_names: tuple[str, ...] = ()
    refresh_messages: int = 5
    idle_seconds: int = 5
    message_retention_days: int = 0
    atom_retention_days: int = 0
    startup_budget: int = 800
    prompt_budget: int = 400
    ignored_projects: tuple[str, ...] = ()
    # None: as the home began. See `Layout.person_travels`.
    person_travels: bool | None = None
    warm_seconds: int = 900
    allowed_hosts: tuple[str, ...] = ()
    requests_per_minute: int = 0
    json_logs: bool = False
    openai_upstream: str = "https://api.openai.com/v1"
    anthropic_upstream: str = "https://api.anthropic.com"
    llm_model: str = ""
    llm_command: tuple[str, ...] = ()
    llm_base_url: str = ""
    llm_context_tokens: int = 0
    llm_answer_rounds: int = 3
    llm_timeout_seconds: int = 120
    llm_batch_messages: int = 20
    llm_daily_tokens: int = 500_000
    llm_daily_cost: float = 1.0
    # A JSON object.
    llm_parameters: str = field(default="", repr=False)
    time_zone: str = ""
    # No setting, and no file can give it: it is worked out from where the command came from.
    may_run_command: bool = False

    @property
    def llm(self) -> str:
        """The name of the model that is set, in whichever way. A command's arguments may hold a key."""
        return Path(self.llm_command[0]).name if self.llm_command else self.llm_model

    @property
    def calls_llm(self) -> bool:
        return bool(self.llm_command) or self.llm_model not in ("", AGENT)


NAMES = tuple(each.name for each in fields(Settings) if each.name != "may_run_command")


def load_settings(
    home: Path, arguments: Mapping[str, object], variables: Mapping[str, str] = os.environ
) -> Settings:
    file = home / "config.toml"
    given = [(name, value, str(file)) for name, value in _flat(_read(file))]
    for name in NAMES:
        if text := variables.get(variable := f"PYRAMID_{name.upper()}"):
            given.append((name, text, variable))
    for variable in variables:
        if variable.startswith("PYRAMID_") and variable[8:].lower() not in (*NAMES, "home"):
            _warn_if_mistyped(variable, (*NAMES, "home"))
    given += [(name, value, "settings") for name, value in _flat(arguments)]
    values: dict[str, Any] = {}
    sources: dict[str, int] = {}
    for name, value, where in given:
        if name not in NAMES:
            raise PyramidError(f'{where}: there is no setting "{name}". The settings are {", ".join(NAMES)}.')
        values[name] = _convert(name, value, where)
        sources[name] = 0 if where == str(file) else 2 if where == "settings" else 1
    if sources.get("llm_model", 0) > sources.get("llm_command", 0):
        values["llm_command"] = ()
    if command := values.get("llm_command"):
        from pyramid.approvals import is_approved

        values["may_run_command"] = sources["llm_command"] > 0 or is_approved(home, command)
    return Settings(**(_FOR_AN_AGENT if command or values.get("llm_model") == AGENT else {}) | values)


@cache
def _warn_if_mistyped(variable: str, names: tuple[str, ...]) -> None:
    import difflib
    import logging

    for name in difflib.get_close_matches(variable[8:].lower(), names, 1, 0.85):
        logging.getLogger("pyramid").warning(
            "%s is no setting. Did you mean PYRAMID_%s?", variable, name.upper()
        )


def _flat(values: Mapping[str, object]) -> Iterator[tuple[str, object]]:
    """`llm.model`, and `model` in the table `llm`, are both `llm_model`."""
    for name, value in values.items():
        if isinstance(value, Mapping) and str(name).replace(".", "_") != "llm_parameters":
            yield from ((f"{name}_{inner}", each) for inner, each in value.items())
        else:
            yield str(name).replace(".", "_"), value


def _read(file: Path) -> dict[str, Any]:
    if not file.is_file():
        return {}
    import tomllib

    try:
        data = file.read_bytes()
        return tomllib.loads(decoded(data).replace("\r\n", "\n").replace("\r", "\n"))
    except (OSError, ValueError, RecursionError) as error:
        raise PyramidError(f"{file} can't be read as TOML: {error}") from None


def _convert(name: str, value: object, where: str) -> object:
    default, text = getattr(Settings, name), str(value).strip()
    if name == "llm_parameters" and text:
        with suppress(ValueError, TypeError, RecursionError):
            if isinstance(given := json.loads(text) if isinstance(value, str) else value, Mapping):
                return json.dumps(dict(given))
        expected = 'a table or a JSON object, such as {"reasoning_effort": "low"}'
    elif name == "llm_command":
        import shlex

        with suppress(ValueError):
            words = shlex.split(value, posix=os.name == "posix") if isinstance(value, str) else value
            if isinstance(words, list | tuple) and all(isinstance(each, str | Path) for each in words):
                return tuple(str(each) if os.name == "posix" else str(each).strip('"') for each in words)
        expected = "a program and its arguments, as a list or with every quote closed"
    elif name == "time_zone" and text:
        with suppress(KeyError, ValueError, OSError):
            zone_named(text)
            return text
        expected = "the name of a time zone, such as America/Los_Angeles"
    elif isinstance(default, bool | None):
        if text.lower() in _SWITCHES:
            return _SWITCHES[text.lower()]
        expected = "true or false"
    elif isinstance(default, int):
        digits = 12 if name.endswith("_tokens") else 6
        if text.isdecimal() and len(text) <= digits:
            return int(text)
        expected = f"a whole number from 0 to {'9' * digits}"
    elif isinstance(default, float):
        if re.fullmatch(r"\d{1,6}(\.\d*)?(e-\d\d?)?|\.\d+", text):
            return float(text)
        expected = "a number from 0 to 999999, such as 2.50"
    elif isinstance(default, tuple):
        items = value.split(",") if isinstance(value, str) else value
        if isinstance(items, list | tuple) and all(isinstance(item, str) for item in items):
            return tuple(item.strip() for item in items if item.strip())
        expected = "a list of names"
    elif isinstance(value, str | Path):
        return text
    else:
        expected = "text"
    raise PyramidError(f'{where}: "{name}" is {value!r}; it must be {expected}.')
