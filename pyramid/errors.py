"""Errors that callers are expected to catch and show."""


class PyramidError(Exception):
    """Something the user can put right. The message says what, where and what to do."""


class ChangedError(PyramidError):
    """Memory is no longer as a preview showed it."""


class RemovedError(PyramidError):
    """The space was removed while it was open."""


class UnavailableError(PyramidError):
    """The database server can't be reached just now. The same call may succeed later."""


class LockBusyError(PyramidError):
    """Another process has held a lock for too long."""


class EmbedderDownError(PyramidError):
    """The server that makes embeddings takes no text at all just now."""
