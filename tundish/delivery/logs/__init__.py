"""Picking the lines of a log that say why it failed, for `--brief`, `run` and the poller."""

from tundish.delivery.logs.excerpt import Log
from tundish.delivery.logs.reader import Reader, read

__all__ = ["Log", "Reader", "read"]
