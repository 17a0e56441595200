"""`install`: put tundish's hooks in a host's settings, or take them out."""

from __future__ import annotations

import shutil

from tundish.cli.call import Call
from tundish.config import values
from tundish.errors import NotFoundError, TundishError, UsageError
from tundish.hosts import commands
from tundish.hosts.settings import Group, Settings, host_home, locate
from tundish.hosts.table import HOSTS, WAKER_SECONDS, Host
from tundish.text import jsontext

GAFF_HANDLERS = ".config/gaff/handlers.yml"
_HOOK_TIMEOUT_SECONDS = 10


def install(call: Call) -> None:
    if call["as"] is not None:
        values.check_name("subscriber", call["as"])
    if call.is_on("remove") and call.is_on("print"):
        raise UsageError("--print and --remove cannot be used together")
    if call["host"] == "gaff":
        call.print(_for_gaff(call))
        return
    host = HOSTS[call["host"]]
    hooks = {} if call.is_on("remove") else _hooks(call, host)
    if call.is_on("print"):
        call.print(jsontext.indented({"hooks": hooks}))
        return
    settings = Settings(locate(host, call.is_on("project")))
    settings.replace_ours(hooks)
    changed = settings.save()
    if call.is_on("remove"):
        call.print(f"{'removed the' if changed else 'found no'} tundish hooks in {settings.path}")
        return
    done = "installed the hooks in" if changed else "the hooks are already in"
    steps = [f"- {step}" for step in _steps_left(call, host)]
    call.print("\n".join([f"{done} {settings.path}", "Left to do:", *steps, _on_names(call["as"])]))


def _hooks(call: Call, host: Host) -> dict[str, list[Group]]:
    def group(command: str, seconds: int, **settings: object) -> Group:
        timeout = seconds * host.timeouts_per_second
        return {"hooks": [{"type": "command", "command": command, "timeout": timeout, **settings}]}

    hooks = {e: [group(commands.hook_command(call), _HOOK_TIMEOUT_SECONDS)] for e in host.events}
    if call.is_on("wake"):
        if host.wake_setting is None:
            raise UsageError(f"{host.title} has no way to be woken; leave out --wake")
        waker = commands.waker_command(call, host)
        hooks[host.stop].append(group(waker, WAKER_SECONDS, **{host.wake_setting: True}))
    return hooks


def _steps_left(call: Call, host: Host) -> list[str]:
    steps = []
    subscriber = call["as"]
    try:
        if subscriber is not None:
            call.inbox.is_idle(subscriber)
    except NotFoundError:
        flags = f"--as {subscriber} --queue <queue>{commands.inbox_flags(call)}"
        steps.append(f"Subscribe: tundish subscribe <name> {flags}")
    except TundishError as error:
        steps.append(f"Mend the inbox: {error}")
    if shutil.which("tundish") is None:
        steps.append("Put this program on the agent's $PATH as tundish, so that it can ack.")
    return [*steps, host.last_step]


def _on_names(subscriber: str | None) -> str:
    if subscriber is None:
        return "The hooks do nothing for an agent unless $TUNDISH_AS names its subscriber."
    return (
        f"Agents that all run as {subscriber} split its items between them. To give each its own, "
        "install with --project, or start each with its own $TUNDISH_AS."
    )


def _for_gaff(call: Call) -> str:
    """YAML with the advice in comments, so that all of it can be pasted."""
    path = host_home() / GAFF_HANDLERS
    for flag in ("project", "wake"):
        if call.is_on(flag):
            raise UsageError(f"--{flag} does not apply to gaff")
    if call.is_on("remove"):
        return f"tundish does not edit YAML: delete the handler named tundish from {path}"
    if call["as"] is None:
        raise UsageError(
            "gaff's handler needs a subscriber: tundish install gaff --as <subscriber>"
        )
    words = commands.launch_words(call, "pull", "--due")
    return f"""\
# Add this handler to {jsontext.quote(str(path))}, which only you may write,
# then run `gaff trust` in the agent's working directory.
# Agents that all run as {call["as"]} split its items between them.
handlers:
  - name: tundish
    events: [session_start, prompt, tool_batch, stop]
    every: {{tool_calls: 1, prompts: 1}}
    command: [{", ".join(map(jsontext.quote, words))}]"""
