"""Turning bytes that arrive in pieces into payloads, each a line of compact JSON."""
