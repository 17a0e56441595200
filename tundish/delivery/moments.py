"""The moments of a session at which a host runs the hook."""

START, PROMPT, TOOL, STOP = "start", "prompt", "tool", "stop"
# The host reads no reply at these. A failed turn leaves the agent idle, and its model may not have
# read what it was given.
FAILED, END = "failed", "end"
