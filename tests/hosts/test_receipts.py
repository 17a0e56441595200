"""With receipts, killed hooks and sessions that quit keep no item from the model, across expiry."""

import random
import re
from concurrent.futures import ThreadPoolExecutor

from support import hazards
from support.hooks import context, event
from support.killer import Killer

EXPIRE = 100
ROUNDS, KILLS_A_ROUND = 3, 20
AGENTS = ("ann", "bob")
SUBSCRIPTIONS = {"all": (), "one": ("--share", "one", "--filter", ".payload > 0")}


class Agent:
    """Runs sessions one after another, and notes what was in its context when a model ran."""

    def __init__(self, killer, name):
        self.killer, self.name = killer, name
        self.sessions = 0
        self.read = set()  # a queue and an id
        self.published = []

    def live(self, dice, until_kills):
        while len(self.killer.kills) < until_kills:
            queue = dice.choice(list(SUBSCRIPTIONS))
            _, lines = self.killer.run(dice, "publish", queue, 1)
            self.published += [(queue, int(line)) for line in lines]
            self.session(dice, tools=dice.randrange(3))

    def catch_up(self):
        """On a busy machine a hook can run out of time, and so find nothing."""
        user = self.killer.user
        while self.session(None, tools=3) or any(
            user.status(name, self.name)["unread"] for name in SUBSCRIPTIONS
        ):
            pass

    def session(self, dice, tools):
        """Whatever the last hook gave is lost with the session. Says whether that was anything."""
        self.sessions += 1
        given = self.hook(dice, "UserPromptSubmit")
        for _ in range(tools):
            self.read |= given
            given = self.hook(dice, "PostToolBatch")
        return bool(given)

    def hook(self, dice, name):
        stdin = event(name, session_id=f"{self.name}{self.sessions}")
        command = ("hook", "claude", "--as", self.name, "--receipts", "--max-bytes", 8000)
        _, lines = self.killer.run(dice, *command, stdin=stdin)
        tags = re.findall(r"^\[(\w+)#(\d+)\]", "".join(map(context, lines)), re.MULTILINE)
        return {(queue, int(item_id)) for queue, item_id in tags}


def given_up(user, item_id):
    """The subscribers who were given an item four times, and never confirmed it."""
    lines = user("why", item_id).splitlines()
    return {line.split("\t")[1] for line in lines if "confirmed=no" in line}


def test_each_item_reaches_a_model_or_is_marked_unconfirmed(anyone):
    anyone.set_time(1000)
    for name, rules in SUBSCRIPTIONS.items():
        for agent in (*AGENTS, "gone"):
            anyone.subscribe(*rules, "--expire", EXPIRE, name=name, to=agent, queue=name)
    killer = Killer(anyone)
    agents = [Agent(killer, name) for name in AGENTS]
    for number in range(1, ROUNDS + 1):
        anyone.set_time(1000 + number * EXPIRE * 3 // 2)  # Everybody has retired.
        with ThreadPoolExecutor(len(agents)) as pool:
            dice = [random.Random(f"{number} {name}") for name in AGENTS]
            list(pool.map(Agent.live, agents, dice, [number * KILLS_A_ROUND] * len(agents)))
        hazards.assert_sound(anyone)
        for agent in agents:
            agent.catch_up()

    assert {"publish", "hook"} == set(killer.kills)
    for item in (item for agent in agents for item in agent.published):
        reached = {agent.name for agent in agents if item in agent.read}
        reached |= given_up(anyone, item[1]) if reached != set(AGENTS) else set()
        assert reached == set(AGENTS) if item[0] == "all" else reached, item
    assert {row["subscriber"] for row in anyone.json_lines("status", "--json")} == set(AGENTS)
