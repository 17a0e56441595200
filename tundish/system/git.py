"""What git would say of a folder, read from its files: a hook asks after every tool call.

Paths and names are bytes, as they are to git. $GIT_DIR is ignored, since the folder alone decides.
"""

from __future__ import annotations

import stat
import sys

from tundish import system
from tundish.errors import TundishError
from tundish.hints import Record

_BRANCHES = b"refs/heads/"
_REFTABLE_HEAD = _BRANCHES + b".invalid"
_ORIGIN_SECTIONS = (b'remote "origin"', b"remote.origin")
_PATIENCE = 5


class Checkout(Record):
    """Outside git there is only a `folder`. `origin` is a path, with no password and no `.git`."""

    folder: bytes
    main_folder: bytes = b""
    branch: bytes = b""
    host: bytes = b""
    origin: bytes = b""


def find_checkout(folder: str) -> Checkout:
    start = top = _real_path(folder.encode(sys.getfilesystemencoding(), "surrogateescape"))
    # A worktree that was removed must not turn into the checkout that it lay in.
    if not system.access(start, system.F_OK):
        return Checkout(start)
    while True:
        git_folder = top + b"/.git"
        if pointer := _read(git_folder):
            git_folder = _joined(top, pointer.removeprefix(b"gitdir: "))
        if head := _read(git_folder + b"/HEAD"):
            break
        if pointer or not top:
            return Checkout(top if pointer else start)
        top = top.rpartition(b"/")[0]
    common = _real_path(_joined(git_folder, _read(git_folder + b"/commondir")))
    main_folder = common.removesuffix(b"/.git")
    host, origin = split_url(_origin_url(git_folder, common), main_folder)
    return Checkout(top, main_folder, _branch(git_folder, head), host, origin)


def is_in_submodule(folder: str, project: str) -> bool:
    """Whether `folder` is in a submodule, at any depth, of the checkout that holds `project`."""
    try:
        top, inner = find_checkout(project).folder, find_checkout(folder).folder + b"/"
        settings = [line.partition(b"=") for line in _read(top + b"/.gitmodules").splitlines()]
    except (OSError, ValueError, TundishError):
        return False  # Whoever asks for that folder's branch is told why.
    paths = [_unquoted(value.strip()) for key, _, value in settings if key.strip() == b"path"]
    return any(inner.startswith(b"%s/%s/" % (top, path)) for path in paths)


def has_branch(checkout: Checkout, branch: bytes) -> bool:
    if not checkout.main_folder or b".." in branch or b"\0" in branch:
        return False
    common = checkout.main_folder + b"/.git"
    common = common if system.access(common + b"/HEAD", system.F_OK) else checkout.main_folder
    ref = _BRANCHES + branch
    if system.access(common + b"/reftable", system.F_OK):
        return _ask_git(common, "show-ref", "--verify", ref.decode(errors="replace")) is not None
    packed = _read(common + b"/packed-refs") + b"\n"
    return branch == checkout.branch or bool(_read(common + b"/" + ref)) or b" %b\n" % ref in packed


def split_url(url: bytes, main_folder: bytes) -> tuple[bytes, bytes]:
    """The host and the path of a remote."""
    scheme, is_url, address = url.partition(b"://")
    host = b""
    if is_url and scheme != b"file":
        authority, _, path = address.partition(b"/")
        if b":" in authority and b"@" in path.replace(b"/@", b"")[1:]:  # A slash in a password.
            authority, _, path = address.rpartition(b"@")[2].partition(b"/")
        host = authority.rpartition(b"@")[2].partition(b":")[0]
        path = path.partition(b"?")[0] or host
    elif not is_url and b":" in url.partition(b"/")[0]:
        authority, _, path = url.rpartition(b":")
        host = authority.rpartition(b"@")[2].partition(b":")[0].strip(b"[]")
    else:
        path = url and _real_path(_joined(main_folder, address or url))
    return host.lower(), _without_suffix(path.strip(b"/"))


def _without_suffix(path: bytes) -> bytes:
    return path[:-4].rstrip(b"/") if path.lower().endswith(b".git") else path


def _branch(git_folder: bytes, head: bytes) -> bytes:
    ref = head.removeprefix(b"ref:").strip()
    if ref == _REFTABLE_HEAD:
        answer = _ask_git(git_folder, "branch", "--show-current")
        if answer is None:
            raise TundishError("@here needs git 2.45 or later on PATH to read this repository")
        ref = answer and _BRANCHES + answer
    if ref.startswith(_BRANCHES):
        return ref.removeprefix(_BRANCHES)
    for rebase in (b"/rebase-merge/head-name", b"/rebase-apply/head-name"):
        if (ref := _read(git_folder + rebase)).startswith(_BRANCHES):
            return ref.removeprefix(_BRANCHES)
    bisected = _read(git_folder + b"/BISECT_START")
    is_commit = len(bisected) in (40, 64) and not bisected.strip(b"0123456789abcdef")
    return b"" if is_commit else bisected


def _origin_url(git_folder: bytes, common: bytes) -> bytes:
    config = _read(common + b"/config") + b"\n" + _read(git_folder + b"/config.worktree")
    url = _first_origin_url(config)
    lowered = config.lower()
    is_indirect = b"[include" in lowered or b"insteadof" in lowered
    if is_indirect or b"\\" in url or _may_be_shorthand(url):
        return _ask_git(git_folder, "remote", "get-url", "origin") or url
    return url


def _first_origin_url(config: bytes) -> bytes:
    in_origin = False
    for line in config.splitlines():
        line = line.strip()
        if line.startswith(b"["):
            section, _, line = line[1:].partition(b"]")
            in_origin = section[:6].lower() + section[6:] in _ORIGIN_SECTIONS
        key, _, value = line.partition(b"=")
        if in_origin and key.strip().lower() == b"url":
            return _unquoted(value.strip())
    return b""


def _unquoted(value: bytes) -> bytes:
    text = b""
    for index, part in enumerate(value.split(b'"')):
        before_comment = part.replace(b";", b"#").partition(b"#")[0]
        if index % 2 == 0 and before_comment != part:
            return text + before_comment.rstrip()
        text += part
    return text


def _may_be_shorthand(url: bytes) -> bool:
    """Such as `gh:acme/widgets`, which an `insteadOf` in the user's own config may spell out."""
    if url[:1] in b"/." or url.startswith(b"file://"):
        return False
    authority = url.partition(b"://")[2].partition(b"/")[0] or url.partition(b":")[0]
    return b"." not in authority and b"@" not in authority


def _ask_git(git_folder: bytes, *arguments: str) -> bytes | None:
    import os
    import subprocess

    try:
        return subprocess.run(
            ["git", "--git-dir", git_folder, *arguments],
            env={name: value for name, value in os.environ.items() if name != "GIT_COMMON_DIR"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE,
            check=True,
        ).stdout.strip()
    except (FileNotFoundError, subprocess.CalledProcessError):
        return None
    except subprocess.TimeoutExpired:
        raise TundishError(f"@here asked git, which did not answer in {_PATIENCE} s") from None


def _read(path: bytes) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall().strip()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return b""


def _joined(folder: bytes, path: bytes) -> bytes:
    return path if path.startswith(b"/") else folder + b"/" + path


def _real_path(path: bytes) -> bytes:
    """The root is empty. `os` is slow to import, so only a link calls for its `realpath`."""
    real = b"" if path.startswith(b"/") else system.getcwdb().rstrip(b"/")
    for part in path.split(b"/"):
        if part == b"..":
            real = real.rpartition(b"/")[0]
        elif part not in (b"", b"."):
            real += b"/" + part
            if _is_link(real):
                from os.path import realpath

                return realpath(path).rstrip(b"/")
    return real


def _is_link(path: bytes) -> bool:
    try:
        return stat.S_ISLNK(system.lstat(path).st_mode)
    except OSError:
        return False
