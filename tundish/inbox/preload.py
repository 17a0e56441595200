"""Python 3.9's zipimport shows one thread a module that another is still running.

So a program that imports tundish from the .pyz there loads, at its first Inbox, all that would
otherwise be imported on demand. Importing this module does that.
"""

import importlib
import pkgutil

for _package in ("config", "delivery", "evaluator", "inbox", "intake", "store", "system", "text"):
    _path = importlib.import_module(f"tundish.{_package}").__path__
    for _module in pkgutil.walk_packages(_path, f"tundish.{_package}."):
        importlib.import_module(_module.name)
