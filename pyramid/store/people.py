"""Which names belong to one person, by the `owner_names` setting and the aliases in personas."""

from __future__ import annotations

from pyramid.records import OWNER
from pyramid.store.space import Store
from pyramid.text.names import slug


class People:
    def __init__(self, store: Store) -> None:
        self._key_of: dict[str, str] = {}
        self._names: dict[str, set[str]] = {}
        self._join(OWNER, store.settings.owner_names)
        for person, names in sorted(store.documents.other_names().items(), key=lambda pair: pair[0] != OWNER):
            self._join(person, names)

    def _join(self, person: str, names: tuple[str, ...]) -> None:
        # The first claim to a name stands, so two personas that name each other can't form a loop.
        key = self._key_of.setdefault(person, person)
        for name in names:
            if self._key_of.setdefault(slug(name), key) == key:
                self._names.setdefault(key, set()).add(name)

    def key(self, name: str) -> str:
        """The key of this person's persona."""
        return self._key_of.get(slug(name), slug(name))

    def keys(self, name: str) -> list[str]:
        """The key of every name that this person goes by."""
        person = self.key(name)
        return sorted({person, *(alias for alias, key in self._key_of.items() if key == person)})

    def names(self, name: str) -> list[str]:
        return sorted({name, *self._names.get(self.key(name), ())})
