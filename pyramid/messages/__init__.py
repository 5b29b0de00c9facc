"""L0: checking messages, and importing them from exports and logs."""
