"""Choosing a home's LLM: what is at hand, and writing the choice into `config.toml`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import tomlkit

from pyramid.approvals import approve, is_relative
from pyramid.errors import PyramidError
from pyramid.home import files
from pyramid.home.layout import Layout, find_layout
from pyramid.memory.parts import llm_choice, llm_presets
from pyramid.text.encodings import UTF_8

NONE = "none"


def offers() -> list[llm_choice.Offer]:
    return list(llm_choice.offers())


def use(layout: Layout, name: str | None, command: Sequence[str] = ()) -> None:
    """A preset's name, a model's, or with no name a command. To choose a command here is to approve it."""
    presets = {word: key for key, each in llm_presets.PRESETS.items() for word in (key, each.program)}
    command = [presets[name]] if name in presets else command
    if command and is_relative(command[0]):
        command = [str(Path(command[0]).absolute()), *command[1:]]
    servers = (
        [each.base_url for each in offers() if each.base_url] if (name or "").startswith("ollama") else []
    )
    chosen = {"command": [*command]} if command else {} if name == NONE else {"model": name}
    _write(layout, {**chosen, **({"base_url": servers[0]} if servers else {})})
    if command:
        approve(layout.home, command)


def fault_of(layout: Layout) -> str | None:
    return llm_choice.command_fault(layout.settings)


def command_in_file(layout: Layout) -> tuple[str, ...]:
    if not (command := find_layout(layout.home, layout.name, {}, {}).settings.llm_command):
        raise PyramidError(f"{layout.home / 'config.toml'} has no llm_command.")
    return command


def _write(layout: Layout, values: dict[str, object]) -> None:
    """All else in the file stays as it is. An address stays only with its provider, or it would get another's key."""
    path = layout.home / "config.toml"
    old = files.read(path) if path.is_file() else None
    config = tomlkit.parse(old.text.replace("\r\n", "\n").replace("\r", "\n") if old else "")
    table = config.get("llm", {})
    models = (config.get("llm_model", table.get("model", "")), values.get("model", ""))
    before, after = (str(each).partition("/")[0] for each in models)
    for name in {"model", "command", *values, *["base_url"] * (before not in ("", after))}:
        for holder, key in ((config, f"llm_{name}"), (config, f"llm.{name}"), (table, name)):
            if key in holder:
                del holder[key]
    for name, value in values.items():
        config.setdefault("llm", tomlkit.table())[name] = value
    layout.default.create()
    if not files.write(
        path, tomlkit.dumps(config), old.encoding if old else UTF_8, old.hash if old else None
    ):
        raise PyramidError(f"{path} changed just now. Nothing was changed; try again.")
