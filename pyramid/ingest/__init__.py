"""Reading chat exports, agent logs, tables and transcripts as messages. Nothing here stores them."""

from pyramid.ingest.reading import FORMATS, ReadOptions, read_messages
from pyramid.ingest.sources import total_bytes

__all__ = ["FORMATS", "ReadOptions", "read_messages", "total_bytes"]
