"""Where each host keeps its hooks, and what can silence them there."""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Iterator
from importlib import resources
from pathlib import Path

from tundish.hosts import claude, copilot, gemini, qwen, scripted
from tundish.hosts.options import Options
from tundish.setup.codex import Codex
from tundish.setup.files import HooksFile, OwnedFile, text_if_readable, up_to_checkout
from tundish.setup.gaff import Gaff
from tundish.setup.host import HOOK_TIMEOUT_SECONDS, Setup, host_home
from tundish.setup.settings import PluginList, Settings


class Claude(Setup, claude.Claude):
    user_folder, folder_variable, user_file = ".claude", "CLAUDE_CONFIG_DIR", "settings.json"
    project_file = ".claude/settings.local.json"
    last_step = "Start a new Claude Code session."
    off_switch = "disableAllHooks", True
    background_setting, wakes_on_exit_2 = "asyncRewake", True

    def project_files(self, folder: Path, main_checkout: Path) -> list[Path]:
        local = [main_checkout / self.project_file, folder / self.project_file]
        return [folder / ".claude/settings.json", *local]

    def mcp_files(self, folder: Path) -> list[Path]:
        users = os.environ.get(self.folder_variable) or host_home()
        return [Path(users, ".claude.json"), folder / ".mcp.json"]


class Gemini(Setup, gemini.Gemini):
    user_folder, folder_variable, user_file = "", "GEMINI_CLI_HOME", ".gemini/settings.json"
    project_file = ".gemini/settings.json"
    last_step = "Start a new Gemini CLI session, in a folder that it trusts."
    shells, allows_comments, timeouts_per_second = ["bash"], True, 1000
    off_switch = "hooksConfig.enabled", False
    # As "auto" it fires before every call of the model, whether or not anything is compressed.
    matchers = {"PreCompress": "manual"}

    def faults(self, paths: list[Path]) -> Iterator[str]:
        yield from super().faults(paths)
        for path in paths:
            if "tundish" in str(Settings(path, True).setting("hooksConfig.disabled")):
                yield f"hooksConfig.disabled names a hook of tundish's: take it out of {path}"


class Qwen(Setup, qwen.Qwen):
    user_folder, folder_variable, user_file = ".qwen", "QWEN_HOME", "settings.json"
    project_file = ".qwen/settings.json"
    last_step = "Start a new Qwen Code session."
    shells, allows_comments = ["bash"], True
    off_switch = "disableAllHooks", True


class Copilot(Setup, copilot.Copilot):
    user_folder, folder_variable, user_file = ".copilot", "COPILOT_HOME", "hooks/tundish.json"
    project_file = ".github/hooks/tundish.json"
    last_step = "Start a new Copilot CLI session."
    off_switch = "disableAllHooks", True

    def hooks_file(self, path: Path) -> HooksFile:
        return OwnedFile(path)

    def project_files(self, folder: Path, main_checkout: Path) -> list[Path]:
        top = up_to_checkout(folder)[-1]
        return [(top if (top / ".git").exists() else folder) / self.project_file]

    def mcp_files(self, folder: Path) -> list[Path]:
        return [self.user_path().parents[1] / "mcp-config.json", folder / ".github/mcp.json"]

    def render(self, options: Options) -> str:
        line = f"{shlex.join(self.hook(options))} || true"
        hook = {"type": "command", "command": line, "timeoutSec": HOOK_TIMEOUT_SECONDS}
        return json.dumps({"version": 1, "hooks": {e: [hook] for e in self.moments}}, indent=2)

    def faults(self, paths: list[Path]) -> Iterator[str]:
        """In any of a project's settings, the switch reaches the user's hooks too."""
        folders = [paths[-1].parents[2] / name for name in (".github/copilot", ".claude")]
        settings = [f / name for f in folders for name in ("settings.json", "settings.local.json")]
        for path in [*paths, *settings]:
            if "disableAllHooks" in text_if_readable(path):
                yield from super().faults([path])

    def advice(self, paths: list[Path]) -> Iterator[str]:
        events = ("UserPromptSubmit", "userPromptSubmitted", "Stop", "agentStop")
        for ours in paths:
            for path in sorted(set(ours.parent.glob("*.json")) - {ours}):
                if any(f'"{event}"' in text_if_readable(path) for event in events):
                    yield (
                        f"{path} has a hook for a prompt or a stop, where only the last answer "
                        "counts: have it print nothing, or items may be lost"
                    )


class _Scripted(Setup):
    def hooks_file(self, path: Path) -> HooksFile:
        return OwnedFile(path)

    def render(self, options: Options) -> str:
        heading = f"""\
// Written by `tundish install {self.name}`, which replaces this file when it is run again.
const HOOK = {json.dumps(self.hook(options))};
const WAKER = {json.dumps(self.waker(options))};
const HOOK_TIMEOUT_MS = {HOOK_TIMEOUT_SECONDS * 1000};
"""
        return f"{heading}\n{_script('bridge')}\n\n{_script(self.name)}"


def _script(name: str) -> str:
    return (resources.files("tundish.setup") / f"scripts/{name}.js").read_text("utf-8").rstrip()


class Opencode(_Scripted, scripted.Opencode):
    user_folder, folder_variable = ".config", "XDG_CONFIG_HOME"
    user_file, project_file = "opencode/plugins/tundish.js", ".opencode/plugins/tundish.js"
    last_step = "Start opencode again."

    def extras(self, path: Path, options: Options | None) -> list[tuple[HooksFile, str]]:
        folder, wakes = path.parents[1], options is not None and options.wake
        script = OwnedFile(folder / PluginList.ENTRY)
        script.holds = "plugin for waking"
        # It reads tui.json too, but while that is missing it may yet move older settings there.
        listing = PluginList(folder / "tui.jsonc", allows_comments=True)
        return [(script, _script("opencode-tui") * wakes), (listing, PluginList.ENTRY * wakes)]

    def project_files(self, folder: Path, main_checkout: Path) -> list[Path]:
        return [each / self.project_file for each in up_to_checkout(folder)]

    def mcp_files(self, folder: Path) -> list[Path]:
        names = ("opencode.json", "opencode.jsonc")
        return [place / name for place in (self.user_path().parents[1], folder) for name in names]


class Pi(_Scripted, scripted.Pi):
    user_folder, folder_variable = ".pi/agent", "PI_CODING_AGENT_DIR"
    user_file, project_file = "extensions/tundish.js", ".pi/extensions/tundish.js"
    last_step = "Start pi again, or type /reload in it."

    def mcp_files(self, folder: Path) -> list[Path]:
        return [self.user_path().parents[1] / "mcp.json", folder / ".pi/mcp.json"]


HOSTS = {host.name: host() for host in (Claude, Codex, Gemini, Copilot, Qwen, Opencode, Pi, Gaff)}
