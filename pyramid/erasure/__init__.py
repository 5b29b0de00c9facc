"""`forget`, `prune` and removing a space: planning what goes, and carrying that through every layer."""
