"""Stated limits on input. Each is generous, and input past it is refused before any work is done."""

from pyramid.errors import PyramidError

MESSAGE_CHARACTERS = 16_000_000
REPLY_CHARACTERS = 200_000
STATEMENT_CHARACTERS = 10_000
QUERY_CHARACTERS = 100_000
NAME_CHARACTERS = 1_000
DOCUMENT_BYTES = 4_000_000
METADATA_CHARACTERS = 4_000
NESTING_DEPTH = 100
KEY_BYTES = 2_600
KEY_LIMIT = f"On PostgreSQL, a conversation's name and an external id may take {KEY_BYTES:,} bytes together."
# That one recall spans. Each is a search of its own.
MOST_SPACES = 100


def check_length(text: str, limit: int, what: str) -> None:
    if len(text) > limit:
        raise PyramidError(
            f"{what} has {len(text):,} characters; the limit is {limit:,}. Shorten or split it."
        )
