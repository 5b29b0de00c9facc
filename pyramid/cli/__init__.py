"""The `pyramid` command: parse, call Memory, format."""

import gc
import io
import os
import sys

from pyramid.cli.hook import is_hook, run_hook


def main(argv: list[str] | tuple[str, ...] | None = None) -> int:
    if argv is None and sys.getfilesystemencoding() == "ascii":
        # In this locale, arguments and file names beyond ASCII would be lost. They are UTF-8 in practice.
        os.execv(sys.executable, [sys.executable, "-P", "-X", "utf8", "-m", "pyramid", *sys.argv[1:]])
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    words = sys.argv[1:] if argv is None else [*argv]
    if is_hook(words):
        return run_hook(words)
    # A hook does without all this. Importing it makes many objects and no garbage.
    gc.disable()
    from pyramid.cli.commands import run

    gc.freeze()
    gc.enable()
    return run(words)
