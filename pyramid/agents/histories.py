"""Which agents are on this machine, and where they keep their logs."""

from __future__ import annotations

import shutil
from dataclasses import dataclass
from pathlib import Path

from pyramid.agents.clients import CLIENTS, config_folder
from pyramid.text.screens import WORK_TAG

# Within each client's folder. Subagents' logs hold no person's words.
_LOGS = {
    "claude-code": ("projects/*/*.jsonl",),
    "codex": ("sessions/**/rollout-*.jsonl*", "archived_sessions/**/rollout-*.jsonl*"),
    "cursor": ("projects/*/agent-transcripts/*.jsonl", "projects/*/agent-transcripts/*/*.jsonl"),
    "gemini": ("tmp/*/chats/session-*.json*",),
}
_PROGRAMS = {"claude-code": "claude", "codex": "codex", "cursor": "cursor", "gemini": "gemini"}


@dataclass(frozen=True)
class Agent:
    client: str
    folder: Path
    # Oldest first.
    logs: list[Path]


def find_agents() -> list[Agent]:
    found = []
    for client in CLIENTS:
        folder = config_folder(client)
        if folder.is_dir() or (client in _PROGRAMS and shutil.which(_PROGRAMS[client])):
            logs = [
                file for pattern in _LOGS.get(client, ()) for file in folder.glob(pattern) if file.is_file()
            ]
            # Gemini CLI keeps a log even of the LLM's work, under the name of its folder.
            logs = [file for file in logs if not file.parent.parent.name.startswith(WORK_TAG)]
            found.append(Agent(client, folder, sorted(logs, key=lambda file: file.stat().st_mtime)))
    return found
