"""`install`: put tundish's hooks in a host's settings, or take them out."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from tundish.config import values
from tundish.config.values import check_budget
from tundish.errors import NotFoundError, TundishError, UsageError
from tundish.hosts.options import DEFAULT_MAX_WAKES, Options
from tundish.inbox.api import Inbox
from tundish.inbox.subscribers import HERE
from tundish.setup import exclude
from tundish.setup.commands import on_names
from tundish.setup.files import HooksFile
from tundish.setup.host import Setup
from tundish.setup.wiring import Wiring, worktrees
from tundish.store.databases import engine_for, is_server
from tundish.store.postgres.url import holds_secret


def install(host: Setup, options: Options, *, project: bool, only_print: bool) -> str:
    """Returns what to tell the user."""
    file = _file(host, project)
    _check(host, options)
    _pin_inbox(options)
    if options.wake and options.max_wakes is None:
        options.max_wakes = DEFAULT_MAX_WAKES
    hooks = host.render(options)
    if only_print or not host.moments:  # gaff has none, and its YAML is not edited.
        return hooks
    said, steps = _put(host, file, options, project)
    steps += _steps_left(host, options)
    return "\n".join(
        [*said, "Left to do:", *(f"- {s}" for s in steps), on_names(options.subscriber)]
    )


def warnings(host: Setup) -> list[str]:
    """What is wrong with the hooks that are now in place, taken together."""
    try:
        return Wiring(host, worktrees()).clashes()
    except TundishError as error:
        return [str(error)]


def remove(host: Setup, project: bool) -> str:
    file = _file(host, project)
    if not host.moments:
        return f"tundish does not edit YAML: delete the handler named tundish from {file.path}"
    said, steps = _put(host, file, None, project)
    return "\n".join(said + steps)


def _put(
    host: Setup, main: HooksFile, options: Options | None, project: bool
) -> tuple[list[str], list[str]]:
    """Install or, with no options, remove. Returns what was done, and what is left to do."""
    said, steps = [], []
    hooks = host.render(options) if options else ""
    for file, content in [(main, hooks), *host.extras(main.path, options)]:
        try:
            has_changed = file.install(content) if content else file.remove()
        except TundishError as error:
            if file is main:
                raise
            steps.append(f"Run this again for the {file.holds}, once that is mended: {error}")
            continue
        if has_changed:
            done = "installed the" if content else "removed the tundish"
            said.append(f"{done} {file.holds} in {file.path}")
        elif file is main:
            found = "the hooks are already" if content else "found no tundish hooks"
            said.append(f"{found} in {file.path}")
        if project and not content:
            exclude.forget(file)
        elif project and not exclude.hide(file):
            steps.append(f"Keep this machine's paths in {file.path} out of your commits.")
    if main.has_moved_others:
        steps.append("Approve your own hooks again in /hooks, as they have moved.")
    return said, steps


def _file(host: Setup, project: bool) -> HooksFile:
    if project and not host.project_file:
        raise UsageError(f"--project does not apply to {host.title}")
    return host.hooks_file(Path.cwd() / host.project_file if project else host.user_path())


def _check(host: Setup, options: Options) -> None:
    if options.subscriber not in (None, HERE):
        values.check_name("subscriber", str(options.subscriber))
    check_budget(options.max_bytes)
    if options.wake and not host.moments:
        raise UsageError(f"--wake does not apply to {host.title}")
    if options.wake and not host.can_wake:
        raise UsageError(f"{host.title} has no way to be woken; leave out --wake")
    if options.max_wakes is not None and not options.wake:
        raise UsageError("--max-wakes applies only with --wake")


def _pin_inbox(options: Options) -> None:
    """Name the inbox in a way that holds from any folder, and that a settings file may keep."""
    if options.config is not None:
        options.config = os.path.abspath(options.config)
    if options.database is None:
        return
    engine_for(options.database)  # Refuses a mistyped URL.
    if not is_server(options.database):
        options.database = os.path.abspath(options.database)
    elif holds_secret(options.database):
        raise UsageError(
            "a hook's command must not hold a password; "
            "put it in ~/.pgpass, or put the URL in the config file"
        )


def _steps_left(host: Setup, options: Options) -> list[str]:
    steps = []
    subscriber = options.subscriber
    try:
        if subscriber is not None:
            with Inbox(options.database, options.config) as inbox:
                inbox.is_idle(subscriber)
    except NotFoundError:
        who = "--auto" if subscriber == HERE else f"--as {subscriber}"
        flags = f"{who} --queue <queue>{options.inbox_flags()}"
        steps.append(f"Subscribe: tundish subscribe <name> {flags}")
    except TundishError as error:
        steps.append(f"Mend the inbox: {error}")
    if shutil.which("tundish") is None:
        steps.append("Put this program on the agent's $PATH as tundish, so that it can ack.")
    return [*steps, host.last_step]
