"""Reaching an agent: hooks in its host, the settings that install them, and an MCP server."""

HOOK_HOSTS = ("claude", "codex", "gemini")
INSTALL_HOSTS = (*HOOK_HOSTS, "gaff")
