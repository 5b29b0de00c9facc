"""Commands for long tasks: offloaded output, canvases and skills."""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from pyramid.cli.flags import Add, whole_number
from pyramid.cli.output import brief, counted, moment, safe, show, warn, warn_of
from pyramid.errors import PyramidError
from pyramid.memory import Memory
from pyramid.records import CANVAS_TOKENS, Skill
from pyramid.text.encodings import UTF_8, decoded, encoding_of
from pyramid.text.limits import MESSAGE_CHARACTERS
from pyramid.text.unicode import as_bytes

# Four bytes hold any character, so more than this is over the limit in every encoding.
_MOST_BYTES = 4 * MESSAGE_CHARACTERS + 4


def declare(add: Add) -> None:
    command = add(
        "offload",
        offload,
        "store a tool's output whole, and print a short stand-in",
        'For example: pytest 2>&1 | pyramid offload --task fix-login --command "pytest"',
    )
    command.add_argument("file", nargs="?", default="-", metavar="FILE", help="default: standard input")
    command.add_argument("--task", metavar="NAME", default="default")
    command.add_argument("--command", metavar="TEXT", help="what was run")
    command.add_argument("--tool", metavar="NAME", help="the tool that ran it")
    command.add_argument("--exit-code", type=int, metavar="N", help="default: read from the output")
    command.add_argument("--goal", metavar="TEXT", help="what the task is for")
    command.add_argument("--at", metavar="TIME", help="when it ran (default: now)")
    command.add_argument("--external-id", metavar="ID", help="your own id; the same one twice is one step")

    command = add("canvas", canvas, "print a task as a Mermaid flowchart", "`drill` opens its nodes.")
    which = command.add_mutually_exclusive_group()
    which.add_argument("name", nargs="?", metavar="TASK", help="default: the one with the latest step")
    which.add_argument("--task", metavar="NAME", help="the same as TASK")
    which.add_argument("--list", action="store_true", help="list the tasks")
    command.add_argument("--budget", type=whole_number, default=CANVAS_TOKENS, metavar="TOKENS")

    command = add("drill", drill, "print a step's original output, or the steps under a node")
    command.add_argument("node", metavar="NODE", help="an id from a stand-in or a canvas, or a task")
    command.add_argument("--lines", metavar="FIRST-LAST", help="such as 10-40, 10- or 10")
    command.add_argument("--match", metavar="TEXT", help="only the lines that have this text, in any case")

    command = add("compact", compact, "make an OpenAI or Anthropic message list small", "Prints JSON.")
    command.add_argument(
        "file", nargs="?", default="-", metavar="FILE", help="a JSON list, or a whole request"
    )
    command.add_argument("--task", metavar="NAME", help="default: a name made from the first user message")
    command.add_argument("--budget", type=whole_number, metavar="TOKENS")

    command = add(
        "skills",
        skills,
        "list, read, approve, reject and install the skills drafted from what worked",
        "Agents get only those that are approved.",
    )
    actions = ("list", "show", "approve", "reject", "install")
    command.add_argument("action", nargs="?", choices=actions, default="list")
    command.add_argument(
        "name", nargs="?", metavar="NAME", help="a skill; for install, the agent's skills folder"
    )
    command.add_argument("--undo", action="store_true", help="with approve: make it a draft again")


def _read(file: str) -> bytes:
    try:
        if file == "-":
            data = sys.stdin.buffer.read(_MOST_BYTES + 1)
        else:
            with Path(file).open("rb") as stream:
                data = stream.read(_MOST_BYTES + 1)
    except OSError as error:
        raise PyramidError(
            f"{brief(file, 80)} can't be read: {error.strerror}. Name a file, or pipe the text in."
        ) from None
    if len(data) > _MOST_BYTES:
        raise PyramidError(f"The input is longer than the limit of {MESSAGE_CHARACTERS:,} characters.")
    return data


def offload(memory: Memory, options: Namespace) -> None:
    output: str | bytes
    output = data = _read(options.file)
    # PowerShell redirects as UTF-16. Kept as bytes, it could be neither searched nor masked.
    if not (encoding := encoding_of(data)).startswith(UTF_8):
        with suppress(UnicodeDecodeError):
            text = data.decode(encoding)
            output = text if "".join(text.split()).replace("\x1b", "").isprintable() else data
    names = ("task", "command", "tool", "exit_code", "goal", "at", "external_id")
    step = memory.offload(output, **{name: getattr(options, name) for name in names})
    show(options, step, step.stand_in)


def canvas(memory: Memory, options: Namespace) -> None:
    if not options.list:
        chart = memory.canvas(options.task if options.name is None else options.name, budget=options.budget)
        return show(options, chart, chart)
    tasks = memory.tasks()
    show(options, tasks, (f"{t.name}  {counted(t.steps, 'step')}  {moment(t.at)}  {t.goal}" for t in tasks))


def drill(memory: Memory, options: Namespace) -> None:
    text = memory.drill(options.node, lines=options.lines, match=options.match)
    if options.json:
        print(json.dumps(text))
    elif sys.stdout.isatty():
        print(safe(text).removesuffix("\n"))
    else:
        sys.stdout.buffer.write(as_bytes(text))


def compact(memory: Memory, options: Namespace) -> None:
    data = _read(options.file)
    name = "Standard input" if options.file == "-" else options.file
    try:
        given = json.loads(decoded(data))
    except UnicodeDecodeError:
        raise PyramidError(f"{name} is not in a Unicode encoding. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise PyramidError(f"{name} is not JSON: {error}.") from None
    request = given if isinstance(given, dict) else {"messages": given}
    if "messages" not in request:
        raise PyramidError(f'{name} must hold a list of messages, or an object with "messages".')
    messages = memory.compact(
        request["messages"], budget=options.budget, task=options.task, system=request.get("system")
    )
    print(json.dumps({**request, "messages": messages} if request is given else messages))


def skills(memory: Memory, options: Namespace) -> None:
    if (options.name is None) != (options.action == "list"):
        needed = {"list": "no name", "install": "a folder"}.get(options.action, "the name of a skill")
        options.usage_error(f"{options.action} takes {needed}")
    warn_of(memory.sync().problems)
    if options.action == "approve":
        skill = memory.approve_skill(options.name, undo=options.undo)
        return show(options, skill, _line(skill))
    if options.action == "install":
        installed = memory.install_skills(options.name)
        return show(
            options, installed, f"Installed {counted(len(installed), 'approved skill')} in {options.name}."
        )
    every = memory.skills(drafts=True)
    if options.action == "list":
        if not every and not options.json:
            warn(
                "No skills yet. They are drafted from tasks in which an error was fixed or a routine recurred."
            )
        return show(options, every, map(_line, every))
    found = next((skill for skill in every if options.name in (skill.name, skill.path)), None)
    if found is None:
        raise PyramidError(f'There is no skill "{options.name}" in this space. `pyramid skills` lists them.')
    if options.action == "reject":
        memory.retract_file(found.path)
        return show(options, found, f"Removed {found.path}. It will not be drafted again.")
    news = ["Proposed since it was approved (approve it again to add them):"] * bool(found.proposed)
    show(options, found, [found.text, *news, *(f"- {line}" for line in found.proposed)])


def _line(skill: Skill) -> str:
    news = f" ({counted(len(skill.proposed), 'new line')} proposed)" * bool(skill.proposed)
    return f"{skill.status:<8}  {skill.name}{news}\n          {brief(skill.description)}"
