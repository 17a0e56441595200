"""Reaching an agent: hooks in its host, the settings that install them, and an MCP server."""
