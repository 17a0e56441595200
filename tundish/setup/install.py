"""`install`: put tundish's hooks in the hosts' settings, or take them out."""

from __future__ import annotations

import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Optional

from tundish.config import settings, values
from tundish.errors import NotFoundError, TundishError, UsageError
from tundish.hosts.options import DEFAULT_MAX_WAKES, FLAGS, Options
from tundish.inbox.api import Inbox
from tundish.inbox.feeds import Feed
from tundish.inbox.subscribers import HERE
from tundish.setup import exclude
from tundish.setup.commands import flag_value, on_names
from tundish.setup.files import HooksFile
from tundish.setup.host import Setup
from tundish.setup.hosts import HOSTS
from tundish.setup.wiring import Wiring, worktrees
from tundish.sources.github import gh
from tundish.sources.github.remotes import PUBLIC
from tundish.store.databases import engine_for, is_server
from tundish.store.postgres.url import holds_secret
from tundish.system import cache
from tundish.text import hide_passwords

ENV = "@env"  # Its hooks have no --as.
_DEFAULT_WATCH, _NO_WATCH = "github,git", "none"
_NEWS = {
    "github": "its branch's failed checks, reviews and conflicts on GitHub",
    "git": "conflicts with the other branches on this machine",
}

Arguments = dict[str, Any]  # by the parser's names
Named = tuple[Optional[str], Optional[str]]  # an inbox, by its --db and --config


@dataclass
class Report:
    done: list[str] = field(default_factory=list)
    outlook: list[str] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    has_failed: bool = False  # for a host; the others were served

    def __str__(self) -> str:
        lines = [*self.done]
        for heading, entries in (("From now on:", self.outlook), ("Left to do:", self.steps)):
            if entries:
                lines += [heading, *(f"- {entry}" for entry in dict.fromkeys(entries))]
        return "\n".join(lines)

    def fail(self, error: TundishError) -> None:
        self.warnings.append(str(error))
        self.has_failed = True


def install(given: Arguments) -> Report:
    for flag in ("wake", "quiet"):
        if given.get(flag) and given.get(f"no_{flag}"):
            raise UsageError(f"--{flag} and --no-{flag} cannot be used together")
    report, plans = Report(), []
    hosts = [HOSTS[given["host"]]] if "host" in given else _found()
    can_wake = any(host.can_wake for host in hosts)
    for host in hosts:  # A usage error comes before anything is written.
        file = _file(host, given)
        # Of several hosts, those are woken that can be.
        fitting = {"wake": False, "max_wakes": None} if can_wake and not host.can_wake else {}
        try:
            earlier = _earlier(file)
        except TundishError:
            earlier = {}  # Writing says why, and --print is the way round it.
        plans.append((host, file, _options(host, earlier, {**given, **fitting})))
    watched = _watches()
    for host, file, options in plans:
        if given.get("print") or not host.moments:  # gaff has none, and its YAML is not edited.
            report.done += [*[f"# {file.path}"] * ("host" not in given), host.render(options)]
            continue
        try:
            _put(host, file, options, given, report)
        except TundishError as error:
            report.fail(error)
            continue
        report.done.append(f"  {host.title} has {_in_force(options)}")
        report.outlook += _outlook(options)
        report.steps += _steps_left(host, options)
        try:
            report.warnings += Wiring(host, worktrees()).clashes()
        except TundishError as error:
            report.warnings.append(str(error))
    _forget_problems(watched - _watches())
    return report


def remove(given: Arguments) -> Report:
    if given.get("print"):
        raise UsageError("--print and --remove cannot be used together")
    report, name = Report(), given.get("host")
    every = [host for host in HOSTS.values() if host.project_file or not given.get("project")]
    inboxes, watched = [], _watches()
    for host in [HOSTS[name]] if name else every:
        file = _file(host, given)
        try:
            hooks = file.hooks()
            inboxes += [hook.inbox for hook in hooks if hook.was_installed]
            if host.moments:
                _put(host, file, None, given, report)
            elif name or hooks:
                handler = f"the handler named tundish from {file.path}"
                report.done.append(f"tundish does not edit YAML: delete {handler}")
        except TundishError as error:
            report.fail(error)
    _forget_problems(watched - _watches())
    if not name:
        remains = _remains({*inboxes} or {(given.get("db"), given.get("config"))})
        report.done = [*(report.done or ["found no tundish hooks"]), *dict.fromkeys(remains)]
    return report


def _found() -> list[Setup]:
    """gaff runs from another host's hooks, so it is served only by name."""
    found: list[Setup] = [host for host in HOSTS.values() if host.moments and host.is_here()]
    if not found:
        raise UsageError(f"found no agent host here; name one of {', '.join(HOSTS)}")
    return found


def _file(host: Setup, given: Arguments) -> HooksFile:
    if not given.get("project"):
        return host.hooks_file(host.user_path())
    if not host.project_file:
        raise UsageError(f"--project does not apply to {host.title}")
    return host.hooks_file(Path.cwd() / host.project_file)


def _earlier(file: HooksFile) -> Arguments:
    """What `install` was given for the hooks that are there."""
    words = [word for hook in file.hooks() if hook.was_installed for word in hook.words]
    if not words:
        return {}
    is_quiet = "--receipts" in words and "--notify" not in words
    earlier = {"as": ENV, "wake": "--wake" in words, "quiet": is_quiet}
    for flag in FLAGS.values():
        if flag.value and (value := flag_value(words, flag.spelling)) is not None:
            number = flag.value == "N" and values.parse_number(flag.spelling, value)
            earlier[flag.spelling[2:].replace("-", "_")] = number or value
    return earlier


def _options(host: Setup, earlier: Arguments, given: Arguments) -> Options:
    flags = {"as": HERE, **earlier, **given}
    wakes = flags.get("wake") and not given.get("no_wake")
    if wakes and not host.can_wake:
        raise UsageError(f"{host.title} has no way to be woken; leave out --wake")
    if given.get("max_wakes") is not None and not wakes:
        raise UsageError("--max-wakes applies only with --wake")
    if flags["as"] not in (HERE, ENV):
        values.check_name("subscriber", flags["as"])
    if not host.moments and flags.get("watch", _NO_WATCH) != _NO_WATCH:
        raise UsageError(f"--watch does not apply to {host.title}")
    if flags["as"] == HERE:
        flags.setdefault("watch", _DEFAULT_WATCH)
    values.check_budget(flags.get("max_bytes"))
    options = Options(
        {
            **flags,
            "as": None if flags["as"] == ENV else flags["as"],
            "receipts": True,
            "notify": given.get("no_quiet") or not flags.get("quiet"),
            "wake": wakes,
            "max_wakes": flags.get("max_wakes", DEFAULT_MAX_WAKES) if wakes else None,
        }
    )
    _pin_inbox(options)
    return options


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


def _put(
    host: Setup, main: HooksFile, options: Options | None, given: Arguments, report: Report
) -> None:
    """Install or, with no options, remove."""
    hooks = host.render(options) if options else ""
    for file, content in [(main, hooks), *host.extras(main.path, options)]:
        try:
            has_changed = file.install(content) if content else file.remove()
        except TundishError as error:
            if file is main:
                raise
            report.steps.append(f"Run this again for the {file.holds}, once mended: {error}")
            continue
        if has_changed:
            done = "installed the" if content else "removed the tundish"
            report.done.append(f"{done} {file.holds} in {file.path}")
        elif file is main and (content or "host" in given):
            found = "the hooks are already" if content else "found no tundish hooks"
            report.done.append(f"{found} in {file.path}")
        if given.get("project") and not content:
            exclude.forget(file)
        elif given.get("project") and not exclude.hide(file):
            report.steps.append(f"Keep this machine's paths in {file.path} out of your commits.")
    if main.has_moved_others:
        report.steps.append("Approve your own hooks again in /hooks, as they have moved.")


def _in_force(options: Options) -> str:
    """As `install` takes them."""
    words = options.words("subscriber", "receipts", "notify") + ["--quiet"] * (not options.notify)
    return hide_passwords(shlex.join(["--as", options.subscriber or ENV, *words]))


def _outlook(options: Options) -> Iterator[str]:
    yield on_names(options.subscriber)
    for source in options.sources():
        yield f"While an agent runs, it hears of {_NEWS[source]}."
    if options.wake:
        yield f"An item wakes an idle agent, up to {options.max_wakes} times between your prompts."


def _steps_left(host: Setup, options: Options) -> Iterator[str]:
    subscriber = options.subscriber
    try:
        with Inbox(options.database, options.config) as inbox:
            with inbox.pool.borrow() as db, db.write(create=True):
                pass  # It is made now, so that its faults show now.
            # A source makes its own subscription.
            if subscriber and not (subscriber == HERE and options.sources()):
                inbox.is_idle(subscriber)
    except NotFoundError:
        who = "--auto" if subscriber == HERE else f"--as {subscriber}"
        yield f"Subscribe: tundish subscribe <name> {who} --queue <queue>{options.inbox_flags()}"
    except TundishError as error:
        yield f"Mend the inbox: {error}"
    if "github" in options.sources():
        yield from _gh_steps()
    if shutil.which("tundish") is None:
        yield "Put this program on the agent's $PATH as tundish, so that it can ack."
    yield host.last_step
    if host.can_wake and not options.wake:
        yield "To have an item wake an idle agent, at a paid turn each, run this again with --wake."


def _gh_steps() -> Iterator[str]:
    try:
        if not gh.is_installed():
            yield gh.MISSING
        elif not gh.login_at(os.environ.get("GH_HOST", "").lower() or PUBLIC):
            yield "Log in to GitHub: gh auth login"
    except TundishError as error:
        yield str(error)


def _watches() -> set[tuple[Named, str]]:
    """Each inbox and source that some host's hooks watch, as seen from here."""
    found = set()
    for host in HOSTS.values():
        with suppress(TundishError):
            for hook in (hook for file in Wiring(host, []).files() for hook in file.hooks()):
                names = (flag_value(hook.words, "--watch") or "").split(",")
                found |= {(hook.inbox, name) for name in settings.SOURCES.keys() & names}
    return found


def _forget_problems(unwatched: set[tuple[Named, str]]) -> None:
    """No poll will come to say that they are over."""
    for named, source in unwatched:
        with suppress(TundishError), Inbox(*named) as inbox:
            if _is_there(inbox.config.database):
                feed = Feed(inbox, inbox.config.sources[source].queue)
                feed.end_poll(feed.machine, [], 0)


def _is_there(database: str) -> bool:
    return is_server(database) or os.path.exists(database)


def _remains(inboxes: set[Named]) -> Iterator[str]:
    for database, config in sorted(inboxes, key=str):
        try:
            found = settings.load(config, database)
        except TundishError as error:
            yield f"the database and the config remain, but {error}"
            continue
        if _is_there(found.database):
            yield f"the database remains at {hide_passwords(found.database)}"
        yield f"the config remains at {found.path}" if found.path else "there is no config file"
    if folder := cache.folder():
        yield f"the cache remains at {folder}"
