"""The real hosts that speak OpenAI's chat completions, set up to run offline."""

import json
from pathlib import Path

from support.agents import API, Agent
from support.program import ROOT

TOOLS = ROOT / ".tools/more-hosts"
NODE = TOOLS / "node/bin/node"


def chat_completions(serial, tool):
    delta = {"content": "done"}
    if tool:
        function = {"name": tool[0], "arguments": json.dumps(tool[1])}
        delta = {
            "tool_calls": [{"index": 0, "id": serial, "type": "function", "function": function}]
        }
    choices = [
        {"index": 0, "delta": {"role": "assistant", **delta}},
        {"index": 0, "delta": {}, "finish_reason": "tool_calls" if tool else "stop"},
    ]
    chunk = {"id": serial, "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    return [*({**chunk, "choices": [choice]} for choice in choices), "[DONE]"]


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


class _Agent(Agent):
    packages = TOOLS / "node_modules"
    dialect = chat_completions
    wake_flags = ()

    def prepare_project(self):
        """Whatever else it needs before it reads a project's hooks."""

    def command(self):
        return [NODE, self.program] if self.program.suffix == ".js" else [self.program]


class Copilot(_Agent):
    name, variable = "copilot", "COPILOT_HOME"
    pattern = "@github/copilot-linux-*/copilot"
    one_prompt = ("--allow-all", "-p", "hello")
    first_prompt = ("--allow-all", "-i", "hello")
    harmless_tool = ("bash", {"command": "pwd", "description": "Show the folder"})
    failing_tool = ("view", {"path": "/no/such/file"})
    subagent_tool = (
        "task",
        {"agent_type": "general-purpose", "name": "sub", "description": "Help", "prompt": "errand"},
    )
    env = {
        "COPILOT_OFFLINE": "true",
        "COPILOT_PROVIDER_BASE_URL": f"{API}/v1",
        "COPILOT_PROVIDER_TYPE": "openai",
        "COPILOT_PROVIDER_API_KEY": "dummy",
        "COPILOT_MODEL": "gpt-4.1",
        "COPILOT_AUTO_UPDATE": "false",
        "XDG_CACHE_HOME": str(TOOLS / "cache"),  # It unpacks itself there.
    }

    def prepare(self):
        write_json(self.folder / "config.json", {"trustedFolders": self.trusted})


class Qwen(_Agent):
    name, variable = "qwen", "QWEN_HOME"
    pattern = "@qwen-code/qwen-code/cli-entry.js"
    one_prompt = ("--yolo", "-p", "hello")
    first_prompt = ("--yolo", "-i", "hello")
    harmless_tool = ("run_shell_command", {"command": "pwd"})
    subagent_tool = (
        "agent",
        {
            "subagent_type": "general-purpose",
            "description": "Help",
            "prompt": "errand",
            "run_in_background": False,
        },
    )
    env = {
        "OPENAI_API_KEY": "dummy",
        "OPENAI_BASE_URL": f"{API}/v1",
        "OPENAI_MODEL": "mock",
        "QWEN_CODE_NO_RELAUNCH": "true",
    }

    def prepare(self):
        settings = {
            "security": {"auth": {"selectedType": "openai"}},
            "telemetry": {"enabled": False},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            # Its agents would take steps of the model's script.
            "memory": {"enableManagedAutoMemory": False, "enableAutoSkill": False},
        }
        write_json(self.folder / "settings.json", settings)


class Opencode(_Agent):
    name, variable = "opencode", "XDG_CONFIG_HOME"
    usual_folder = ".config/opencode"
    wake_flags = ("--wake",)
    pattern = "opencode-linux-*/bin/opencode"
    one_prompt = ("run", "hello")
    first_prompt = ("--prompt", "hello")
    harmless_tool = ("bash", {"command": "pwd", "description": "Show the folder"})
    subagent_tool = (
        "task",
        {"subagent_type": "general", "description": "Help", "prompt": "errand"},
    )
    env = {
        f"OPENCODE_DISABLE_{feature}": "1"
        for feature in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "SHARE")
    }

    def variable_value(self):
        return self.folder.parent

    def prepare(self):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{API}/v1", "apiKey": "dummy"},
            "models": {"m": {}},
        }
        write_json(
            self.folder / "opencode.json", {"model": "mock/m", "provider": {"mock": provider}}
        )
        self._spare_npm(self.folder)
        state = Path(self.user.env["HOME"], ".local/state/opencode/kv.json")
        write_json(state, {"animations_enabled": False})  # They can take a whole core.

    def prepare_project(self):
        self._spare_npm(self.user.work / ".opencode")

    def _spare_npm(self, folder):
        """It installs its plugin API beside any plugin, and with no network would wait for that."""
        wanted = {"dependencies": {"@opencode-ai/plugin": "*"}}
        write_json(folder / "package.json", wanted)
        write_json(folder / "package-lock.json", {"packages": {"": wanted}})
        (folder / "node_modules").mkdir()


class Pi(_Agent):
    name, variable = "pi", "PI_CODING_AGENT_DIR"
    usual_folder = ".pi/agent"
    wake_flags = ("--wake",)
    pattern = "@earendil-works/pi-coding-agent/dist/bundle/cli.js"
    one_prompt = ("--approve", "-p", "hello")
    first_prompt = ("--approve", "hello")
    harmless_tool = ("bash", {"command": "pwd"})
    env = {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"}

    @property
    def subagent_tool(self):
        return "bash", {"command": f"exec {NODE} {self.program} -p errand </dev/null"}

    def prepare(self):
        provider = {
            "baseUrl": f"{API}/v1",
            "api": "openai-completions",
            "apiKey": "dummy",
            "models": [{"id": "m"}],
        }
        write_json(self.folder / "models.json", {"providers": {"mock": provider}})
        write_json(self.folder / "settings.json", {"defaultProvider": "mock", "defaultModel": "m"})
