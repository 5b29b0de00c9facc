"""What programs and front ends call. It checks arguments and wires the packages below together."""

from pyramid.memory.memory import Memory

__all__ = ["Memory"]
