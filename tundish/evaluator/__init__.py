"""jq, kept at arm's length: it runs in a child process, within limits on CPU time and memory."""
