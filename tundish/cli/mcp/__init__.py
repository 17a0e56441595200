"""The commands as MCP tools: a second front end on the command table."""
