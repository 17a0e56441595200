"""Keeping the password of a postgresql:// URL out of messages and commands."""

from __future__ import annotations

from tundish.errors import UsageError


def without_secrets(url: str) -> str:
    """A URL without its password and its parameters, which can hold one."""
    scheme, _, rest = url.partition("://")
    login, at, place = rest.rpartition("@")
    place = place.partition("?")[0]
    shown = login.partition(":")[0] + at + place
    hosts = place.partition("/")[0].split(",")
    ports = "".join(host.rpartition("]")[2].partition(":")[2] for host in hosts)
    # libpq would take part of the password for a host, a port or a name, and print it in errors.
    is_misread = "@" in login or "/" in login or "=" in login.partition("?")[2] + shown
    if is_misread or ports.strip("0123456789"):
        raise UsageError(
            "the URL is ambiguous: in a password or any other part, write @ as %40, / as %2F and "
            "= as %3D, so that it has the form postgresql://user@host:5432/database?name=value"
        )
    return f"{scheme}://{shown}"


def holds_secret(url: str) -> bool:
    """Whether a URL must stay out of a command that others can read."""
    from urllib.parse import unquote

    without_secrets(url)  # Refuses one whose parts cannot be told apart.
    login, _, place = url.partition("://")[2].rpartition("@")
    parameters = unquote(place).lower().replace(" ", "")
    return ":" in login or any(name in parameters for name in ("password=", "secret=", "_key="))
