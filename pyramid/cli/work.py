"""`work`: how an agent does the LLM's work. With no space named, it covers the person's and their projects'."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from pyramid.cli.flags import Add
from pyramid.cli.output import show, warn
from pyramid.errors import PyramidError
from pyramid.home.layout import DEFAULT_SPACE, built_in_template, find_layout
from pyramid.memory import Memory
from pyramid.memory.home import Home
from pyramid.memory.llm_work import holder_of, next_among
from pyramid.text.encodings import decoded
from pyramid.text.limits import REPLY_CHARACTERS
from pyramid.text.owners import is_project_key

_SKILL = "pyramid-work"


def declare(add: Add) -> None:
    command = add(
        "work",
        work,
        "take a piece of the LLM's work, or hand one in",
        'For llm_model = "agent". `work next` prints a piece, `work submit ID FILE` hands in its reply, '
        "and `work skill [FOLDER]` prints the skill that tells an agent how, or installs it.",
        opens_home=False,
    )
    command.add_argument("action", choices=("next", "submit", "skill"))
    command.add_argument("words", nargs="*", metavar="ARGUMENT", help="FILE may be - for standard input")
    command.add_argument("--again", action="store_true", help="take back pieces that were never handed in")


def work(options: Namespace) -> None:
    counts = {"next": (0,), "submit": (2,), "skill": (0, 1)}
    if len(options.words) not in counts[options.action]:
        options.usage_error("write `work next`, `work submit ID FILE` or `work skill [FOLDER]`")
    if options.action == "skill":
        return _skill(options)
    with closing(_memories(options)) as memories:
        if options.action == "submit":
            reply = _read(options.words[1])
            job = holder_of(options.words[0], memories).submit_work(options.words[0], reply)
            held = (
                f" {job.held_back} held back or set aside, for the user to see in `pyramid proposals`."
                * bool(job.held_back)
            )
            return show(options, job, f"Accepted.{held}")
        assignment, why_not = next_among(memories, options.again)
    show(options, assignment, [f"id: {assignment.id}", assignment.prompt] if assignment else [])
    return None if assignment else warn(why_not)


def _memories(options: Namespace) -> Generator[Memory, None, None]:
    layout = find_layout(options.home, options.space, {})
    with Memory(layout.home, space=layout.name, background=False) as memory:
        yield memory
    with closing(Home(layout)) as home:
        projects = [
            each.name for each in home.spaces() if is_project_key(each.name) and layout.space == DEFAULT_SPACE
        ]
    for name in projects:
        with Memory(layout.home, space=name, background=False) as memory:
            yield memory


def _read(file: str) -> str:
    with sys.stdin.buffer if file == "-" else Path(file).open("rb") as stream:
        data = stream.read(4 * REPLY_CHARACTERS + 8)
    if len(data) > 4 * REPLY_CHARACTERS:
        raise PyramidError(f"The reply is longer than the limit of {REPLY_CHARACTERS:,} characters.")
    return decoded(data, "replace")


def _skill(options: Namespace) -> None:
    """Never a home's own copy: a synced file must not instruct an agent that has a shell."""
    text = built_in_template(f"skills/{_SKILL}/SKILL.md")
    if not options.words:
        return show(options, text, text.rstrip())
    path = Path(options.words[0]).expanduser() / _SKILL / "SKILL.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return show(options, str(path), f"Wrote {path}.")
