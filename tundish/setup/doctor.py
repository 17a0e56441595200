"""`doctor`: what this installation is made of, and what to do about any part that is wrong."""

from __future__ import annotations

import os
import platform
import sys
from collections.abc import Iterator

from tundish import __version__
from tundish.config.settings import passed_over
from tundish.errors import TundishError
from tundish.evaluator.guard import Evaluator
from tundish.inbox import health
from tundish.inbox.api import Inbox
from tundish.setup.findings import ADVICE, FAULT, OK, Finding, path_fault
from tundish.setup.host_checks import HostChecks
from tundish.setup.hosts import HOSTS
from tundish.setup.wiring import Wiring, worktrees
from tundish.system import program


def examine(database: str | None, config: str | None) -> Iterator[Finding]:
    yield Finding(OK, "tundish", f"{__version__} in {os.path.abspath(program.package_root())}")
    yield Finding(OK, "python", f"{platform.python_version()} at {sys.executable}")
    try:
        with Evaluator() as evaluator:
            yield Finding(OK, "jq", evaluator.start())
    except TundishError as error:
        yield Finding(FAULT, "jq", str(error))
    yield from _inbox(database, config)
    yield from _hosts(database, config)


def _inbox(database: str | None, config: str | None) -> Iterator[Finding]:
    try:
        inbox = Inbox(database, config)
    except TundishError as error:
        yield Finding(FAULT, "config", str(error))
        yield Finding(FAULT, "database", "not examined; mend the config first")
        return
    with inbox:
        yield Finding(OK, "config", inbox.config.path or "no file, so the defaults apply")
        if config is None and (stray := passed_over(inbox.config.path)):
            yield Finding(ADVICE, "config", f"{stray} is passed over: merge it into config.yml")
        # A relative --db is this one command's own business.
        if database is None or database.startswith(("~", "$")):
            source = inbox.config.path if database is None else "--db"
            if fault := path_fault(inbox.config.database, source):
                yield Finding(FAULT, "database", fault)
        try:
            yield _database(inbox)
            yield from _contents(inbox)
        except TundishError as error:
            yield Finding(FAULT, "database", str(error))


def _database(inbox: Inbox) -> Finding:
    description = inbox.inspect()
    try:
        inbox.check_writable()
    except TundishError as error:  # It can still be read.
        return Finding(FAULT, "database", str(error))
    return Finding(OK, "database", description)


def _contents(inbox: Inbox) -> Iterator[Finding]:
    for verdict, subject, check in (
        (FAULT, "rules", Inbox.check),
        (FAULT, "publishers", health.stopped_publishers),
        (FAULT, "queues", health.overgrown_queues),
        (ADVICE, "queues", health.patterns),
        (ADVICE, "rules", health.placeless_readers),
        (FAULT, "items", health.stuck_items),
        (FAULT, "items", health.unheard_items),
        (OK, "queues", health.remembered_limits),
        (FAULT, "sources", health.source_problems),
        (ADVICE, "sources", lambda inbox: health.source_problems(inbox, are_faults=False)),
    ):
        yield from (Finding(verdict, subject, text) for text in check(inbox))


def _hosts(database: str | None, config: str | None) -> Iterator[Finding]:
    trees = worktrees()
    checks = [HostChecks(h, Wiring(h, trees), database, config) for h in HOSTS.values()]
    found = [finding for host in checks for finding in host.hooks()]
    advice = "none; add them with tundish install"
    yield from found or [Finding(OK, "hooks", advice)]
    for host in checks:
        yield from host.mcp_entries()
