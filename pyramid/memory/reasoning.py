"""The part of `Memory` that an LLM improves: answers and digests, and steering the model's work."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime
from typing import TYPE_CHECKING

from pyramid.errors import PyramidError
from pyramid.memory.facade import Facade
from pyramid.messages.incoming import masked
from pyramid.records import Answer, Digest, Estimate, Proposal
from pyramid.text import arguments
from pyramid.text.limits import STATEMENT_CHARACTERS
from pyramid.text.times import now, parse_time

if TYPE_CHECKING:
    from pyramid.llm.session import Session


class Reasoning(Facade):
    def answer(
        self,
        question: str,
        *,
        limit: int = 10,
        subject: str | None = None,
        as_of: datetime | str | None = None,
    ) -> Answer:
        """A reply from memory, with citations. With no LLM, or if it fails, the best quotes."""
        from pyramid.llm import answers
        from pyramid.recall.query import Query

        store = self._store
        question = masked(arguments.text(question, "question", STATEMENT_CHARACTERS), store.settings)
        asked = Query(
            question,
            now(),
            arguments.number(limit, "limit"),
            subject=arguments.optional_name(subject, "subject"),
            as_of=arguments.optional_time(as_of, "as_of"),
        )
        self._read_edits()
        self._judge_queued()
        return answers.answer(store, asked, self._embedder(), self._asking)

    def digest(self, day: date | datetime | str | None = None) -> Digest:
        """Write the page of a day, by default today, into `digests/`. Writing it again keeps hand edits."""
        from pyramid.llm.digests import write_digest

        if isinstance(day, datetime) or not isinstance(day, date):
            day = now().date() if day is None else parse_time(day, "day").date()
        if not 1900 < day.year < 3000:
            raise PyramidError(f'"day" is {day}; it must be between the years 1900 and 3000.')
        self._pipeline.sync()
        return write_digest(self._store, day, lambda: self._asking("page", "The digest has no summary."))

    def redistil(
        self, *, conversation: str | None = None, since: datetime | str | None = None, dry_run: bool = False
    ) -> Estimate:
        """Queue the messages that the present model and prompt have not read. `process` does the work."""
        from pyramid.llm.history import redistil

        store = self._store
        if not store.settings.llm_model:
            raise PyramidError("No LLM is set. Set llm.model in config.toml, or PYRAMID_LLM_MODEL.")
        conversation = arguments.optional_name(conversation, "conversation")
        if conversation is not None and not store.messages.count(conversation):
            raise PyramidError(f'There is no conversation "{conversation}" in this space.')
        return redistil(store, conversation, arguments.optional_time(since, "since"), bool(dry_run))

    def proposals(self, *, limit: int | None = None, offset: int = 0) -> list[Proposal]:
        """What an LLM proposed and verification held back, newest first, each with the reason."""
        self._read_edits()
        limit, offset = arguments.optional_number(limit, "limit"), arguments.number(offset, "offset")
        return self._store.proposals.held_back(limit, offset)

    @contextmanager
    def _asking(self, kind: str, instead: str) -> Iterator[Session]:
        """For a caller who is waiting. A fault is a warning, and the code after the block takes over."""
        import logging

        from pyramid.llm.session import Session
        from pyramid.models.llm import LlmError
        from pyramid.store.llm_jobs import StoredJob
        from pyramid.text.names import make_id

        job = StoredJob(make_id("j"), kind, state="done", attempts=1)
        session = Session(self._store, self._pipeline.llm_queue.llm, job)
        try:
            yield session
        except LlmError as fault:
            logging.getLogger("pyramid").warning("%s %s", fault, instead)
            session.job = replace(session.job, state="given up", error=str(fault))
        finally:
            self._store.llm_jobs.record(session.job)
