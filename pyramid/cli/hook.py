"""`hook` is read without argparse, which exits 2 on wrong usage. To Claude Code, 2 means "block the prompt"."""

from __future__ import annotations

from collections.abc import Sequence

_WITH_VALUE = ("--home", "--space")


def is_hook(words: Sequence[str]) -> bool:
    if "hook" not in words or {"-h", "--help"} & {*words}:
        return False
    first = next(iter(_split(words)[1]), "hook")
    # An unset variable after --home takes "hook" for its value, and leaves the event where a command belongs.
    return first == "hook" or not first.islower()


def run_hook(words: Sequence[str]) -> int:
    from pyramid.agents.hooks import handle

    flags, others = _split(words)
    if others[:1] == ["hook"]:
        handle(others[1] if others[1:] else None, flags.get("--home"), flags.get("--space"))
    else:
        from pyramid.cli.output import warn

        warn("pyramid: a flag before `hook` has no value. Write: pyramid --home DIR hook EVENT")
    return 0


def _split(words: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    flags, others, rest = {}, [], iter(words)
    for word in rest:
        name, equals, value = word.partition("=")
        if name in _WITH_VALUE:
            flags[name] = value if equals else next(rest, "")
        elif not word.startswith("-"):
            others.append(word)
    return flags, others
