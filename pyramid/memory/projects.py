"""The part of `Memory` for projects: records, ingesting a repository, and its code graph."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from pyramid.errors import PyramidError
from pyramid.memory.facade import Facade
from pyramid.messages.incoming import masked
from pyramid.records import Atom, Code, Ingested
from pyramid.store.views import with_sources
from pyramid.text import arguments
from pyramid.text.limits import STATEMENT_CHARACTERS

if TYPE_CHECKING:
    from pyramid.projects.filters import RecordFilter
    from pyramid.projects.records import Terms

Several = str | Iterable[str] | None

_MOST_LINKS = 200
# It is indexed, and PostgreSQL limits the size of an index entry.
_CONCERN_CHARACTERS = 400


class Projects(Facade):
    def ingest(
        self, path: str | os.PathLike[str], *, progress: Callable[[int, int | None], None] | None = None
    ) -> Ingested:
        """Take in a project's decision records, documents, code and git history, and write its wiki."""
        from pyramid.projects.ingestion import Ingestion
        from pyramid.projects.tree import find_tree
        from pyramid.projects.wiki import write_wiki

        if path == "":
            raise PyramidError('"path" is empty. For the working folder, pass ".".')
        tree = find_tree(arguments.path(path, "path"), self._store.layout.home)
        self._read_edits()
        result = Ingestion(self._store, tree).run(progress)
        write_wiki(self._store)
        if self._store.settings.llm_model:
            from pyramid.llm.wiki import sum_up_wiki

            sum_up_wiki(self._store, lambda: self._asking("page", "The wiki goes without summaries."))
        return result

    def amend(
        self,
        id: str,
        *,
        lifecycle: str | None = None,
        supersedes: Several = None,
        because: Several = None,
        concerns: Several = None,
        by: str | None = None,
    ) -> Atom:
        """Change a record's lifecycle, or add links to it. Its words and its history stay."""
        from pyramid.projects.records import amend_record

        id, by = arguments.name(id, "id"), arguments.optional_name(by, "by")
        terms = self._terms(lifecycle, supersedes, because, concerns)
        with self._pipeline.changing():
            atom = amend_record(self._store, id, terms, by)
        return with_sources(self._store, [atom])[0]

    def code(self, symbol: str, *, depth: int = 3) -> Code:
        """Where a symbol or file is defined, who calls it, what a change affects and which records concern it."""
        from pyramid.projects.code.answers import answer

        self._read_edits()
        return answer(self._store, arguments.name(symbol, "symbol").strip(), arguments.number(depth, "depth"))

    def _terms(
        self, lifecycle: str | None, supersedes: Several, because: Several, concerns: Several
    ) -> Terms:
        from pyramid.projects.records import Terms
        from pyramid.text.record_words import concern_named, lifecycle_named

        def several(values: Several, name: str, limit: int) -> tuple[str, ...]:
            return tuple(masked(each, self._store.settings) for each in _several(values, name, limit))

        return Terms(
            None if lifecycle is None else lifecycle_named(lifecycle),
            _several(supersedes, "supersedes", _CONCERN_CHARACTERS),
            several(because, "because", STATEMENT_CHARACTERS),
            tuple(concern_named(each) or each for each in several(concerns, "concerns", _CONCERN_CHARACTERS)),
        )

    def _record_filter(
        self,
        lifecycle: Several,
        not_lifecycle: Several,
        concerns: str | None,
        has_rationale: bool | None,
        successors_of: str | None,
    ) -> RecordFilter:
        from pyramid.projects.filters import RecordFilter
        from pyramid.text.record_words import concern_named, lifecycle_named

        def lifecycles(values: Several) -> tuple[str, ...]:
            given = _several(values, "lifecycle", _CONCERN_CHARACTERS)
            return tuple(lifecycle_named(word) for each in given for word in each.split(","))

        if not isinstance(has_rationale, bool | None):
            raise PyramidError(f'"has_rationale" is {has_rationale!r}; it must be true or false.')
        return RecordFilter(
            lifecycles(lifecycle),
            lifecycles(not_lifecycle),
            None if concerns is None else concern_named(arguments.name(concerns, "concerns")),
            has_rationale,
            arguments.optional_name(successors_of, "successors_of"),
        )


def _several(value: object, name: str, limit: int) -> tuple[str, ...]:
    if value is None:
        return ()
    given = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if len(given) > _MOST_LINKS:
        raise PyramidError(f'"{name}" has {len(given):,} entries; the limit is {_MOST_LINKS}.')
    return tuple(dict.fromkeys(arguments.text(each, name, limit).strip() for each in given))
