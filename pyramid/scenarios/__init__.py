"""L2: which scenario an atom belongs to, and what a scenario shows."""
