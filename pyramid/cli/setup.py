"""Commands for work with coding agents: setting them all up, and seeing what one is told."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from pyramid.agents import connections
from pyramid.agents.histories import Agent, find_agents
from pyramid.agents.hook_events import briefer_for
from pyramid.agents.hooks import OwnProcess
from pyramid.agents.projects import workplace_at
from pyramid.agents.sessions import Sessions
from pyramid.cli.flags import Add, whole_number
from pyramid.cli.llm_choice import offer_lines
from pyramid.cli.output import agrees, counted, progress_bar, show, warn, warn_of
from pyramid.cli.writes import finish, summary
from pyramid.errors import PyramidError
from pyramid.home.layout import DEFAULT_SPACE, Layout, find_layout
from pyramid.memory import Memory
from pyramid.memory.briefings import folder_of_log

_PROBLEMS_SHOWN = 5
_TRAVEL = (
    "What you say in one project stays there. To let what is plainly about you, such as how you like to be "
    "answered, reach every project, put `person_travels = true` in {config}."
)


def declare(add: Add) -> None:
    command = add(
        "setup",
        setup,
        "connect the agents on this machine, and import their histories",
        "It shows what it would do and asks first. It is safe to repeat.",
        opens_home=False,
    )
    command.add_argument("--yes", "-y", action="store_true", help="do it without asking")
    command.add_argument("--dry-run", action="store_true", help="only show what it would do")
    command.add_argument("--no-import", action="store_true", help="leave the histories out")

    command = add("briefing", briefing, "show what a coding agent is told when it starts", opens_home=False)
    command.add_argument(
        "folder", nargs="?", default=".", metavar="FOLDER", help="default: the working folder"
    )
    command.add_argument("--budget", type=whole_number, metavar="TOKENS", help="default: startup_budget")


def setup(options: Namespace) -> int:
    layout, agents = find_layout(options.home, options.space, {}), find_agents()
    if not agents:
        raise PyramidError(
            "No agent was found here: Claude Code, Claude Desktop, Codex, Cursor or Gemini CLI."
        )
    logs = {each.client: [] if options.no_import else _wanted(each, layout) for each in agents}
    plans = {each.client: _plan(each, layout, options.space) for each in agents}
    found = [{"client": name, "logs": len(logs[name]), "files": plans[name]} for name in plans]
    offered = [] if layout.settings.llm else list(offer_lines())
    for name, files in plans.items():
        connecting = (
            "can't be connected"
            if files is None
            else f"change {' and '.join(files)}"
            if files
            else "connected"
        )
        warn(f"{name}: {connecting}" + f"; import {counted(len(logs[name]), 'log')}" * bool(logs[name]))
    if not options.dry_run and not options.yes and not sys.stdin.isatty():
        raise PyramidError("Nothing was changed. To do this without being asked, pass --yes.")
    if options.dry_run or not (options.yes or agrees(f"Do this, with the memory in {layout.home}? [y/N] ")):
        show(options, {"agents": found, "changed": False}, ["Nothing was changed.", *offered])
        return 0
    for name in (name for name, files in plans.items() if files):
        connections.connect(name, layout, options.space, undo=False, dry_run=False)
    lines = _import([log for each in logs.values() for log in each], layout)
    lines += [
        "Restart your agents to begin."
        + " In Codex, approve the hooks with /hooks." * bool(plans.get("codex"))
    ]
    if layout.settings.person_travels is None and not layout.person_travels:
        lines.append(_TRAVEL.format(config=layout.home / "config.toml"))
    lines += offered
    text = _briefing(layout, ".", None, first=True)
    show(options, {"agents": found, "changed": True, "briefing": text}, [*lines, *["", text] * bool(text)])
    return int(None in plans.values())


def _wanted(agent: Agent, layout: Layout) -> list[Path]:
    """Not those that hooks have captured, nor those whose project has opted out or can't be found."""
    captured = Sessions(layout.default).captured_logs()
    folders = {each: folder_of_log(each) for each in agent.logs if each not in captured}
    placed = {log: folder for log, folder in folders.items() if not folder or Path(folder).is_absolute()}
    return [log for log, folder in placed.items() if workplace_at([folder], layout, None)]


def _plan(agent: Agent, layout: Layout, space: str) -> list[str] | None:
    """The files that would change. One agent's broken file does not keep the others out."""
    try:
        return [
            str(each.path)
            for each in connections.connect(agent.client, layout, space, undo=False, dry_run=True)
        ]
    except PyramidError as error:
        warn(error)
        return None


def _import(logs: Sequence[Path], layout: Layout) -> list[str]:
    with Memory(layout.home, space=layout.name, background=False) as memory:
        if not logs:
            return []
        with progress_bar("Reading", "B") as progress:
            result = memory.import_files(logs, progress=progress)
        # Many logs are of sessions in which nothing was said.
        warn_of([each for each in result.problems if each.line][:_PROBLEMS_SHOWN])
        return [f"Added {counted(result.added, 'message')}.", summary(finish(memory))]


def briefing(options: Namespace) -> None:
    if not Path(options.folder).is_dir():
        raise PyramidError(f"{options.folder} is not a folder.")
    text = _briefing(find_layout(options.home, options.space, {}), options.folder, options.budget)
    show(options, text, text.rstrip() or "Nothing is known of this project yet, or of you.")


def _briefing(layout: Layout, folder: str, budget: int | None, first: bool = False) -> str:
    """With `first`, where the folder is no known project, that of the project last worked on."""
    own, space = layout.default, None if layout.space == DEFAULT_SPACE else layout.name
    if (workplace := workplace_at([folder], own, space)) is None:
        return ""
    with OwnProcess(own) as host:
        briefer = briefer_for(own, workplace, host)
        briefer = briefer.or_latest_project() if first else briefer
        return briefer.startup(layout.settings.startup_budget if budget is None else budget)
