"""Which method of `Memory` is at which address."""

from __future__ import annotations

from dataclasses import dataclass

from pyramid.home.rights import Right


@dataclass(frozen=True)
class Route:
    method: str
    # A route that only reads answers GET as well as POST.
    right: Right
    # Below /v1/, if not the method's name. A part in braces is the method's first argument.
    path: str = ""
    # Arguments that a remote caller can't give, such as callbacks.
    without: tuple[str, ...] = ()
    # The verbs, if not those that the right implies.
    verbs: tuple[str, ...] = ()


ROUTES = (
    Route("append", "write", "messages"),
    Route("add", "write"),
    Route("log", "read", "messages", verbs=("GET",)),
    Route("log", "read"),
    Route("conversations", "read"),
    Route("remember", "write"),
    Route("process", "write", without=("progress",)),
    Route("sync", "write"),
    Route("context", "read"),
    Route("recall", "read"),
    Route("answer", "read"),
    Route("atoms", "read"),
    Route("trace", "read", "trace/{id}", verbs=("GET",)),
    Route("trace", "read"),
    Route("status", "read"),
    Route("pin", "write"),
    Route("retract", "write"),
    Route("conflicts", "read"),
    Route("resolve", "write"),
    Route("entities", "read"),
    Route("merge_entity", "write"),
    Route("split_entity", "write"),
    # The `path` of these three is looked up among the space's documents, and is never opened as given.
    Route("retract_file", "write"),
    Route("versions", "read"),
    Route("revert", "write"),
    Route("digest", "write"),
    Route("proposals", "read"),
    Route("next_work", "write"),
    Route("submit_work", "write"),
    Route("offload", "write"),
    Route("compact", "write"),
    Route("canvas", "read"),
    Route("tasks", "read"),
    Route("steps", "read"),
    Route("drill", "read"),
    Route("skills", "read"),
    Route("approve_skill", "admin"),
    Route("amend", "write"),
    Route("code", "read"),
    Route("redistil", "admin"),
    Route("reread", "admin", without=("progress",)),
    Route("forget", "admin"),
    Route("prune", "admin"),
    Route("check", "read"),
    Route("report", "read", without=("path",)),
    Route("reindex", "admin"),
)
