"""Running one command: open its memory, and turn what goes wrong into a message and a status."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from pyramid.cli.output import warn
from pyramid.cli.parser import build_parser
from pyramid.errors import PyramidError
from pyramid.home.layout import DEFAULT_SPACE, Layout, find_layout
from pyramid.home.users import space_of, user_meant
from pyramid.lazy import Lazy
from pyramid.memory import Memory
from pyramid.memory.blank import BlankMemory, is_blank

if TYPE_CHECKING:
    from pyramid.cli import project_ids
    from pyramid.memory import home as homes
else:
    project_ids = Lazy("pyramid.cli.project_ids")
    homes = Lazy("pyramid.memory.home")


def run(words: Sequence[str]) -> int:
    options = build_parser(() if {"-h", "--help"} & {*words} else words).parse_args(words)
    try:
        if user := user_meant(options.space):
            options.space = space_of(user)
            if not options.only_reads:
                with closing(homes.Home(find_layout(options.home, DEFAULT_SPACE, {}))) as home:
                    home.enter_user(user)
        if options.opens_home:
            with ExitStack() as opened:
                layout = find_layout(options.home, options.space, {})
                memory = opened.enter_context(_memory(layout, options.only_reads))
                id = getattr(options, "id", None) or getattr(options, "target", None) or ""
                if id.startswith(("a-", "m-")) and (
                    space := project_ids.space_of(id, memory, layout, options)
                ):
                    warn(f"It is in the space {space}.")
                    memory = opened.enter_context(Memory(layout.home, space=space, background=False))
                status = options.run(memory, options)
        else:
            status = options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has what it wanted. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (PyramidError, OSError) as error:
        warn(f"pyramid: {error}")
        return 1
    except KeyboardInterrupt:
        print("Interrupted. Nothing is lost; `pyramid process` finishes what is left.", file=sys.stderr)
        return 130
    return int(status or 0)


def _memory(layout: Layout, only_reads: bool) -> Memory:
    is_new = not layout.db.is_dir() and is_blank(layout)
    if is_new and only_reads:
        warn(f"There is no memory in {layout.root} yet.")
        return BlankMemory()
    memory = Memory(layout.home, space=layout.name, background=False)
    if is_new:
        warn(f"Started a new, empty memory in {memory.path}.")
    return memory
