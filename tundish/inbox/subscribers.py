"""Who is meant by a subscriber's name."""

from __future__ import annotations

from tundish.config import values
from tundish.errors import TundishError, UsageError
from tundish.hints import Record
from tundish.system import home

HERE, USER = "@here", "@user"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.system.git import Checkout

_LEGIBLE = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._"
_DIGEST_BYTES = 6
_LONGEST_REPO = 20
_LONGEST_BRANCH = 30


class Subscriber(Record):
    """A name and, for one that `@here` gave, what git says of its folder."""

    name: str
    is_here: bool = False
    host: str | None = None
    repo: str | None = None
    branch: str | None = None
    folder: str | None = None  # the top of its checkout


def identify(subscriber: str | Subscriber, folder: str = ".") -> Subscriber:
    if isinstance(subscriber, Subscriber):
        return subscriber
    if subscriber == HERE:
        return of_checkout(checkout_of(folder))
    if subscriber == USER:
        return Subscriber(f"user:{_legible(home.login(), _LONGEST_BRANCH)}")
    try:
        return Subscriber(values.check_name("subscriber", subscriber))
    except UsageError as error:
        # That is how a greeting names a branch's agent.
        is_a_branch = ":" in str(subscriber) and "/" in str(subscriber)
        advice = f"; for this folder's branch, write {HERE}" * is_a_branch
        raise UsageError(error.verbatim + advice) from None


def checkout_of(folder: str) -> Checkout:
    from tundish.system import git

    try:
        return git.find_checkout(folder)
    except OSError as error:
        raise TundishError(f"{HERE} cannot tell what folder this is: {error}") from None
    except ValueError as error:
        raise UsageError(f"{HERE} was given no folder's name: {error}") from None


def of_checkout(checkout: Checkout) -> Subscriber:
    """Stored positions hang on these names, so the way that they are made can never change."""
    origin = checkout.origin.lower()
    if checkout.branch:
        # An origin never starts with a slash, and a folder always does.
        repository = origin or checkout.main_folder
        label = f"{_legible(_last_part(repository), _LONGEST_REPO)}:"
        label += _legible(checkout.branch, _LONGEST_BRANCH)
        digest = _digest(repository, checkout.branch)
    else:
        label = _legible(_last_part(checkout.folder), _LONGEST_REPO + _LONGEST_BRANCH)
        digest = _digest(origin, b"", checkout.folder)
    facts = (checkout.host, checkout.origin, checkout.branch, checkout.folder)
    host, repo, branch, folder = (fact.decode(errors="replace") or None for fact in facts)
    return Subscriber(f"{label}:{digest}", True, host, repo, branch, folder)


def short_name(who: Subscriber) -> str:
    """As people and agents know it, such as `widgets:feat/a`."""
    if who.branch is None:
        return who.name
    return f"{(who.repo or who.name.partition(':')[0]).rpartition('/')[2]}:{who.branch}"


def _last_part(path: bytes) -> bytes:
    return path.rpartition(b"/")[2]


def _legible(text: bytes, length: int) -> str:
    """Never empty, and never led by a dash, which would read as a flag."""
    words = "".join(chr(byte) if byte in _LEGIBLE else " " for byte in text).split()
    return "-".join(words)[:length].rstrip("-") or "_"


def _digest(*parts: bytes) -> str:
    try:
        from _blake2 import blake2s
    except Exception:
        from hashlib import blake2s
    return blake2s(b"\0".join(parts), digest_size=_DIGEST_BYTES).hexdigest()
