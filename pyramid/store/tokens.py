"""A home's access tokens, and what each may do. Only their hashes are kept."""

from __future__ import annotations

import hashlib
import json
import secrets
from collections.abc import Mapping
from dataclasses import replace

from pyramid.errors import PyramidError
from pyramid.home.rights import Right, Token
from pyramid.store.database import Database, Row
from pyramid.text.names import make_id
from pyramid.text.times import now

_PREFIX = "pyr_"


class Tokens:
    """Every call asks the database, so that all servers follow `token create` and `revoke` at once."""

    def __init__(self, db: Database) -> None:
        self.db = db

    def create(self, name: str, rights: Mapping[str, Right], metrics: bool, rate: int) -> tuple[Token, str]:
        """The record, and the secret, which can't be shown again."""
        token = Token(make_id("t"), name, now().isoformat(timespec="seconds"), None, rights, metrics, rate)
        secret = _PREFIX + secrets.token_urlsafe(32)
        self.db.insert("tokens", {**vars(token), "rights": json.dumps(rights), "hash": _hash(secret)})
        self.db.flush()
        return token, secret

    def revoke(self, which: str) -> Token:
        """By its id, its name or the token itself. The record stays, so the server stays closed."""
        named = self._where("id = ?1 OR name = ?1 OR hash = ?2", which, _hash(which))
        found = [each for each in named if not each.revoked_at] or named[:1]
        if not found:
            raise PyramidError("There is no such token. `pyramid token list` shows their ids.")
        if len(found) > 1:
            raise PyramidError(f'{len(found)} tokens are named "{which}". Revoke one by its id.')
        token = replace(found[0], revoked_at=found[0].revoked_at or now().isoformat(timespec="seconds"))
        self.db.run("UPDATE tokens SET revoked_at = ? WHERE id = ?", token.revoked_at, token.id)
        self.db.flush()
        return token

    def withdraw(self, space: str) -> None:
        """A space that is later made under the same name must not open to the old one's tokens."""
        with self.db.transaction():
            for token in self._where("instr(rights, ?) > 0", json.dumps(space)):
                rights = {name: right for name, right in token.rights.items() if name != space}
                self.db.run("UPDATE tokens SET rights = ? WHERE id = ?", json.dumps(rights), token.id)

    def every(self) -> list[Token]:
        return self._where("TRUE")

    def exist(self) -> bool:
        return bool(self.db.value("SELECT 1 FROM tokens LIMIT 1"))

    def by_secret(self, secret: str) -> Token | None:
        """Revoked or not."""
        return next(iter(self._where("hash = ?", _hash(secret))), None)

    def _where(self, condition: str, *values: object) -> list[Token]:
        return list(
            map(_token, self.db.rows(f"SELECT * FROM tokens WHERE {condition} ORDER BY rowid", *values))
        )


def _token(row: Row) -> Token:
    plain = (row[name] for name in ("id", "name", "created_at", "revoked_at"))
    return replace(
        Token(*plain), rights=json.loads(row["rights"]), metrics=bool(row["metrics"]), rate=row["rate"]
    )


def _hash(secret: str) -> str:
    # 256 random bits can't be guessed, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
