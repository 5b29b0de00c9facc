"""Replay one engineer's Claude Code logs, in order, through the real hooks. Write down all that the agent is told.

It labels nothing: give OUT/replay.md to a judge. It also times each hook beside a bare start of Python.
"""

from __future__ import annotations

import argparse
import json
import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import mean, median
from typing import Any

from pyramid import Memory
from pyramid.messages.importers.claude_code import ClaudeCodeLog
from pyramid.text.tokens import count_tokens

_SHOWN_CHARACTERS = 700


class Replay:
    def __init__(self, out: Path) -> None:
        self.home, self.project, self._out = out / "home", out / "cli", out
        (self.project / ".git").mkdir(parents=True)
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.added: list[int] = []
        self.lines: list[str] = []

    def conversation(self, number: int, records: list[dict[str, Any]]) -> None:
        log, reader, unread = self._out / f"{number}.jsonl", ClaudeCodeLog(), False
        branch = next((each["gitBranch"] for each in records if each.get("gitBranch")), "main")
        (self.project / ".git/HEAD").write_text(f"ref: refs/heads/{branch}\n", encoding="utf-8")
        briefing = self._hook("SessionStart", log, source="startup")
        self.lines += [
            f"\n# Log {number}, {_began(records)}, on {branch}\n\nGIVEN AT THE START:\n{briefing}\n"
        ]
        reply = ""
        for line, record in enumerate(records):
            for part in (part for draft in reader.read(record, line) for part in draft.parts):
                if part.role in ("user", "system"):
                    self.lines += [f"AGENT: {reply[:_SHOWN_CHARACTERS]!r}"] * bool(reply)
                    self._stop(log, "Stop") if unread else None
                    added, reply, unread = self._hook("UserPromptSubmit", log, prompt=part.text), "", False
                    self.added.append(count_tokens(added))
                    self.lines += [
                        f"PROMPT: {part.text[:_SHOWN_CHARACTERS]!r}",
                        *[f"ADDED: {added}"] * bool(added),
                    ]
                reply = part.text if part.role == "assistant" else reply
                unread |= part.role == "assistant"
            with log.open("a", encoding="utf-8") as file:
                file.write(json.dumps(record) + "\n")
        self.lines += [f"AGENT: {reply[: 2 * _SHOWN_CHARACTERS]!r}"] * bool(reply)
        self._stop(log, "SessionEnd")

    def _stop(self, log: Path, event: str) -> None:
        """A person takes a few seconds over the next prompt, in which the worker catches up."""
        self._hook(event, log)
        for space in self.home.glob("spaces/*"):
            with Memory(self.home, space=space.name, background=False) as memory:
                while memory._store.has_work() or memory._store.index.count_unembedded():
                    time.sleep(0.05)

    def _hook(self, event: str, log: Path, **fields: str) -> str:
        given = {"session_id": log.stem, "transcript_path": str(log), "cwd": str(self.project), **fields}
        self._timed("bare Python", ["-c", "pass"], "")
        output = self._timed(
            event, ["-P", "-m", "pyramid", "--home", str(self.home), "hook", event], json.dumps(given)
        )
        return str(json.loads(output)["hookSpecificOutput"]["additionalContext"]) if output else ""

    def _timed(self, name: str, words: list[str], given: str) -> bytes:
        began = time.perf_counter()
        done = subprocess.run(
            [sys.executable, *words], input=given.encode(), stdout=subprocess.PIPE, check=True
        )
        self.seconds[name].append(time.perf_counter() - began)
        return done.stdout


def _began(records: list[dict[str, Any]]) -> str:
    return str(min(each["timestamp"] for each in records if each.get("timestamp")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path, help="a folder of logs")
    parser.add_argument("out", type=Path, help="a new folder")
    given = parser.parse_args()
    logs = [[*map(json.loads, file.read_bytes().splitlines())] for file in given.logs.glob("*.jsonl")]
    replay = Replay(given.out.absolute())
    try:
        for number, records in enumerate(sorted(logs, key=_began), 1):
            replay.conversation(number, records)
    finally:
        (given.out / "replay.md").write_text("\n".join(replay.lines), encoding="utf-8")
        os.kill(json.loads((replay.home / "db/warm.json").read_bytes())["pid"], signal.SIGTERM)
    silent = replay.added.count(0)
    print(
        f"{len(replay.added)} prompts: {silent} got nothing, and the mean added is {mean(replay.added):.0f} tokens"
    )
    for name, seconds in replay.seconds.items():
        ratio = median(seconds) / median(replay.seconds["bare Python"])
        print(f"{name}: median {median(seconds) * 1000:.0f} ms, {ratio:.1f} times a bare start")


if __name__ == "__main__":
    main()
