"""Where a checkout's branch is pushed, according to the user's own git."""

from __future__ import annotations

import os
import re
from subprocess import CalledProcessError, SubprocessError
from typing import NamedTuple

from tundish.sources.programs import stream
from tundish.system.git import split_url

PUBLIC = "github.com"
_SECONDS = 5
_HEADS, _TRACKING = "refs/heads/", "refs/remotes/"
_USERS_CONFIG = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")


class Remote(NamedTuple):
    """It is stored as JSON. With no `repo` there is nothing to ask."""

    hosts: list[str]  # the names by which gh may know the host, the likeliest first
    repo: str = ""
    branch: str | None = None
    others: list[str] = []  # names to try after `branch`, which never stand for the default branch
    pull_request: int | None = None  # in place of the names
    fault: str | None = None  # why there are no hosts


NOWHERE = Remote([])


def of_origin(host: str | None, repo: str | None, branch: str | None) -> Remote:
    """For a place that no poller has looked at, all that a hook knows."""
    return Remote(_names_of(host), repo, branch) if host and repo and branch else NOWHERE


def of_checkout(folder: str, branch: str | None) -> Remote | None:
    """With no `branch`, the checkout is detached. None if git cannot say."""
    try:
        checkout = _Checkout(folder)
        return checkout.remote_of(branch) if branch else checkout.remote_at_head()
    except (OSError, SubprocessError):
        return None


class _Checkout:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        entries = (entry.partition("\n") for entry in self._git("config", "-lz").split("\0"))
        self._config = {name: value for name, _, value in entries}
        names = (re.fullmatch(r"remote\.(.+)\.url", name) for name in self._config)
        self._remotes = [name[1] for name in names if name]

    def remote_of(self, branch: str) -> Remote:
        pulls_from = self._config.get(f"branch.{branch}.remote", ".")
        upstream = "" if pulls_from == "." else self._config.get(f"branch.{branch}.merge", "")
        # So `gh pr checkout` leaves a fork's branch, whose name may be another's at this remote.
        if number := re.fullmatch(r"refs/pull/(\d{1,9})/head", upstream):
            return self._at(pulls_from, is_push=False)._replace(pull_request=int(number[1]))
        choices = (
            self._config.get(f"branch.{branch}.pushremote"),
            self._config.get("remote.pushdefault"),
            pulls_from,
            "origin" if "origin" in self._remotes else None,
            self._remotes[0] if len(self._remotes) == 1 else None,
        )
        name = next((name for name in choices if name and name != "."), None)
        if name is None:
            why = f"git cannot tell where to push {branch}: git push --set-upstream says so"
            return Remote([], fault=why) if self._remotes else NOWHERE
        other = upstream.removeprefix(_HEADS)
        is_another = other not in ("", branch) and _HEADS + other not in self._refs(_HEADS + other)
        return self._at(name)._replace(branch=branch, others=[other] * is_another)

    def remote_at_head(self) -> Remote:
        tips = self._refs("--points-at=HEAD", _HEADS, _TRACKING)
        local = [tip.removeprefix(_HEADS) for tip in tips if tip.startswith(_HEADS)]
        if len(local) == 1:
            remote = self.remote_of(local[0])
            names = [local[0], *remote.others]
            return remote._replace(branch=None, others=names) if remote.repo else remote
        tracking = [
            (name, tip.removeprefix(prefix))
            for name in self._remotes
            for tip in tips
            if tip.startswith(prefix := f"{_TRACKING}{name}/") and tip != f"{prefix}HEAD"
        ]
        if local or len(tracking) != 1:
            return NOWHERE
        return self._at(tracking[0][0], is_push=False)._replace(others=[tracking[0][1]])

    def _at(self, remote: str, is_push: bool = True) -> Remote:
        """`remote` is a name or a URL."""
        if is_push and remote in self._remotes:
            pushed_to = _at_url(self._git("remote", "get-url", "--push", "--", remote))
            if pushed_to.hosts:  # A word such as `no_push` is the usual way to forbid pushes.
                return pushed_to
        return _at_url(self._git("ls-remote", "--get-url", "--", remote))

    def _refs(self, *which: str) -> list[str]:
        try:
            return self._git("for-each-ref", "--format=%(refname)", *which).split("\n")
        except CalledProcessError:  # as when there is no commit yet
            return []

    def _git(self, *arguments: str) -> str:
        """None of these runs a hook or a filter. With no protocol, none can fetch an object."""
        env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or name in _USERS_CONFIG
        }
        env.update(GIT_ALLOW_PROTOCOL="", GIT_NO_LAZY_FETCH="1")
        output = b"".join(stream(["git", "-C", self._folder, *arguments], _SECONDS, env=env))
        return output.decode(errors="replace").removesuffix("\n")


def _at_url(url: str) -> Remote:
    host, repo = (part.decode(errors="replace") for part in split_url(url.encode(), b""))
    if not host:
        return Remote([], fault="its remote is a folder, and not on GitHub")
    port = re.match(r"https://[^/]*:(?!443/)(\d+)/", url)
    return Remote([f"{host}:{port[1]}", host] if port else _names_of(host), repo)


def _names_of(host: str) -> list[str]:
    public = (PUBLIC, f"ssh.{PUBLIC}", f"www.{PUBLIC}")
    names = [host] if host in public else [host, _behind_ssh_alias(host)]
    return list(dict.fromkeys(PUBLIC if name in public else name for name in names))


def _behind_ssh_alias(alias: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]*", alias):
        return alias
    try:
        settings = b"".join(stream(["ssh", "-G", alias], _SECONDS)).decode(errors="replace")
    except (OSError, SubprocessError):
        return alias
    found = re.search(r"^hostname (\S+)", settings, re.MULTILINE)
    return found[1].lower() if found else alias
