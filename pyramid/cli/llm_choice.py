"""`llm`: which models are at hand, choosing one, and approving a command that came with a home."""

from __future__ import annotations

import shlex
import sys
from argparse import Namespace
from collections.abc import Iterator

from pyramid.approvals import approve
from pyramid.cli.flags import Add
from pyramid.cli.output import agrees, show, warn
from pyramid.errors import PyramidError
from pyramid.home.layout import Layout, find_layout
from pyramid.memory import llm_setup
from pyramid.settings import AGENT, UNAPPROVED

_NEXT = "It reads new messages. To have it read the earlier ones too: pyramid redistil --dry-run"
_FOR_AN_AGENT = (
    "Give your agent the skill (`pyramid work skill ~/.claude/skills`), and ask it to work on your memory."
)


def declare(add: Add) -> None:
    command = add(
        "llm",
        llm,
        "show which models can write the memory, or choose one",
        "`llm use NAME` takes a name from that list, any of litellm's, or none. "
        "`llm approve` lets the llm_command in config.toml run on this machine.",
        opens_home=False,
    )
    command.add_argument("action", nargs="?", choices=("use", "approve"))
    command.add_argument("name", nargs="?", metavar="NAME")
    command.add_argument(
        "--command", metavar="LINE", help="for `use`: a program and its arguments, in place of NAME"
    )
    command.add_argument("--yes", "-y", action="store_true", help="for `approve`: without asking")


def llm(options: Namespace) -> None:
    layout = find_layout(options.home, options.space, {})
    if options.action == "approve":
        return _approve(layout, options)
    if options.action is None:
        settings, offers = layout.settings, llm_setup.offers()
        unapproved = [UNAPPROVED] * bool(settings.llm_command and not settings.may_run_command)
        lines = [f"LLM: {settings.llm or 'none is set'}", *unapproved, *offer_lines()]
        return show(options, {"model": settings.llm, "offers": offers}, lines)
    if bool(options.name) == bool(options.command):
        options.usage_error("write `llm use NAME` or `llm use --command LINE`")
    given = find_layout(layout.home, layout.name, {"llm_command": options.command or ""}).settings.llm_command
    llm_setup.use(layout, options.name, given)
    chosen = find_layout(layout.home, layout.name, {}, {}).settings.llm
    if find_layout(layout.home, layout.name, {}).settings.llm != chosen:
        warn("A PYRAMID_LLM_ variable is set, and overrides this.")
    if fault := llm_setup.fault_of(find_layout(layout.home, layout.name, {}, {})):
        warn(fault)
    lines = [f"LLM: {chosen or 'none'}. Restart any `watch` or `serve`.", *[_NEXT] * bool(chosen)]
    return show(options, {"model": chosen}, [*lines, *[_FOR_AN_AGENT] * (chosen == AGENT)])


def offer_lines() -> Iterator[str]:
    yield "A strong model writes a much better memory. It is sent your conversations. At hand:"
    yield from (f"  pyramid llm use {shlex.quote(each.name):<14} {each.about}" for each in llm_setup.offers())


def _approve(layout: Layout, options: Namespace) -> None:
    command = llm_setup.command_in_file(layout)
    warn(
        f"{layout.home / 'config.toml'} would send your conversations to this:\n  {ascii(shlex.join(command))[1:-1]}"
    )
    if not options.yes and not (sys.stdin.isatty() and agrees("Allow it on this machine? [y/N] ")):
        raise PyramidError("It was not approved. To approve it without being asked, pass --yes.")
    approve(layout.home, command)
    show(options, {"approved": command}, "Approved. `pyramid process` does the work that waits.")
