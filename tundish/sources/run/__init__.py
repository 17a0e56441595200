"""`tundish run`: running a command, and wording its result."""
