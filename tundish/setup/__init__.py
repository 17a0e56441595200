"""Putting hooks in a host, and finding out why they do not work. No hook loads any of this."""
