"""Giving agents this memory: MCP, Claude Code hooks, and setting up their clients."""
