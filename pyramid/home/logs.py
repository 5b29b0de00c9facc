"""The log of a long-lived process, as text or as JSON. Neither holds anything that people said."""

from __future__ import annotations

import json
import logging
import traceback
from datetime import UTC, datetime
from pathlib import Path

from pyramid.errors import PyramidError
from pyramid.settings import Settings


def reason_of(error: BaseException) -> str:
    """Our own messages are known to quote nothing that was stored. Of any other, only its kind and place."""
    if isinstance(error, PyramidError):
        return str(error)
    places = [
        f"{Path(each.filename).name}:{each.lineno}" for each in traceback.extract_tb(error.__traceback__)
    ]
    return f"{type(error).__name__} at {' < '.join(places[:-4:-1])}"


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        message = record.getMessage().strip()
        if record.exc_info and record.exc_info[1]:
            message += f": {reason_of(record.exc_info[1])}"
        if not self._as_json:
            return f"pyramid: {message}"
        at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        return json.dumps(
            {"at": at, "level": record.levelname.lower(), "message": message, **getattr(record, "fields", {})}
        )


def start_logging(settings: Settings, level: int = logging.WARNING) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(settings.json_logs))
    logging.basicConfig(level=level, handlers=[handler])
    if settings.json_logs:
        logging.getLogger("pyramid.requests").setLevel(logging.INFO)
