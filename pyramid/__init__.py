"""Long-term memory for AI agents that people can read, correct and audit."""

from pyramid.errors import PyramidError
from pyramid.memory import Memory
from pyramid.records import Answer, Atom, Conflict, Hit, Message, Skill, Source, Step, Task, Trace

__all__ = [
    "Answer",
    "Atom",
    "Conflict",
    "Hit",
    "Memory",
    "Message",
    "PyramidError",
    "Skill",
    "Source",
    "Step",
    "Task",
    "Trace",
]
