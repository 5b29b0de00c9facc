"""Long-term memory for AI agents that people can read, correct and audit."""
