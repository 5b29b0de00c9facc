"""Giving agents this memory: MCP, Claude Code hooks, chat protocols, and setting up their clients."""
