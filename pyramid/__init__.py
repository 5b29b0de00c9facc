"""Long-term memory for AI agents that people can read, correct and audit."""

from pyramid.errors import PyramidError
from pyramid.memory import Memory
from pyramid.records import Atom, Conflict, Hit, Message, Source, Trace

__all__ = ["Atom", "Conflict", "Hit", "Memory", "Message", "PyramidError", "Source", "Trace"]
