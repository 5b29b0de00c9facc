"""What agents get from a person's space and their project's together, and what hooks put in."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pyramid.documents import sections
from pyramid.home.projects import branch_at
from pyramid.memory.memory import Memory
from pyramid.memory.parts import (
    across_spaces,
    capture,
    coding_briefing,
    coding_hits,
    for_context,
    formats,
    persona_context,
    recollection,
    reminders,
    travel,
)
from pyramid.memory.workplaces import Workplace
from pyramid.records import OWNER, Hit, Message
from pyramid.text.times import now

# Most of a coding agent's messages are tool output. With this many hits, some are left without it.
_AMONG_TOOL_OUTPUT = 20
# In a project, a prompt gets no more lines than this, and the person's page yields to the project's.
_REMINDERS = 3
_PERSONS_PACE = 3


@dataclass(frozen=True)
class Briefer:
    """Either space may not exist yet. Where the agent has no space of its own, `local` is None."""

    own: Memory | None
    local: Memory | None
    workplace: Workplace
    # False where there is no time to load a model.
    by_meaning: bool = True

    @property
    def _memories(self) -> list[Memory]:
        return [each for each in (self.local, self.own) if each]

    def startup(
        self, budget: int, *, query: str | None = None, in_hand: str | None = None, given: Container[str] = ()
    ) -> str:
        """`in_hand` is the conversation that goes on after a compaction, and `given` has the ids that it has had."""
        entries = []
        for memory in self._memories:
            memory._read_edits()
            memory._judge_queued()
        for project in self.workplace.projects:
            branch = branch_at(Path(self.workplace.folder)) if self.workplace.folder else ""
            stores = [each._store for each in self._memories]
            entries += coding_briefing.project_entries(stores, project, branch, in_hand, budget)
        for memory in self._memories:
            store = memory._store
            page = persona_context.page_entries(store, None, budget, only_project=False)
            # At work on a project, the links to a person's scenarios are of no use.
            page = [each for each in page if each.slot != sections.INDEX or not entries]
            if memory is self.local:
                page = [replace(each, title=persona_context.PROJECT_TITLE) for each in page]
            elif entries:
                page = [
                    replace(each, rank=each.rank * _PERSONS_PACE) if each.rank > 0 else each for each in page
                ]
            hits = for_context.hits_for(store, query, memory._embedder()) if query and query.strip() else []
            entries += [*page, *persona_context.further_entries(store, self._within(memory, hits))]
        return persona_context.fitted([each for each in entries if each.id not in given], budget)

    def or_latest_project(self) -> Briefer:
        """Itself, if its project is known. Else one for the project that was last worked on."""
        if self.local or not self.own:
            return self
        projects = [project for _, project in self.own._store.work.by_recency()]
        is_known = self.workplace.project in projects or not projects
        return self if is_known else replace(self, workplace=Workplace(self.workplace.space, projects[0]))

    def for_prompt(self, prompt: str, budget: int, given: Container[str]) -> str:
        """`given` has the ids of the items and conversations that the agent can already read."""
        found, reminded = [], []
        for memory in self._memories:
            memory._read_edits()
            kept = memory._recollection
            if self._needs_a_search(memory):
                hits = kept.relevant(prompt, limit=_AMONG_TOOL_OUTPUT, by_meaning=self.by_meaning)
                found += coding_hits.beyond_reminders(memory._store, self._within(memory, hits))
            for project in self.workplace.projects:
                reminded += memory._reminders.for_prompt(
                    recollection.asked(prompt), project, kept.embedder(self.by_meaning)
                )
        best = [hit for hits in (reminded, found) for hit in sorted(hits, key=lambda hit: -hit.score)]
        is_in_a_project = reminded or (self.workplace.folder and self.workplace.project)
        most = max(_REMINDERS, sum(hit.score == reminders.TAKEN_UP for hit in reminded))
        return self._lines(best, budget, given, most if is_in_a_project else None)

    def for_failure(self, command: str, output: str, budget: int, given: Container[str]) -> str:
        found = [
            hit
            for memory in self._memories
            for project in self.workplace.projects
            for hit in memory._reminders.for_failure(
                command, output, project, memory._recollection.embedder(self.by_meaning)
            )
        ]
        return self._lines(found, budget, given, _REMINDERS)

    def warm_up(self) -> None:
        for memory in self._memories:
            warm_up(memory)
        self.for_failure("", "", 0, ())

    def _needs_a_search(self, memory: Memory) -> bool:
        """Once a project's turns have been read, its reminders hold all that a search would find."""
        store = memory._store
        is_read = memory is self.local and self.by_meaning and not store.has_work()
        return not (is_read and store.work.has_every_message())

    def _within(self, memory: Memory, hits: Sequence[Hit]) -> list[Hit]:
        return (
            coding_hits.within(memory._store, hits, self.workplace.project)
            if hits and memory is self.own
            else list(hits)
        )

    def _lines(self, hits: Sequence[Hit], budget: int, given: Container[str], most: int | None) -> str:
        unsaid = [hit for hit in hits if not any(source.conversation in given for source in hit.sources)]
        best = recollection.unseen(unsaid, given)[:most]
        return "\n".join(self._memories[0]._recollection.lines(best, budget)) if best else ""


def is_about_the_person(memory: Memory, text: str, project: str) -> bool:
    """Whether a statement that an agent remembers in a project is for every project."""
    said = travel.in_first_person(text)
    message = Message("", said, "user", OWNER, "", now())
    if memory._store.settings.person_travels is False:
        return False
    return travel.is_personal(said, memory._pipeline.distiller.weigh(message, 0, len(said)), project)


def warm_up(memory: Memory) -> None:
    memory._recollection.warm_up()


def best_of(found: Sequence[Sequence[Hit]], limit: int, budget: int | None) -> list[Hit]:
    """One list of the hits of several spaces."""
    return across_spaces.best_of(found, limit, budget)


def await_log(log: Path, last_reply: str | None) -> None:
    capture.await_log(log, last_reply)


def capture_log(
    memory: Memory,
    log: Path,
    session: str | None,
    workplace: Workplace,
    last_reply: str | None,
    complain: Callable[[str], None],
) -> str | None:
    """Returns the conversation of the last message that was read, if any was."""
    branch = branch_at(Path(workplace.folder)) if workplace.folder else ""
    return capture.store_turns(
        memory._store, capture.Log(log, session, workplace.project, branch), last_reply, complain
    )


def folder_of_log(log: Path) -> str:
    """Where the agent was started. Empty if the log does not say."""
    return formats.folder_of_log(log)
