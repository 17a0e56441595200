"""`Inbox`: all of the parts, for a program that imports tundish."""

from __future__ import annotations

from tundish.inbox.agents import Agents
from tundish.inbox.database import Database
from tundish.inbox.expressions import Expressions
from tundish.inbox.leases import Leases
from tundish.inbox.messages import Messages
from tundish.inbox.positions import Positions
from tundish.inbox.publish import Publishing
from tundish.inbox.pull.part import Pulls
from tundish.inbox.purge import Purges
from tundish.inbox.recall import Recalls
from tundish.inbox.status import Statuses
from tundish.inbox.subscriptions import Subscriptions
from tundish.inbox.why import Fates


class Inbox(
    Messages,
    Agents,
    Publishing,
    Subscriptions,
    Positions,
    Pulls,
    Leases,
    Expressions,
    Recalls,
    Statuses,
    Fates,
    Purges,
    Database,
):
    """An inbox, found as the CLI finds it. Threads may share one."""


def _load_everything() -> None:
    """Python 3.9's zipimport would show one thread a module that another is still running."""
    import importlib
    import pkgutil

    for package in ("delivery", "evaluator", "inbox", "intake", "store", "system", "text"):
        path = importlib.import_module(f"tundish.{package}").__path__
        for module in pkgutil.walk_packages(path, f"tundish.{package}."):
            importlib.import_module(module.name)


if __spec__ and not hasattr(__spec__.loader, "exec_module"):
    _load_everything()
