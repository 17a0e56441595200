"""Running commands, and killing most of them at a random moment."""

import collections
import signal
import time

from support.user import finish


class Killer:
    def __init__(self, user):
        self.user = user
        self.kills = []  # the command of each
        self._usual_seconds = collections.defaultdict(lambda: 0.05)

    def run(self, dice, *args, stdin=""):
        """The result and the whole lines of a command. Without dice, it is left to finish."""
        command, began = args[0], time.monotonic()
        process = self.user.start(*args)
        process.stdin.write(stdin.encode())
        process.stdin.close()
        if dice and dice.random() < 0.75:
            # The first half of a command's life is Python starting.
            time.sleep(self._usual_seconds[command] * dice.uniform(0.4, 1.1))
            process.kill()
            result = finish(process)
        else:
            result = finish(process)
            self._usual_seconds[command] = time.monotonic() - began
        if result.code == -signal.SIGKILL:
            self.kills.append(command)
        return result, result.out.split("\n")[:-1]
