"""Copying approved skills out of the home, to where an agent looks for them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from pyramid.documents.outside_copies import note_copy
from pyramid.errors import PyramidError
from pyramid.records import Skill
from pyramid.store.space import Store
from pyramid.text.names import make_id

_STAMP = "\n<!-- Installed by Memory Pyramid: {} -->\n"


def install(store: Store, skills: Sequence[Skill], folder: Path) -> None:
    """All or none. An earlier copy is replaced only if nobody has changed it."""
    if folder.resolve().is_relative_to((store.layout.root / "skills").resolve()):
        raise PyramidError(f"{folder} is where drafts are kept. Name the agent's own skills folder.")
    texts = {folder / skill.name / "SKILL.md": skill.text for skill in skills}
    try:
        for path in texts:
            if path.exists() and not _is_untouched(path.read_bytes().decode("utf-8", "replace")):
                raise PyramidError(
                    f"{path} has someone's own text. Move it away first. Nothing was installed."
                )
        for path, text in texts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_stamped(text).encode())
            note_copy(store, path)
    except OSError as error:
        raise PyramidError(f"{error.filename or folder} can't be written: {error.strerror}.") from error


def _stamped(text: str) -> str:
    return text + _STAMP.format(make_id("c", text))


def _is_untouched(text: str) -> bool:
    return text == _stamped(text.rpartition(_STAMP.partition("{")[0])[0])
