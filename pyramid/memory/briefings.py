"""What agents get from a person's space and their project's together, and what hooks put in."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from pyramid.home.layout import DEFAULT_SPACE, Layout
from pyramid.memory.memory import Memory
from pyramid.memory.parts import across_spaces, capture, recollection
from pyramid.records import Hit
from pyramid.text.tokens import count_tokens

_PROJECT_TITLE = "# Memory of this project"
# Most of a coding agent's messages are tool output. With this many hits, some are left without it.
_AMONG_TOOL_OUTPUT = 20


def joint_context(
    own: Memory | None,
    project: Memory | None,
    budget: int,
    query: str | None = None,
    subject: str | None = None,
) -> str:
    """The person's own context and their project's. Each gets half the budget, and what the other leaves."""

    def context(memory: Memory | None, tokens: int) -> str:
        return memory.context(budget=max(tokens, 0), query=query, subject=subject) if memory else ""

    personal = context(own, budget)
    local = context(project, max(budget // 2, budget - count_tokens(personal)))
    if not local:
        return personal
    if local.startswith("# Memory of"):
        local = _PROJECT_TITLE + local[local.index("\n") :]
    if count_tokens(personal) + count_tokens(local) > budget:
        personal = context(own, budget - count_tokens(local))
    return f"{personal}\n{local}".lstrip("\n")


def briefing(memories: Mapping[str, Memory], request: Mapping[str, Any], *, by_meaning: bool) -> str:
    """What a hook adds, from the spaces that exist: for a prompt if the request has one, else at startup."""
    if "prompt" not in request:
        project = next((memory for name, memory in memories.items() if name != DEFAULT_SPACE), None)
        return joint_context(memories.get(DEFAULT_SPACE), project, request["budget"])
    for memory in memories.values():
        memory._read_edits()
    found = [
        hit
        for memory in memories.values()
        for hit in memory._recollection.relevant(
            request["prompt"], limit=_AMONG_TOOL_OUTPUT, by_meaning=by_meaning
        )
    ]
    best = recollection.unseen(sorted(found, key=lambda hit: -hit.score), ())
    return (
        "\n".join(next(iter(memories.values()))._recollection.lines(best, request["budget"])) if best else ""
    )


def cold_briefing(layouts: Mapping[str, Layout], request: Mapping[str, Any]) -> str:
    """With no warm process, and so by keywords alone."""
    with ExitStack() as stack:
        memories = {
            name: stack.enter_context(Memory(layout.home, space=name, background=False))
            for name, layout in layouts.items()
        }
        return briefing(memories, request, by_meaning=False)


def warm_up(memory: Memory) -> None:
    memory._recollection.warm_up()


def best_of(found: Sequence[Sequence[Hit]], limit: int, budget: int | None) -> list[Hit]:
    """One list of the hits of several spaces."""
    return across_spaces.best_of(found, limit, budget)


def capture_log(
    log: Path, layout: Layout, session: str | None, last_reply: str | None, complain: Callable[[str], None]
) -> None:
    capture.await_log(log, last_reply)
    with Memory(layout.home, space=layout.name, background=False) as memory:
        capture.store_turns(memory._store, log, session, last_reply, complain)
