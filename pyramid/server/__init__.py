"""The HTTP server: the API, MCP and the proxy, behind one guard."""
