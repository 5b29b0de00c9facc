"""A language model behind a program, which reads a prompt on standard input and prints the reply."""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from pyramid.models.llm import (
    NO_BALANCE,
    OVERFULL,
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
    as_one_prompt,
    fault_detail,
)
from pyramid.models.llm_presets import preset_of
from pyramid.settings import UNAPPROVED, Settings
from pyramid.text.screens import WORK_TAG, WORK_VARIABLE
from pyramid.text.tokens import count_tokens

_SIGNED_OUT = re.compile(
    r"(?i)\b(?:log ?in|logged in|sign in|auth\w*|unauthori[sz]ed|api[ _-]?key|credentials)\b"
)
_WRONG_FLAG = re.compile(r"(?i)(?:unknown|unexpected|unrecognized) (?:option|argument)")
_LIMITED = re.compile(r"(?i)(?:usage|rate|session|weekly) limit|hit your limit|quota")
_LIMITED_SECONDS = 1_800.0


class CommandLlm(Llm):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._settings, self._preset = settings, preset_of(settings.llm_command)

    def check(self) -> None:
        self._program()

    def _program(self) -> Path:
        if not self._settings.may_run_command:
            raise SetupError(UNAPPROVED)
        if not (found := shutil.which(os.path.expanduser(self._preset.program))):  # noqa: PTH111 (Path drops "./")
            raise SetupError(f'The program "{self._preset.program}" of llm_command was not found.')
        return Path(found).absolute()

    @cached_property
    def _folder(self) -> TemporaryDirectory[str]:
        """Outside any project. One serves all requests, as an agent keeps a record of each folder it ran in."""
        return TemporaryDirectory(prefix=f"{WORK_TAG}-", ignore_cleanup_errors=True)

    def complete(self, messages: Messages, schema: Schema) -> Reply:
        # In JSON this is the same text. An agent would read the file that a bare @ names.
        *instructions, data = messages
        prompt = as_one_prompt([*instructions, {"content": data["content"].replace("@", r"\u0040")}], schema)
        status, printed, complaint = self._run(prompt.encode())
        if status:
            raise self._sorted(status, complaint.strip(), printed.strip())
        return Reply(printed, False, count_tokens(prompt), count_tokens(printed))

    def _run(self, prompt: bytes) -> tuple[int, str, str]:
        preset, folder, pipe = self._preset, Path(self._folder.name), subprocess.PIPE
        inherited = {
            k: v for k, v in os.environ.items() if not k.startswith(("PYRAMID_", "CLAUDE_PROJECT_DIR"))
        }
        variables = {**inherited, **preset.variables, "PWD": str(folder), WORK_VARIABLE: "1"}
        try:
            folder.mkdir(mode=0o700, exist_ok=True)
            for name, text in preset.files.items():
                (folder / name).parent.mkdir(exist_ok=True)
                (folder / name).write_text(text)
            child = subprocess.Popen(
                [self._program(), *preset.arguments],
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                cwd=folder,
                env=variables,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise SetupError(f"{self.name} can't be started: {error}") from None
        with child:
            try:
                printed, complaint = child.communicate(prompt, self._settings.llm_timeout_seconds or None)
            except subprocess.TimeoutExpired as late:
                raise TimedOutError(
                    f"{self.name} timed out (llm_timeout_seconds is {late.timeout:.0f})."
                ) from None
            finally:
                # With whatever it has started.
                with suppress(OSError):
                    os.killpg(child.pid, signal.SIGKILL) if os.name == "posix" else child.kill()
        return child.returncode, printed.decode(errors="replace"), complaint.decode(errors="replace")

    def _sorted(self, status: int, complaint: str, printed: str) -> LlmError:
        """Only by its last lines, since a program may echo the prompt before them."""
        lines = [
            line
            for each in (printed, complaint)
            for line in each.rpartition(f"</{WORK_TAG}>")[2].splitlines()[-3:]
        ]
        said = " ".join(" ".join(lines).split())
        detail = fault_detail(said, self._settings.llm_command[1:])
        if NO_BALANCE.search(said):
            return SetupError(f"The account of {self.name} has no balance left: {detail}")
        if _LIMITED.search(said):
            return NotNowError(f"{self.name} has reached a limit: {detail}", _LIMITED_SECONDS)
        if _SIGNED_OUT.search(said) or _WRONG_FLAG.search(complaint):
            return SetupError(f"{self.name} is not signed in, or needs updating: {detail}")
        if OVERFULL.search(said):
            return OverfullError(f"The request does not fit the context window of {self.name}.")
        return ServiceError(f"{self.name} ended with status {status}: {detail or 'it said nothing.'}")
