"""The part of `Memory` that reaches into other spaces of its home."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace

from pyramid.errors import PyramidError
from pyramid.home.layout import space_folder
from pyramid.memory.facade import Facade
from pyramid.records import Shared
from pyramid.store.space import Store
from pyramid.text import arguments


class Teams(Facade):
    def share(self, item: str, *, to: str, evidence: bool = False, dry_run: bool = False) -> Shared:
        """Copy a record, an approved skill or a wiki page into another space. `dry_run` shows all that would go."""
        from pyramid.transfer import shares
        from pyramid.worker.pipeline import Pipeline

        store, item, folder = self._store, arguments.name(item, "item"), space_folder(to)
        if folder == store.layout.space or not store.backend.of(folder).exists():
            raise PyramidError(f'There is no other space "{to}". `pyramid spaces create` makes one.')
        self._read_edits()
        with closing(store.sibling(folder)) as target:
            # Under this space's lock alone, so that an erasure here comes wholly before or after.
            with store.write_lock.held():
                parcel = shares.pack(store, item, bool(evidence))
                if dry_run:
                    return Shared(item, to, parcel.text, parcel.evidence, None)
                messages = shares.entries(store, parcel)
                shares.tie(store, parcel, folder, messages)
                for message in messages:
                    target.messages.add(message)
            pipeline = Pipeline(target)
            with target.write_lock.held():
                pipeline.take_edits()
                copy = shares.deliver(target, parcel, messages, store.layout.name)
            pipeline.refresh()
        return Shared(item, to, parcel.text, parcel.evidence, copy)

    def _stores(self, spaces: Iterable[str]) -> Iterator[Store]:
        """Each is open until the next is asked for."""
        from pyramid.home.rights import EVERY_SPACE
        from pyramid.recall.across_spaces import checked
        from pyramid.store.directory import list_spaces

        store = self._store
        listed = spaces if isinstance(spaces, Iterable) and not isinstance(spaces, str) else [spaces]
        names = [arguments.name(each, "spaces") for each in listed]
        folders = {each.name: each.folder for each in list_spaces(store.backend, store.home_db)}
        for name in checked(folders if EVERY_SPACE in names else names):
            if (folder := folders.get(name) or space_folder(name)) == store.layout.space:
                yield store
            elif folder not in folders.values():
                raise PyramidError(f'There is no space "{name}". `pyramid spaces` lists them.')
            else:
                backend = store.backend.of(folder)
                with closing(Store(replace(backend.layout, given_name=name), backend)) as other:
                    yield other
