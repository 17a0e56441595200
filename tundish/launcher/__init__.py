"""How the .pyz starts in little more time than Python does. See `docs/architecture.md`."""
