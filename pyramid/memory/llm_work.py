"""The LLM's work over several spaces: a person's own, and those of their projects."""

from __future__ import annotations

from collections.abc import Iterable

from pyramid.errors import PyramidError
from pyramid.memory.memory import Memory
from pyramid.records import Assignment


def next_among(memories: Iterable[Memory], again: bool) -> tuple[Assignment | None, str]:
    """With no piece to give, it says why."""
    notes = []
    for memory in memories:
        if assignment := memory.next_work(again=again):
            return assignment, ""
        if (status := memory.status().llm) and status.paused:
            notes.append(status.paused)
        elif status and status.leased:
            notes.append(
                "What is left waits for pieces that agents have taken. If they won't finish, use the option `again`."
            )
    return None, next(iter(notes), "No work is left.")


def holder_of(id: str, memories: Iterable[Memory]) -> Memory:
    if memory := next((each for each in memories if each._store.llm_jobs.one(id)), None):
        return memory
    raise PyramidError(f'"{id[:80]}" is not out with any agent. `pyramid work next` gives the next piece.')
