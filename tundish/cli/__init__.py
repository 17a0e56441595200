"""The command line: a table of commands, a router, and a handler for each command."""
