"""The `pyramid` command: parse, call Memory, format."""

from __future__ import annotations

import gc
import io
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pyramid.cli.hook import is_hook, run_hook
from pyramid.errors import PyramidError

if TYPE_CHECKING:
    from pyramid.home.layout import Layout
    from pyramid.memory import Memory


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None and sys.getfilesystemencoding() == "ascii":
        # In this locale, arguments and file names beyond ASCII would be lost. They are UTF-8 in practice.
        os.execv(sys.executable, [sys.executable, "-P", "-X", "utf8", "-m", "pyramid", *sys.argv[1:]])
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    words = sys.argv[1:] if argv is None else argv
    return run_hook(words) if is_hook(words) else _run(words)


def _run(words: Sequence[str]) -> int:
    # Importing makes many objects and no garbage.
    gc.disable()
    from pyramid.cli.output import warn
    from pyramid.cli.parser import build_parser
    from pyramid.home.layout import find_layout

    gc.freeze()
    gc.enable()
    options = build_parser(None if {"-h", "--help"} & {*words} else words).parse_args(words)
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
    from pyramid.cli.output import warn
    from pyramid.memory import Memory

    is_new = False
    if not layout.db.is_dir():
        from pyramid.memory.blank import BlankMemory, is_blank

        if (is_new := is_blank(layout)) and only_reads:
            warn(f"There is no memory in {layout.root} yet.")
            return BlankMemory()
    memory = Memory(layout.home, space=layout.name, background=False)
    if is_new:
        warn(f"Started a new, empty memory in {memory.path}.")
    return memory
