"""`--brief`: an item in a few hundred bytes that tell what happened."""
