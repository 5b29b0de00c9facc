"""Long-term memory for AI agents that people can read, correct and audit."""

from importlib import import_module

from pyramid.errors import PyramidError

# Not from `typing`, which would add a third to the time that a hook takes.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from pyramid.memory import Memory
    from pyramid.records import Answer, Atom, Conflict, Conversation, Hit, Message, Source, Step, Trace

__all__ = [
    "Answer",
    "Atom",
    "Conflict",
    "Conversation",
    "Hit",
    "Memory",
    "Message",
    "PyramidError",
    "Source",
    "Step",
    "Trace",
]


def __getattr__(name: str) -> object:
    """On first use, since a hook that only calls the warm process needs none of them."""
    if name not in __all__:
        raise AttributeError(f"module 'pyramid' has no attribute {name!r}")
    return getattr(import_module("pyramid.memory" if name == "Memory" else "pyramid.records"), name)
