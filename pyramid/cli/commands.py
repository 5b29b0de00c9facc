"""Running one command: open its memory, and turn what goes wrong into a message and a status."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

from pyramid.cli.output import warn
from pyramid.cli.parser import build_parser
from pyramid.errors import PyramidError
from pyramid.home.layout import Layout, find_layout
from pyramid.memory import Memory
from pyramid.memory.blank import BlankMemory, is_blank


def run(words: Sequence[str]) -> int:
    options = build_parser(() if {"-h", "--help"} & {*words} else words).parse_args(words)
    try:
        if options.opens_home:
            with _memory(find_layout(options.home, options.space, {}), options.only_reads) as memory:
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
