"""How fast each token may call. Each server counts for itself, so that counting costs no trip to the database."""

from __future__ import annotations

import math
import time

from starlette.exceptions import HTTPException

from pyramid.home.rights import Token

_MINUTE = 60.0


class RateLimits:
    """A token may spend a minute's requests at once, and gets them back evenly. Only the event loop calls this."""

    def __init__(self, default: int) -> None:
        self._default = default
        self._left: dict[str, tuple[float, float]] = {}

    def spend(self, token: Token) -> None:
        if not (rate := token.rate or self._default):
            return
        moment = time.monotonic()
        left, since = self._left.get(token.id, (rate, moment))
        left = min(rate, left + (moment - since) * rate / _MINUTE)
        if left < 1:
            wait = math.ceil((1 - left) * _MINUTE / rate)
            raise HTTPException(
                429, f"This token may make {rate:,} requests a minute.", {"retry-after": str(wait)}
            )
        self._left[token.id] = (left - 1, moment)
