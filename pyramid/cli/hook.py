"""`hook`. Whatever happens, it prints its answer or nothing, exits 0, and ends by its deadline.

It is read without argparse, which exits 2 on wrong usage. To an agent, 2 means "block the prompt". It runs on every
prompt, so until it knows that no warm process will answer, it imports nothing that takes time to load.
"""

import _thread
import os
import sys
import time

from pyramid.agents import warm_link
from pyramid.agents.warm_link import DEADLINE_SECONDS

_INPUT_BYTES = 64_000_000
_WITH_VALUE = ("--home", "--space")


def is_hook(words: list[str]) -> bool:
    if "hook" not in words or {"-h", "--help"} & {*words}:
        return False
    first = next(iter(_split(words)[1]), "hook")
    # An unset variable after --home takes "hook" for its value, and leaves the event where a command belongs.
    return first == "hook" or not first.islower()


def run_hook(words: list[str]) -> int:
    # WORK_VARIABLE of text/screens.py, which is slow to load.
    if os.environ.get("MEMORY_PYRAMID_AT_WORK"):
        return 0
    flags, others = _split(words)
    if others[:1] == ["hook"]:
        _run(
            others[1] if others[1:] else None,
            flags.get("--home") or os.environ.get("PYRAMID_HOME"),
            flags.get("--space"),
        )
    else:
        from pyramid.cli.output import warn

        warn("pyramid: a flag before `hook` has no value. Write: pyramid --home DIR hook EVENT")
    return 0


def _run(name: str | None, home: str | None, space: str | None) -> None:
    halfway, finished = time.monotonic() + DEADLINE_SECONDS * 0.7, _thread.allocate_lock()
    replies: list[tuple[bytes, bytes]] = []

    def work() -> None:
        try:
            data = _read_input()
            is_wanted = home and len(data) <= _INPUT_BYTES and os.environ.get("PYRAMID_WARM_SECONDS") != "0"
            reply = (
                warm_link.ask(f"{home}/db", name, space, data, halfway - time.monotonic())
                if is_wanted
                else None
            )
            replies.append(reply or _without_warm_process(name, home, space, data, halfway))
        finally:
            finished.release()

    finished.acquire()
    _thread.start_new_thread(work, ())
    try:
        if not finished.acquire(timeout=DEADLINE_SECONDS):
            late = f"it gave up after {DEADLINE_SECONDS} seconds. Turns that it missed are stored next time."
            replies.insert(0, _without_warm_process(name, home, space, b"", halfway, late))
        for stream, data in zip((1, 2), replies[0] if replies else (), strict=False):
            os.write(stream, data)
    except (OSError, KeyboardInterrupt):
        pass
    # Every write is a transaction, so stopping in the middle is safe. Waiting for the thread is not.
    os._exit(0)


def _read_input() -> bytes:
    data = bytearray()
    # Not through sys.stdin, whose lock a thread that is still waiting would hold at exit.
    while (
        sys.stdin and not sys.stdin.isatty() and len(data) <= _INPUT_BYTES and (chunk := os.read(0, 1 << 20))
    ):
        data += chunk
    return bytes(data)


def _without_warm_process(
    name: str | None, home: str | None, space: str | None, data: bytes, halfway: float, trouble: str = ""
) -> tuple[bytes, bytes]:
    from pyramid.agents.hook_events import Call
    from pyramid.agents.hooks import handle

    if len(data) > _INPUT_BYTES:
        trouble = f"the input is larger than the limit of {_INPUT_BYTES:,} bytes."
    call = Call(home, name, space, data, warm_link.variables(), [trouble] * bool(trouble))
    return (b"", call.report().encode()) if trouble else handle(call, halfway)


def _split(words: list[str]) -> tuple[dict[str, str], list[str]]:
    flags, others, rest = {}, [], iter(words)
    for word in rest:
        name, equals, value = word.partition("=")
        if name in _WITH_VALUE:
            flags[name] = value if equals else next(rest, "")
        elif not word.startswith("-"):
            others.append(word)
    return flags, others
