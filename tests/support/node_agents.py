"""The real hosts that are installed with a Node of their own, set up to run offline."""

import json
import select

from support.agents import API, Agent
from support.program import ROOT
from support.user import PATIENCE, finish

TOOLS = ROOT / ".tools/node-hosts"
NODE = TOOLS / "node/bin/node"
_SLOW_START = 4 * PATIENCE  # on a loaded machine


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


def next_json(process):
    """The next line of a process that was started with no buffer."""
    assert select.select([process.stdout], [], [], _SLOW_START)[0], "it has nothing more to say"
    line = process.stdout.readline()
    assert line, finish(process)
    return json.loads(line)


class _Agent(Agent):
    packages = TOOLS / "node_modules"
    dialect = chat_completions
    wake_flags = ()

    def run(self, *script, **options):
        """One prompt, to its end, which may be a failure."""
        return finish(self.start(*self.one_prompt, script=script, **options), seconds=_SLOW_START)

    def prepare_project(self):
        """Whatever else it needs before it reads a project's hooks."""

    def command(self):
        return [NODE, self.program] if self.program.suffix == ".js" else [self.program]


class Copilot(_Agent):
    name, variable = "copilot", "COPILOT_HOME"
    pattern = "@github/copilot-linux-*/copilot"
    one_prompt = ("--allow-all", "-p", "hello")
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
            self.folder / "opencode.json",
            {"model": "mock/m", "snapshot": False, "provider": {"mock": provider}},
        )
        self._spare_npm(self.folder)

    def open_session(self, *script):
        """As an editor would, over ACP. Its own terminal takes several times as long to start."""
        self._process = self.start("acp", script=script, bufsize=0)
        self._call("initialize", protocolVersion=1)
        self._session = self._call("session/new", cwd=str(self.user.work), mcpServers=[])

    def set_mode(self, mode):
        self._call("session/set_mode", sessionId=self._session["sessionId"], modeId=mode)

    def prompt(self, text):
        parts = [{"type": "text", "text": text}]
        self._call("session/prompt", sessionId=self._session["sessionId"], prompt=parts)

    def _call(self, method, **parameters):
        request = {"jsonrpc": "2.0", "id": method, "method": method, "params": parameters}
        self._process.stdin.write(json.dumps(request).encode() + b"\n")
        while (reply := next_json(self._process)).get("id") != method:
            pass
        assert "result" in reply, reply
        return reply["result"]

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
