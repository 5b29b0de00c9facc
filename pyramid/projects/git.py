"""Asking git about a repository, with commands that run none of the programs that its settings may name."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pyramid.errors import PyramidError

# Older history is seldom asked about, and each commit costs an atom and two vectors.
MOST_COMMITS = 5_000
_SECONDS = 300
_HARMLESS = ("core.fsmonitor=false", "log.showSignature=false", "log.follow=false", "protocol.allow=never")
_LOG = (
    "log",
    "--no-renames",
    "--no-ext-diff",
    "--no-textconv",
    "--no-notes",
    "--no-color",
    "--encoding=UTF-8",
)
_REVERTS = re.compile(r"(?im)^\W*(?:this )?reverts?(?: commit)?:?\s+([0-9a-f]{7,64})\b")
_REVERT_SUBJECT = re.compile(r'(?i)revert:? "?(.+?)"?(?: \(#\d+\))?')


@dataclass(frozen=True)
class Commit:
    id: str
    at: datetime
    parents: tuple[str, ...]
    text: str
    files: tuple[str, ...]

    @property
    def subject(self) -> str:
        return self.text.partition("\n")[0].strip()


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.head = self._ask("rev-parse", "--verify", "--quiet", "HEAD", may_fail=True).strip()

    def first_commit(self) -> str:
        return self._ask("rev-list", "--max-parents=0", "--first-parent", self.head, "--").strip()

    def files(self, scope: str) -> list[str]:
        listed = self._ask("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", scope or ".")
        return sorted(set(listed.split("\0")) - {""})

    def blobs(self, scope: str) -> dict[str, str]:
        entries = self._ask("ls-tree", "-rz", self.head, "--", scope or ".").split("\0") if self.head else []
        return {path: about.split()[2] for about, _, path in (e.partition("\t") for e in entries) if path}

    def history(self, scope: str, limit: int = MOST_COMMITS) -> list[Commit]:
        """Newest first."""
        form = "--format=%x00%x00%H %at %P%x00%B"
        paths = ["--full-history", "--", scope] if scope else ["--"]
        output = self._ask(
            *_LOG, "--root", "--topo-order", "--name-only", "-z", form, f"-{limit}", self.head, *paths
        )
        commits = []
        for entry in re.split(r"\0\0(?=[0-9a-f]{40,64} \d* )", output)[1:]:
            about, text, *files = entry.split("\0")
            id, seconds, *parents = about.split(" ")
            at = datetime.fromtimestamp(min(int(seconds or 0), 2**33), UTC)
            names = tuple(name.lstrip("\n") for name in files if name.strip())
            commits.append(Commit(id, at, tuple(filter(None, parents)), text.strip(), names))
        return commits

    def renames(self) -> list[tuple[str, str]]:
        """Each path that was renamed, and its next name. Oldest first."""
        options = ("--find-renames", "--diff-filter=R", "--name-status", "-z", "--format=", "--reverse")
        output = self._ask(*_LOG, *options, f"-{MOST_COMMITS}", self.head, "--")
        return re.findall(r"R\d+\0([^\0]+)\0([^\0]+)\0", output)

    def _ask(self, *words: str, may_fail: bool = False) -> str:
        if (program := shutil.which("git")) is None or not Path(program).is_absolute():
            raise PyramidError("git is not installed")
        # A git hook that calls us has set these for its own repository.
        places = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
        environment = {name: value for name, value in os.environ.items() if name not in places}
        environment |= {"GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0", "GIT_ALLOW_PROTOCOL": "none"}
        settings = [word for each in _HARMLESS for word in ("-c", each)]
        command = [
            program,
            "--no-pager",
            "--literal-pathspecs",
            "-C",
            str(self.root),
            "--work-tree=.",
            *settings,
        ]
        try:
            done = subprocess.run(
                [*command, *words],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env=environment,
                timeout=_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise PyramidError(f"git failed: {error}") from None
        if done.returncode and (done.stderr or not may_fail):
            reason = done.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise PyramidError(f"git failed: {reason}")
        return done.stdout.decode(errors="replace")


def is_blob(data: bytes, id: str) -> bool:
    """Whether these are the committed bytes. `git status` would tell, but it runs the repository's filters."""
    algorithm = "sha1" if len(id) == 40 else "sha256"
    forms = (data, data.replace(b"\r\n", b"\n"))
    return any(hashlib.new(algorithm, b"blob %d\0%b" % (len(each), each)).hexdigest() == id for each in forms)


def reverts_in(history: Sequence[Commit]) -> dict[str, str]:
    """For each commit that is undone, the revert that undid it. A revert that was reverted undoes nothing."""
    by_id = {commit.id: commit for commit in history}
    undone: dict[str, str] = {}
    for place, commit in enumerate(history):
        if commit.id in undone:
            continue
        named = tuple(each.lower() for each in _REVERTS.findall(commit.text))
        targets = [each for each in history[place + 1 :] if each.id.startswith(named)] if named else []
        # A squash merge keeps the subject of a revert, and loses the id.
        if not targets and (found := _REVERT_SUBJECT.fullmatch(commit.subject)):
            earlier = history[place + 1 :]
            targets = [e for e in earlier if found[1] in (e.subject, re.sub(r" \(#\d+\)$", "", e.subject))][
                :1
            ]
        for target in targets:
            brought = _ancestry(target.parents[1:], by_id) if target.parents[1:] else set()
            for id in (target.id, *(brought and brought - _ancestry(target.parents[:1], by_id))):
                undone.setdefault(id, commit.id)
    return undone


def _ancestry(ids: Sequence[str], by_id: dict[str, Commit]) -> set[str]:
    found, waiting = set(), list(ids)
    while waiting:
        if (id := waiting.pop()) in by_id and id not in found:
            found.add(id)
            waiting += by_id[id].parents
    return found
