"""The two agents of the manual's examples: `feat/a` and `feat/b` of acme/widgets."""

from pathlib import Path

from support.hooks import context, event
from support.repositories import new_worktree

NOW = 1_800_000_000


class Team:
    """`user.work` is the main checkout. One has worked for 20 s, and the other idled for 40 m."""

    def __init__(self, user):
        self._user = user
        self.folders = {name: new_worktree(user.work, name) for name in ("feat/a", "feat/b")}
        Path(user.env["HOME"], ".claude").mkdir()
        user.set_time(NOW - 2400)
        for name in self.folders:
            self.reads(name, "SessionStart")
        user.set_time(NOW - 20)
        self.reads("feat/a", "UserPromptSubmit")
        user.set_time(NOW)

    def reads(self, name, hook="PostToolBatch"):
        stdin = event(hook, session_id=name, cwd=str(self.folders[name]))
        reply = self._user("hook", "claude", "--as", "@here", stdin=stdin)
        return reply and context(reply)
