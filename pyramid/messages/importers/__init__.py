"""Chat exports, agent logs, tables and transcripts, read as messages. Nothing here stores them."""
