"""A home's access tokens. Only their hashes are kept."""

from __future__ import annotations

import hashlib
import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace

from pyramid.errors import PyramidError
from pyramid.home import Layout
from pyramid.store.home_files import shared_folder, write_note
from pyramid.store.locks import FileLock
from pyramid.text.names import make_id
from pyramid.text.times import now

# A version that knows nothing of a later format's limits on a token must not grant it everything.
_FORMAT = 1
_PREFIX = "pyr_"


@dataclass(frozen=True)
class Token:
    id: str
    name: str
    created_at: str
    revoked_at: str | None = None


class Tokens:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._file = shared_folder(layout) / "tokens.json"
        self._known: tuple[object, dict[str, Token]] = (None, {})

    def create(self, name: str) -> tuple[Token, str]:
        """The record, and the secret, which can't be shown again."""
        token = Token(make_id("t"), name, now().isoformat(timespec="seconds"))
        secret = _PREFIX + secrets.token_urlsafe(32)
        with self._changing() as tokens:
            tokens[_hash(secret)] = token
        return token, secret

    def revoke(self, which: str) -> Token:
        """By its id, its name or the token itself. The record stays, so the server stays closed."""
        with self._changing() as tokens:
            named = [key for key, each in tokens.items() if which in (each.id, each.name or None)]
            found = [key for key in named if not tokens[key].revoked_at] or named[:1]
            if not found and (key := _hash(which)) in tokens:
                found = [key]
            if not found:
                raise PyramidError("There is no such token. `pyramid token list` shows their ids.")
            if len(found) > 1:
                raise PyramidError(f'{len(found)} tokens are named "{which}". Revoke one by its id.')
            token = tokens[found[0]]
            at = token.revoked_at or now().isoformat(timespec="seconds")
            token = tokens[found[0]] = replace(token, revoked_at=at)
        return token

    def every(self) -> list[Token]:
        return list(self._read().values())

    def exist(self) -> bool:
        return bool(self._read())

    def valid(self, secret: str) -> Token | None:
        token = self._read().get(_hash(secret))
        return None if token is None or token.revoked_at else token

    @contextmanager
    def _changing(self) -> Iterator[dict[str, Token]]:
        with FileLock(shared_folder(self._layout, create=True) / "tokens.lock").held():
            tokens = dict(self._read())
            yield tokens
            listed = {key: asdict(token) for key, token in tokens.items()}
            write_note(self._file, {"format": _FORMAT, "tokens": listed}, durable=True)

    def _read(self) -> dict[str, Token]:
        """Looks at the file every time, so that a running server follows `token create` and `revoke`."""
        try:
            info = self._file.stat()
            if (stamp := (info.st_ino, info.st_size, info.st_mtime_ns)) != self._known[0]:
                stored = json.loads(self._file.read_bytes())
                if stored["format"] > _FORMAT:
                    raise PyramidError(f"{self._file} is from a newer version. Upgrade memory-pyramid.")
                self._known = (stamp, {key: Token(**each) for key, each in stored["tokens"].items()})
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            raise PyramidError(f"{self._file} can't be read. Remove it, and create new tokens.") from None
        return self._known[1]


def _hash(secret: str) -> str:
    # 256 random bits can't be guessed, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
