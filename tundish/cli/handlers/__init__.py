"""Each handler passes a command's arguments to the inbox, and prints what comes back."""
