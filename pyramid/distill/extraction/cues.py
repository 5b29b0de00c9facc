"""A statement's type by its wording alone."""

from __future__ import annotations

import re
import tomllib

from pyramid.distill.extraction.wordlists import DATA

# A fact about who someone is: name, home, job, health. It is a label of its own because it weighs more.
IDENTITY = "identity"

_TABLE = tomllib.loads((DATA / "cues.toml").read_text(encoding="utf-8"))
_CUES = [(str(cue["label"]), re.compile("|".join(cue["patterns"]), re.IGNORECASE)) for cue in _TABLE["cue"]]
_MILESTONE = re.compile(
    "(?:{})(?:{})".format(
        "|".join(_TABLE["milestone"]["subjects"]), "|".join(_TABLE["milestone"]["patterns"])
    )
)


def is_milestone(text: str) -> bool:
    """Whether the speaker tells of a new home, job or family, or of the end of one."""
    return _MILESTONE.match(text) is not None


def cued_label(text: str) -> str | None:
    return next((label for label, pattern in _CUES if pattern.search(text)), None)


def atom_type(label: str) -> str:
    return "fact" if label == IDENTITY else label
