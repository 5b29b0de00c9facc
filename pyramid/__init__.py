"""Long-term memory for AI agents that people can read, correct and audit."""

from importlib import import_module

from pyramid.errors import PyramidError

# Not from `typing`, which would add a third to the time that a hook takes.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from pyramid.memory import Memory
    from pyramid.memory.awaited import AsyncMemories, AsyncMemory
    from pyramid.memory.memories import Memories
    from pyramid.records import Answer, Atom, Conflict, Conversation, Hit, Message, Source, Step, Trace

__all__ = [
    "Answer",
    "AsyncMemories",
    "AsyncMemory",
    "Atom",
    "Conflict",
    "Conversation",
    "Hit",
    "Memories",
    "Memory",
    "Message",
    "PyramidError",
    "Source",
    "Step",
    "Trace",
]
_MODULES = {
    "Memory": "pyramid.memory",
    "Memories": "pyramid.memory.memories",
    "AsyncMemory": "pyramid.memory.awaited",
    "AsyncMemories": "pyramid.memory.awaited",
}


def __getattr__(name: str) -> object:
    """On first use, since a hook that only calls the warm process needs none of them."""
    if name not in __all__:
        raise AttributeError(f"module 'pyramid' has no attribute {name!r}")
    return getattr(import_module(_MODULES.get(name, "pyramid.records")), name)
