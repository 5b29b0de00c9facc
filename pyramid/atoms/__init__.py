"""L1: reading messages into atoms, judging how they bear on each other, and the timeline that follows."""
