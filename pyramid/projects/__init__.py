"""Project memory: typed records, what `ingest` reads, the code graph and the wiki."""
