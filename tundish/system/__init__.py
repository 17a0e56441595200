"""All that is about the machine: files, the home, the cache, signals, streams and git."""
