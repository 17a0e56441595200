"""Playing an agent's host: its events, and what it finds in its settings."""

import json
from pathlib import Path

WAKE_LINE = "tundish: an item is waiting in your inbox."
USER_SETTINGS = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "qwen": ".qwen/settings.json",
}


def event(name, **fields):
    return json.dumps({"session_id": "one", "hook_event_name": name, **fields})


def batch(*lines):
    """What a pull of `s` by `reviewer` prints for these items, under the default rules."""
    status = (
        f"tundish: subscription=s subscriber=reviewer delivered={len(lines)} "
        "more=0 unacked=0 parked=0 errors=0 dropped=0 lease=0"
    )
    return "".join(f"{line}\n" for line in (status, *lines))


def context(reply):
    return json.loads(reply)["hookSpecificOutput"]["additionalContext"]


def unread(user):
    return user.status("s", "reviewer")["unread"]


def settings_file(user, host):
    return Path(user.env["HOME"], USER_SETTINGS[host])


def write_settings(user, host, text):
    path = settings_file(user, host)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    return path


def installed(user, host, name):
    """The hooks for one event in the user's settings."""
    groups = json.loads(settings_file(user, host).read_bytes())["hooks"][name]
    return [hook for group in groups for hook in group["hooks"]]
