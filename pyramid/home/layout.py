"""Where a space keeps its files."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pyramid.errors import PyramidError
from pyramid.settings import Settings, load_settings
from pyramid.text.encodings import decoded
from pyramid.text.names import WINDOWS_DEVICES, make_id, slug

DEFAULT_SPACE = "default"
FOLDERS = {
    "persona": "personas",
    "scenario": "scenarios",
    "skill": "skills",
    "digest": "digests",
    "wiki": "wiki",
}
# The kinds whose lines are atoms, so that an edit changes memory. In the others, an edit stays in its file.
ATOM_KINDS = ("persona", "scenario")
# The kinds that have a folder for each document, and the one file in it that is the document.
FILE_NAMES = {"skill": "SKILL.md"}

_BEGAN_TRAVELLING = ".person-travels"
_PACKAGE = Path(__file__).parents[1]
# A wheel carries the templates inside the package; a checkout has them beside it.
_TEMPLATES = (_PACKAGE / "_templates", _PACKAGE.parent / "templates")


@dataclass(frozen=True)
class Layout:
    home: Path
    space: str
    settings: Settings
    given_name: str = ""

    @property
    def name(self) -> str:
        """What people call the space. `space` is the name of its folder."""
        return self.given_name or self.space

    @property
    def root(self) -> Path:
        return self._within(self.home)

    @property
    def db(self) -> Path:
        if not self.settings.db_dir:
            return self.root / "db"
        return self._within(self.home / Path(self.settings.db_dir).expanduser())

    @property
    def seal_key(self) -> Path:
        file = self.settings.seal_key_file
        return self.home / Path(file).expanduser() if file else self.db / "seal.key"

    @property
    def working_copy(self) -> Path:
        """What this machine last saw of the documents in a shared database."""
        return self.db / "working-copy.json"

    @property
    def person_travels(self) -> bool:
        """Homes from before this could happen were promised that it would not, so they must ask for it."""
        given = self.settings.person_travels
        return (self.home / _BEGAN_TRAVELLING).exists() if given is None else given

    @property
    def default(self) -> Layout:
        return self.of(DEFAULT_SPACE)

    def of(self, folder: str) -> Layout:
        """Another space of the same home."""
        return replace(self, space=folder, given_name="")

    def named(self, space: str) -> Layout:
        """Another space of the same home, by its name."""
        return replace(self, space=space_folder(space), given_name=space)

    def template(self, name: str, language: str = "en") -> str:
        """The home's own template if it has one, else the built-in one; `persona.zh.md` before `persona.md`."""
        names = (name.replace(".md", f".{language}.md"), name)
        files = (folder / each for folder in (self.home / "templates", *_TEMPLATES) for each in names)
        data = next(file for file in files if file.is_file()).read_bytes()
        return decoded(data, "replace")

    def create(self) -> None:
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.db.is_dir():
                if not any(
                    each.exists() for each in (self.default.db, self.home / "spaces", self.home / "personas")
                ):
                    (self.home / _BEGAN_TRAVELLING).touch()
                if not (self.home / ".gitignore").exists():
                    for name in ("gitattributes", "gitignore"):
                        with (
                            suppress(FileExistsError),
                            (self.home / f".{name}").open("x", encoding="utf-8") as file,
                        ):
                            file.write(self.template(name))
                for folder in FOLDERS.values():
                    (self.root / folder).mkdir(parents=True, exist_ok=True)
                self.db.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            reason = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
            raise PyramidError(f"{error.filename} can't be used for a home: {reason}.") from None

    def _within(self, base: Path) -> Path:
        return base if self.space == DEFAULT_SPACE else base / "spaces" / self.space


def find_layout(
    home: str | os.PathLike[str] | None,
    space: str,
    settings: Mapping[str, object],
    variables: Mapping[str, str] = os.environ,
) -> Layout:
    folder = home or os.environ.get("PYRAMID_HOME")
    if not folder:
        from platformdirs import user_data_dir

        folder = user_data_dir("memory-pyramid", appauthor=False)
    path = Path(folder).expanduser().absolute()
    return Layout(path, space_folder(space), load_settings(path, settings, variables), space)


def is_space_name(name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w .@+-]{0,79}", name)) and name[-1] not in " ."


def space_folder(space: str) -> str:
    if not isinstance(space, str) or not is_space_name(space):
        raise PyramidError(
            f'"{space}" can\'t name a space. Use up to 80 letters, digits, spaces and . _ - @ +, '
            "starting with a letter or digit."
        )
    if space.isascii() and space == space.lower() and not WINDOWS_DEVICES.fullmatch(space.split(".")[0]):
        return space
    # File systems that ignore case or Unicode form would merge "Ana" and "ana"; the suffix keeps them apart.
    return make_id(f"{slug(space)}~", space)


def built_in_template(name: str) -> str:
    return next(each / name for each in _TEMPLATES if each.is_dir()).read_text(encoding="utf-8")
