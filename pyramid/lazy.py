"""Modules that are loaded on first use. A hook, `append` and a plain `context` must start without most of them."""

from __future__ import annotations

from importlib import import_module


class Lazy:
    """Stands in for a module. Unlike `importlib.util.LazyLoader` before Python 3.12, it is safe between threads."""

    def __init__(self, name: str) -> None:
        self.__name = name

    def __getattr__(self, name: str) -> object:
        return getattr(import_module(self.__name), name)
