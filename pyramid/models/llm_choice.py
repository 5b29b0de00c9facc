"""The model that the settings name, and the others that this machine has at hand."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

from pyramid.models.llm import Llm, SetupError
from pyramid.models.llm_api import ApiLlm
from pyramid.models.llm_command import CommandLlm
from pyramid.models.llm_presets import PRESETS
from pyramid.settings import AGENT, Settings

_OLLAMAS_PORT = 11434
_OLLAMAS_OFFERED = 5


@dataclass(frozen=True)
class Offer:
    # As `pyramid llm use` takes it.
    name: str
    about: str
    base_url: str = ""


def llm_for(settings: Settings) -> Llm:
    return (CommandLlm if settings.llm_command else ApiLlm if settings.calls_llm else Llm)(settings)


def command_fault(settings: Settings) -> str | None:
    try:
        if settings.llm_command:
            CommandLlm(settings).check()
    except SetupError as fault:
        return str(fault)
    return None


def offers() -> Iterator[Offer]:
    for name, preset in PRESETS.items():
        if shutil.which(preset.program):
            yield Offer(name, f"runs `{preset.program}` in the background, on your account there")
    if (host := os.environ.get("OLLAMA_HOST", "")) or shutil.which("ollama"):
        yield from _of_ollama(host)
    yield Offer(AGENT, "the work waits until you ask your agent to do it")


def _of_ollama(host: str) -> list[Offer]:
    try:
        address = urlsplit(host if "://" in host else f"http://{host}")
        name = address.hostname if address.hostname not in (None, "0.0.0.0") else "127.0.0.1"
        port = address.port or _OLLAMAS_PORT
        with closing(HTTPConnection(str(name), port, timeout=1)) as connection:
            connection.request("GET", "/api/tags")
            models = [str(each["name"]) for each in json.load(connection.getresponse())["models"]]
    except (OSError, HTTPException, ValueError, LookupError, TypeError):
        return []
    writing = [each for each in models if "embed" not in each][:_OLLAMAS_OFFERED]
    return [Offer(f"ollama_chat/{each}", f"on Ollama at {name}", f"http://{name}:{port}") for each in writing]
