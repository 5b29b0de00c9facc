"""L3: which lines a person's page has, and what an agent reads at startup."""
