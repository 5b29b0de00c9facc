"""Messages to statements, with no LLM. Rules find and reword clauses; a small classifier judges them."""

from __future__ import annotations

from datetime import datetime

from pyramid.distill.extraction.candidates import Description
from pyramid.distill.extraction.extractor import Extractor

__all__ = ["Description", "Extractor", "describe", "standalone"]

# Compiling the rules' patterns takes about 0.2 s, so they are imported on first use.


def describe(text: str, speaker: str, at: datetime) -> Description:
    """The type, subject and dates of a line that is kept verbatim. By default it is about `speaker`."""
    from pyramid.distill.extraction import description

    return description.describe(text, speaker, at)


def standalone(text: str, speaker: str, at: datetime) -> str:
    """`text` in the third person, with its dates written out. With neither, it is returned as is."""
    from pyramid.distill.extraction import rewording

    return rewording.standalone(text, speaker, at)
