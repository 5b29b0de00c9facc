"""How each coding agent's program is run for one reply: no tools, hooks, servers or saved session, where it allows."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Preset:
    program: str
    arguments: tuple[str, ...]
    # Written into its empty working folder.
    files: Mapping[str, str] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)


_CODEX_FEATURES = (
    *("hooks", "shell_tool", "apps", "plugins", "multi_agent", "multi_agent_v2"),
    *("view_image", "image_generation", "sleep_tool", "goals"),
)

PRESETS = {
    # Not --bare, which would skip a subscription's login too.
    "claude-code": Preset(
        "claude",
        (
            *("--print", "--tools", "", "--strict-mcp-config", "--disable-slash-commands"),
            *("--settings", json.dumps({"disableAllHooks": True})),
            *("--no-session-persistence", "--output-format", "text"),
        ),
    ),
    # It has no one switch for tools, so the sandbox stays too. `--disable` would fail on a feature that it lacks.
    "codex-cli": Preset(
        "codex",
        (
            *("exec", "--ephemeral", "--skip-git-repo-check", "--ignore-user-config"),
            *("--sandbox", "read-only", "--color", "never"),
            *(word for name in _CODEX_FEATURES for word in ("--config", f"features.{name}=false")),
            *("--config", 'web_search="disabled"', "--config", "project_doc_max_bytes=0"),
            *("--config", "agents.enabled=false"),
        ),
    ),
    # Only a trusted folder's settings switch tools and hooks off. An empty list of servers would allow them all.
    "gemini-cli": Preset(
        "gemini",
        (
            *("--extensions", "none", "--allowed-mcp-server-names", "none", "--output-format", "text"),
            *("--prompt", "Reply as the instructions above ask."),
        ),
        {".gemini/settings.json": json.dumps({"hooksConfig": {"enabled": False}, "tools": {"core": []}})},
        {"GEMINI_CLI_TRUST_WORKSPACE": "true"},
    ),
}


def preset_of(command: Sequence[str]) -> Preset:
    """A preset's name may be followed by more arguments. Its bare program alone means the preset too."""
    first, *rest = command
    bare = (each for each in PRESETS.values() if each.program == first and not rest)
    found = PRESETS.get(first) or next(bare, Preset(first, ()))
    return Preset(found.program, (*found.arguments, *rest), found.files, found.variables)
