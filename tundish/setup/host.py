"""What `install` and `doctor` need to know of a host. The defaults are what most hosts share."""

from __future__ import annotations

import json
import os
import shlex
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from tundish.delivery.moments import FAILED, STOP
from tundish.errors import UsageError
from tundish.hosts.adapter import WAKE_EXIT, WAKER_SECONDS, Host
from tundish.hosts.options import Options
from tundish.setup.commands import launch
from tundish.setup.files import HooksFile
from tundish.setup.settings import Group, Settings
from tundish.system import home

HOOK_TIMEOUT_SECONDS = 10
_INNER_FOLDERS = ("hooks", "plugins", "extensions")


class Setup(Host):
    """Each host's is also its adapter, which names the events to hook."""

    user_folder: str  # under $HOME
    folder_variable = ""  # names another folder in its place
    user_file: str  # under that folder
    project_file = ""  # under the project's folder
    last_step = ""
    shells: Iterable[str] = ()  # that may run its hooks, if they read the user's start-up files

    # These describe settings that tundish shares with the user.
    allows_comments = False
    off_switch: tuple[str, bool] | None = None  # a setting, and its value that stops every hook
    timeouts_per_second = 1
    timeouts: Mapping[str, int] = {}  # by event, where it allows less than the usual
    matchers: Mapping[str, str] = {}  # by event
    background_setting = ""  # what makes the host run the waker in the background
    wakes_on_exit_2 = False

    def user_path(self) -> Path:
        moved = os.environ.get(self.folder_variable)
        return Path(moved or host_home() / self.user_folder, self.user_file)

    def is_here(self) -> bool:
        """Whether this machine has it, by its program or its settings folder."""
        folder = next(f for f in self.user_path().parents if f.name not in _INNER_FOLDERS)
        return bool(shutil.which(self.name)) or os.path.isdir(folder)

    def hooks_file(self, path: Path) -> HooksFile:
        return Settings(path, self.allows_comments)

    def project_files(self, folder: Path, main_checkout: Path) -> list[Path]:
        """Every file but the user's whose hooks run for an agent in this folder."""
        return [folder / self.project_file] if self.project_file else []

    def mcp_files(self, folder: Path) -> list[Path]:
        """Where its MCP servers are listed."""
        return [self.user_path(), folder / self.project_file]

    def render(self, options: Options) -> str:
        """The hooks, as `install` writes them and `--print` shows them."""

        def group(line: str, seconds: int, **settings: object) -> Group:
            hook = {"type": "command", "command": f"{line} || true"}
            return {"hooks": [{**hook, "timeout": seconds * self.timeouts_per_second, **settings}]}

        groups = {}
        for event in self.moments:
            seconds = self.timeouts.get(event, HOOK_TIMEOUT_SECONDS)
            groups[event] = [group(shlex.join(self.hook(options)), seconds)]
            if event in self.matchers:
                groups[event][0]["matcher"] = self.matchers[event]
            if self.starts_waker(event) and (waker := self.waker(options)):
                line = shlex.join(waker)
                if self.wakes_on_exit_2:
                    line += f"; [ $? -eq {WAKE_EXIT} ] && exit 2"
                groups[event].append(group(line, WAKER_SECONDS, **{self.background_setting: True}))
        return json.dumps({"hooks": groups}, indent=2, ensure_ascii=False)

    def starts_waker(self, event: str) -> bool:
        return self.moments[event] in (STOP, FAILED)

    def extras(self, path: Path, options: Options | None) -> list[tuple[HooksFile, str]]:
        """What goes with the hooks in `path`: other files, each with tundish's part, if any.

        With no options, the hooks are being removed.
        """
        return []

    def hook(self, options: Options) -> list[str]:
        # No notice of a background hook is shown, so there this one must tell of the cap.
        cap = () if self.background_setting else ("max_wakes",)
        return launch("hook", self.name, *options.words("wake", *cap))

    def waker(self, options: Options) -> list[str] | None:
        flags = options.words("wake", "receipts", "notify")
        return launch("hook", self.name, "--wake", *flags) if options.wake else None

    def faults(self, paths: list[Path]) -> Iterable[str]:
        """Whatever else silences the hooks, each with its remedy. A later file overrides."""
        if self.off_switch:
            name, off = self.off_switch
            values = [(path, Settings(path, self.allows_comments).setting(name)) for path in paths]
            for path, value in [pair for pair in values if pair[1] is not None][-1:]:
                if value is off:
                    yield f"no hook runs while {name} is {json.dumps(off)}: take it out of {path}"

    def advice(self, paths: list[Path]) -> Iterable[str]:
        """What may silence them, or will until the set-up is finished."""
        return ()


def host_home() -> Path:
    """Hosts go by $HOME, unlike tundish."""
    found = os.environ.get("HOME") or home.find()
    if found is None:
        raise UsageError("there is no home folder to find the settings in; set $HOME")
    return Path(found)
