"""The real agent hosts, each set up to run offline against the mock model."""

import contextlib
import json
import os
import re
import shutil
import time
from pathlib import Path

import pytest

from support import enclosure, mock_model
from support.program import ROOT
from support.terminal import Terminal
from support.user import finish, wait_until

PACKAGES = ROOT / ".tools/node_modules"
API = f"http://127.0.0.1:{enclosure.PORT}"


class Keyboard(Terminal):
    def enter(self, line):
        """Type a line, and press Enter once it shows, or a host would take both for a paste."""
        shown = len(self.shown)
        self.press(line)
        wait_until(lambda: line[-3:].encode() in self.shown[shown:])
        self.wait_until_still()
        self.press("\r")

    def press(self, keys):
        os.write(self._controller, keys.encode())

    def wait_until_still(self):
        def is_still():
            shown = len(self.shown)
            time.sleep(1)
            return len(self.shown) == shown

        wait_until(is_still)


class Agent:
    """A host whose settings are in `folder`, which `variable` can move.

    It trusts the user's work folder and those in `trusted`. Several may share one user.
    """

    packages = PACKAGES
    usual_folder = ""  # under $HOME, if it is not named after the host

    def __init__(self, user, is_moved=False, trusted=()):
        self.program = next(self.packages.glob(self.pattern), None)
        if self.program is None:
            pytest.skip(f"{self.name} is not in .tools; .ci/run installs it")
        self.user, self.model, self.terminal = user, None, None
        self.trusted = [str(folder) for folder in (user.work, *trusted)]
        self._parts = contextlib.ExitStack()
        self.folder = Path(user.env["HOME"], self.usual_folder or f".{self.name}")
        if is_moved:
            self.folder = user.root / "moved" / self.folder.name
            user.env[self.variable] = str(self.variable_value())
        self.folder.mkdir(parents=True, exist_ok=True)
        (user.root / "tmp").mkdir(exist_ok=True)
        user.env["TMPDIR"] = str(user.root / "tmp")
        self.prepare()

    def variable_value(self):
        return self.folder

    def command(self):
        return [self.program]

    def start(self, *arguments, script=(), **options):
        command = [*self.command(), *arguments]
        process, listener = enclosure.start(self.user, *command, env=self.env, **options)
        self.model = mock_model.MockModel(listener, type(self).dialect, script)
        self._parts.callback(self.model.close)
        return process

    def run(self, *script, arguments=(), **options):
        """One prompt, to its end."""
        result = finish(self.start(*self.one_prompt, *arguments, script=script, **options))
        assert result.code == 0, result
        return result

    def configure(self, *arguments):
        """Run one of the host's own commands, such as `mcp add`."""
        enclosure.run(self.user, *self.command(), *arguments, env=self.env)

    def converse(self, *script, arguments=None, **options):
        """Open the interactive program on a terminal with one prompt, and leave it running."""
        self.terminal = Keyboard()
        self._parts.callback(self.terminal.close)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.terminal.device)
        arguments = self.first_prompt if arguments is None else arguments
        return self.start(*arguments, script=script, **streams, **options)

    def wait_until_idle(self, turns):
        """Until the host has told its terminal that this many turns are over."""
        wait_until(lambda: len(self.model.requests) >= turns)
        wait_until(lambda: len(re.findall(self.end_of_turn, self.terminal.shown, re.S)) >= turns)

    def clear(self):
        """Start a new session in the same program."""
        self.terminal.enter("/clear")
        self.terminal.wait_until_still()

    def close(self):
        self._parts.close()


class Claude(Agent):
    name, variable = "claude", "CLAUDE_CONFIG_DIR"
    pattern = "@anthropic-ai/claude-code-linux-*/claude"
    dialect = mock_model.anthropic
    one_prompt = ("-p", "hello", "--permission-mode", "default")
    first_prompt = ("hello", "--permission-mode", "default")
    end_of_turn = "\x1b]0;[^\a]*(?:◐|◑).*?\x1b]0;✳".encode()  # in the window's title
    harmless_tool = ("Bash", {"command": "pwd"})
    env = {
        "ANTHROPIC_BASE_URL": API,
        "ANTHROPIC_API_KEY": "dummy",
        "DISABLE_TELEMETRY": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_ERROR_REPORTING": "1",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }

    def prepare(self):
        answers = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["dummy"]},
            "projects": {folder: {"hasTrustDialogAccepted": True} for folder in self.trusted},
        }
        Path(self.user.env["HOME"], ".claude.json").write_text(json.dumps(answers))


class Codex(Agent):
    name, variable = "codex", "CODEX_HOME"
    pattern = "@openai/codex-linux-*/vendor/*/bin/codex"
    dialect = mock_model.openai
    one_prompt = ("exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", "hello")
    first_prompt = ("--dangerously-bypass-hook-trust", "hello")
    end_of_turn = b"state=working.*?state=done"
    harmless_tool = ("exec_command", {"cmd": "pwd"})
    env = {"MOCK_KEY": "dummy", "TERM": "xterm-256color"}

    def prepare(self):
        (self.user.bin / "codex").symlink_to(self.program)
        trust = "\n".join(f'projects."{folder}".trust_level = "trusted"' for folder in self.trusted)
        (self.folder / "config.toml").write_text(f"""\
model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false, daemon_auto_start = false, daemon_updates = false }}
{trust}

[model_providers.mock]
name = "mock"
base_url = "{API}/v1"
wire_api = "responses"
env_key = "MOCK_KEY"
""")

    def share_a_daemon(self):
        config = self.folder / "config.toml"
        config.write_text(config.read_text().replace("auto_start = false", "auto_start = true"))
        # It would first make itself a copy of 400 MB.
        copy = self.folder / "packages/app-server-daemon/current"
        shutil.copytree(self.program.parents[1], copy, copy_function=os.symlink)


class Gemini(Agent):
    name, variable = "gemini", "GEMINI_CLI_HOME"
    pattern = "@google/gemini-cli/bundle/gemini.js"
    dialect = mock_model.google
    one_prompt = ("-p", "hello", "-m", "gemini-2.5-flash")
    first_prompt = ("-i", "hello", "-m", "gemini-2.5-flash")
    end_of_turn = b"done.*?Ready"
    harmless_tool = ("list_directory", {"dir_path": "."})
    env = {
        "GEMINI_API_KEY": "dummy",
        "GOOGLE_GEMINI_BASE_URL": API,
        "GEMINI_CLI_NO_RELAUNCH": "true",
    }

    def variable_value(self):
        return self.folder.parent

    def prepare(self):
        if shutil.which("node") is None:
            pytest.skip("Gemini CLI needs node")
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "telemetry": {"enabled": False},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        (self.folder / "settings.json").write_text(json.dumps(settings))
        trusted = dict.fromkeys(self.trusted, "TRUST_FOLDER")
        (self.folder / "trustedFolders.json").write_text(json.dumps(trusted))

    def command(self):
        return [shutil.which("node"), self.program]
