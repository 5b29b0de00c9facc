"""Where each client keeps its configuration, and what that must hold for the client to use this memory."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from pyramid.agents.hook_events import COMPACT, END, EVENTS, FAILURE, PROMPT, START, STOP
from pyramid.agents.warm_link import DEADLINE_SECONDS
from pyramid.errors import PyramidError

CLIENTS = ("claude-code", "claude-desktop", "codex", "cursor", "gemini")
_CURSORS_EVENTS = {
    "sessionStart": START,
    "beforeSubmitPrompt": PROMPT,
    "postToolUseFailure": FAILURE,
    "stop": STOP,
    "preCompact": COMPACT,
    "sessionEnd": END,
}
_SERVER = "pyramid"
# The agent's own limit, for a hook that is too stuck to keep its deadline.
_HOOK_TIMEOUT_SECONDS = DEADLINE_SECONDS + 6
_OWN_HOOK = re.compile(r"""(?:^|[\s/\\'"])pyramid(?:\.exe)?['"]?\s(?:.*\s)?hook\s+\w+\s*$""", re.DOTALL)
_OWN_SERVER = re.compile(r"(?:^|[\s/\\-])pyramid(?:\.exe)?\s(?:.*\s)?mcp(?:\s|$)", re.DOTALL)

Config = dict[str, Any]
# The command that runs this program on the home, or None to take it out again.
Program = Sequence[str] | None


@dataclass(frozen=True)
class ConfigFile:
    path: Path
    # The top-level key under which all of our entries are.
    section: str
    change: Callable[[Config, Program], None]
    # What the client needs beside that section.
    required: Config = field(default_factory=dict)


def config_folder(client: str) -> Path:
    user = Path.home()
    if client == "claude-desktop":
        return _desktop_folder(user)
    if client == "gemini":
        return (_folder("GEMINI_CLI_HOME") or user) / ".gemini"
    variable = {"claude-code": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME"}.get(client, "")
    return _folder(variable) or user / f".{client.removesuffix('-code')}"


def config_files(client: str) -> list[ConfigFile]:
    folder, in_project = config_folder(client), partial(_set_server, flags=("--project",))
    if client == "claude-code":
        return [
            ConfigFile(folder / "settings.json", "hooks", partial(_set_hooks, events=EVENTS, has_args=True)),
            ConfigFile(
                (_folder("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json",
                "mcpServers",
                partial(in_project, typed=True),
            ),
        ]
    if client == "codex":
        # It gives a hook at its end next to no time, and every turn has been stored by then.
        hooks = partial(_set_hooks, events=(START, PROMPT, STOP, COMPACT))
        return [
            ConfigFile(folder / "config.toml", "mcp_servers", in_project),
            ConfigFile(folder / "hooks.json", "hooks", hooks),
        ]
    if client == "gemini":
        hooks = partial(_set_hooks, events=(START, "BeforeAgent", "AfterAgent", END), per_second=1_000)
        return [
            ConfigFile(folder / "settings.json", "hooks", hooks),
            ConfigFile(folder / "settings.json", "mcpServers", in_project),
        ]
    if client == "cursor":
        return [
            ConfigFile(folder / "mcp.json", "mcpServers", partial(in_project, typed=True)),
            ConfigFile(folder / "hooks.json", "hooks", _set_cursors_hooks, {"version": 1}),
        ]
    return [ConfigFile(folder / "claude_desktop_config.json", "mcpServers", _set_server)]


def _folder(variable: str) -> Path | None:
    return Path(value).expanduser() if (value := os.environ.get(variable)) else None


def _desktop_folder(user: Path) -> Path:
    if sys.platform == "darwin":
        return user / "Library" / "Application Support" / "Claude"
    if sys.platform == "win32":
        # Installed as a package, the app sees its own copy of the roaming folder.
        local = _folder("LOCALAPPDATA") or user / "AppData" / "Local"
        packaged = local.glob("Packages/Claude_*/LocalCache/Roaming/Claude")
        return next(packaged, (_folder("APPDATA") or user / "AppData" / "Roaming") / "Claude")
    return (_folder("XDG_CONFIG_HOME") or user / ".config") / "Claude"


def _set_server(servers: Config, program: Program, flags: Sequence[str] = (), typed: bool = False) -> None:
    entry = servers.get(_SERVER)
    if entry is not None and not _is_own_server(entry):
        if program:
            raise PyramidError(f'it has another server named "{_SERVER}". Rename that one first')
    elif program:
        # What a person added to the entry, such as variables, stays.
        kind = {"type": "stdio"} if typed else {}
        servers[_SERVER] = {
            **kind,
            **(entry or {}),
            "command": program[0],
            # With one space for all projects, there is no project to find.
            "args": [*program[1:], "mcp", *(() if "--space" in program else flags)],
        }
    else:
        servers.pop(_SERVER, None)


def _is_own_server(entry: object) -> bool:
    if not isinstance(entry, dict) or not isinstance(arguments := entry.get("args"), list):
        return False
    return bool(_OWN_SERVER.search(" ".join(map(str, [entry.get("command"), *arguments]))))


def _set_cursors_hooks(hooks: Config, program: Program) -> None:
    """Cursor also runs Claude Code's hooks, but only once where the command is the same."""
    for name, event in _CURSORS_EVENTS.items():
        listed = _listed(hooks, name)
        if program:
            ours = next((each for each in listed if _is_own_hook(each)), None)
            if ours is None:
                listed.append(ours := {"command": "", "timeout": _HOOK_TIMEOUT_SECONDS})
            ours["command"], hooks[name] = _command([*program, "hook", event]), listed
        elif (others := [each for each in listed if not _is_own_hook(each)]) != listed:
            hooks[name] = others
            if not others:
                del hooks[name]


def _listed(hooks: Config, event: str) -> list[Any]:
    if not isinstance(found := hooks.get(event) or [], list):
        raise PyramidError(f'"{event}" under "hooks" is not a list')
    return found


def _command(words: Sequence[str]) -> str:
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def _set_hooks(
    hooks: Config, program: Program, events: Sequence[str], has_args: bool = False, per_second: int = 1
) -> None:
    for event in events:
        groups = _listed(hooks, event)
        ours = [(group, hook) for group in groups for hook in _hooks_of(group) if _is_own_hook(hook)]
        for group, hook in ours[bool(program) :]:
            group["hooks"].remove(hook)
            if not group["hooks"]:
                groups.remove(group)
        if program:
            words = [*program, "hook", event]
            # Windows may have no POSIX shell, and `args` needs none. Older versions know only the other form.
            run = (
                {"command": words[0], "args": words[1:]}
                if sys.platform == "win32" and has_args
                else {"command": _command(words)}
            )
            if ours:
                ours[0][1].pop("args", None)
                ours[0][1].update(run)
            else:
                groups.append(
                    {"hooks": [{"type": "command", **run, "timeout": _HOOK_TIMEOUT_SECONDS * per_second}]}
                )
            hooks[event] = groups
        elif ours and not groups:
            del hooks[event]


def _hooks_of(group: object) -> list[Any]:
    hooks = group.get("hooks") if isinstance(group, dict) else None
    return hooks if isinstance(hooks, list) else []


def _is_own_hook(hook: object) -> bool:
    if not isinstance(hook, dict) or not isinstance(arguments := hook.get("args", []), list):
        return False
    return bool(_OWN_HOOK.search(" ".join(map(str, [hook.get("command"), *arguments]))))
