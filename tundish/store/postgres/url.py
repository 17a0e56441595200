"""Keeping the password of a postgresql:// URL out of messages and commands."""

from __future__ import annotations

from tundish.errors import UsageError

# After any other name, an @ is more likely the end of a password that holds a question mark.
_MAY_HOLD_AT = (
    "user=",
    "password=",
    "dbname=",
    "application_name=",
    "options=",
    "passfile=",
    "ssl",
)


def without_secrets(url: str) -> str:
    """A URL without its password and its parameters, which can hold one."""
    scheme, login, place, parameters = _split(url)
    shown = f"{login.partition(':')[0]}@{place}" if login else place
    plain = "".join(each for each in parameters.split("&") if not each.startswith(_MAY_HOLD_AT))
    # libpq would take part of the password for a host, a port or a name, and print it in errors.
    is_misread = "@" in place + plain or "=" in login.partition("?")[2] + shown
    if is_misread or not _has_only_ports(place.partition("/")[0]):
        raise UsageError(
            "the URL is ambiguous: in a password or any other part, write @ as %40, / as %2F and "
            "= as %3D, so that it has the form postgresql://user@host:5432/database?name=value"
        )
    return f"{scheme}://{shown}"


def holds_secret(url: str) -> bool:
    """Whether a URL must stay out of a command that others can read."""
    from urllib.parse import unquote

    without_secrets(url)  # Refuses one whose parts cannot be told apart.
    _, login, _, parameters = _split(url)
    parameters = unquote(parameters).lower().replace(" ", "")
    return ":" in login or any(name in parameters for name in ("password=", "secret=", "_key="))


def for_libpq(url: str) -> str:
    """With no slash before `?user=me@example.com`, libpq would take all up to the @ for a login."""
    _, _, _, parameters = _split(url)
    return url.removesuffix(parameters) + parameters.replace("@", "%40")


def _split(url: str) -> tuple[str, str, str, str]:
    """The scheme, the login, the hosts and database, and the parameters."""
    scheme, _, rest = url.partition("://")
    login, at, after = rest.partition("@")
    before_query, _, query = login.partition("?")
    if not at or "/" in login or ("=" in query and _has_only_ports(before_query)):
        login, after = "", rest
    place, _, parameters = after.partition("?")
    return scheme, login, place, parameters


def _has_only_ports(hosts: str) -> bool:
    """Whether every colon is followed by a port, as it would not be by a password."""
    ports = "".join(host.rpartition("]")[2].partition(":")[2] for host in hosts.split(","))
    return not ports.strip("0123456789")
