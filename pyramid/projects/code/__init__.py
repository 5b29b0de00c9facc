"""The code graph: definitions, imports and calls."""
