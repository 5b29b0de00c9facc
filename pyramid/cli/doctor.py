"""`doctor` works on a home that won't open, so it is the one command that opens the home itself."""

from __future__ import annotations

from argparse import Namespace

from pyramid.cli.flags import Add
from pyramid.cli.output import show
from pyramid.memory.home import diagnose


def declare(add: Add) -> None:
    add(
        "doctor",
        doctor,
        "test this installation and home, and say what to do about each fault",
        opens_home=False,
    )


def doctor(options: Namespace) -> int:
    findings = list(diagnose(options.home, options.space))
    healthy = all(finding.level != "fault" for finding in findings)
    show(
        options,
        {"ok": healthy, "findings": findings},
        (f"{each.level:<8} {each.about:<16} {each.detail}" for each in findings),
    )
    return 0 if healthy else 1
