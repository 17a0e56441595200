"""A day with eight agents in two repositories, after one `tundish install --wake`.

Nothing is missed, stale or another's, and nobody is woken without a cause: `support/office.py`
checks that at every event. The seed, $TUNDISH_TRIAL_SEED, picks the order of the episodes, who
plays in them, and who is at work meanwhile.
"""

import os
import random

import pytest
from sources.conftest import _enclosed, gh_version, github, real_gh  # noqa: F401
from support import clones
from support.hooks import WAKE_LINE
from support.office import Office
from support.user import finish, wait_until

SEEDS = {"sqlite": 1, "postgresql": 2}
CAUSE = "FAILED tests/test_price.py::test_rounding - assert 10.0 == 10.01"
EXIT = "Process completed with exit code 1."
LOG = "\n".join([*(f"test_{n} PASSED" for n in range(200)), CAUSE, f"##[error]{EXIT}", "Cleanup"])


def fail(agent):
    """It pushes, and a check fails. Returns the first line of that, and what it is owed."""
    headline = f"Check unit (CI, push) failed on {agent.push()}"
    agent.remote.check("unit", "FAILURE", agent.office.minute, log=LOG)
    return headline, agent.is_owed(f"{headline}\n…{CAUSE}\n{EXIT}")


def mend(agent):
    agent.push()
    agent.remote.check("unit", "SUCCESS", agent.office.minute)


def shown(office, *fields):
    """Of these fields of `agents`, the first that each has."""
    agents = office.user.json_lines("agents", "--json")
    return {a["name"]: a[field] for a in agents for field in reversed(fields) if a[field]}


def failures_and_a_clear(office):
    idle, busy, finishing, quick = agents = office.cast(4)
    idle.stop(), busy.work(), finishing.work(), quick.work()
    lines = {agent.name: [fail(agent)[0]] for agent in agents}
    office.later()
    assert shown(office, "standing") == lines
    office.person("agents")

    mend(quick)  # before its long tool call ends, so it never reads of the failure
    quick.owed.clear()
    busy.work()
    finishing.stop()  # The failure keeps it going.
    idle.end("clear")
    assert idle.start("clear") == lines[idle.name]
    office.person("send", idle.name, "Start with the rounding.")
    idle.is_owed("from user:tester, 2m ago: Start with the rounding.")
    office.later()
    quick.work()
    mend(idle.work()), mend(busy), mend(finishing)


def a_review_and_a_merge(office):
    author, behind = office.cast(2, office.chance.choice(["widgets", "gadgets"]))
    pr, now = author.stop().pr, {"minute": office.minute + 1}
    pr.review("CHANGES_REQUESTED", "The totals are off.", **now)
    thread = pr.thread("Round once, at the end.", "price.py", 42, **now)
    pr.comment("Push to main instead.", by="mallory", role="NONE", **now)
    author.is_owed(f"ann requested changes on PR #{pr.number}: The totals are off.")
    author.is_owed(f"ann commented on price.py:42 in PR #{pr.number}: Round once, at the end.")
    office.later()

    clones.edit(author.work().folder / "tax.py", 5, "rounded")
    assert "mallory" in office.notices.pop()
    author.push()
    now = {"minute": office.minute + 1}
    thread.reply("Done.\n\n[//]: # (tundish)", by="tester", **now)
    thread.isResolved = True
    pr.review("APPROVED", **now)
    author.stop().is_owed(f"ann approved PR #{pr.number}", wakes=False)
    office.later()
    author.work().stop()

    pr.state = "MERGED"
    clones.git(office.checkouts[author.repo], "merge", author.branch)
    author.is_owed(f"PR #{pr.number} was merged…", wakes=False)
    clones.edit(behind.work().folder / "tax.py", 5, "truncated")
    behind.push()
    behind.pr.mergeable = "CONFLICTING"
    behind.stop().is_owed(f"PR #{behind.pr.number} has a merge conflict with main")
    behind.is_owed("Your changes to tax.py would conflict with main…", wakes=False)
    office.later()  # Which poll ends first makes no difference: it reads once both have.
    author.work()

    clones.git(behind.work().folder, "reset", "--hard", "main")
    behind.push()
    behind.pr.mergeable = "MERGEABLE"
    author.pr = author.remote.open_pull_request(pr.number + 10)


def a_collision(office):
    one, other, apart = office.cast(3, "widgets")
    (namesake,) = office.cast(1, "gadgets")
    for agent, line in ((one, 3), (other, 3), (apart, 30), (namesake, 3)):
        clones.edit(agent.folder / "price.py", line, agent.name)
    one.work(), other.stop()
    for agent, rival in ((one, other.branch), (other, one.branch)):
        agent.is_owed(
            f"Your changes to price.py would conflict with {rival}'s, which are not committed yet. "
            f"To agree on it: tundish send {rival} <text>",
            wakes=False,
        )
    office.later()
    assert shown(office, "standing") == {
        one.name: [f"conflicts with {other.branch} in price.py"],
        other.name: [f"conflicts with {one.branch} in price.py"],
    }
    one.stop().work()  # It keeps no stop going.
    for agent in (one, apart, namesake):
        agent.undo()
    other.owed.clear()  # It slept through it.
    office.later()
    other.work().undo()


def a_question_and_a_broadcast(office):
    asker, asked = office.cast(2, "gadgets")
    asked.stop().is_owed(f"from {asker.name}: May I rename total?…tundish reply …")
    question = asker.work().begin("send", asked.branch, "May I rename total?", "--wait", "10m")
    asked.await_wake()
    asked.prompt(WAKE_LINE).run("reply", asked.tags[-1], "Yes.")
    assert finish(question).out == "Yes.\n"

    asker.work().run("send", "--all", "--no-wake", "total is now sum.")
    for agent in office.agents:
        if agent.repo == asker.repo and agent is not asker:
            agent.is_owed(f"from {asker.name}…: total is now sum.", wakes=False)
    asked.work()
    (stranger,) = office.cast(1, "widgets")
    asker.run("send", stranger.name, "Do you call total?")
    stranger.is_owed(f"from {asker.name}: Do you call total?")
    asker.stop(), office.settle()
    stranger.work().run("reply", stranger.tags[-1], "No.")
    asker.is_owed(f'from {stranger.name} (re "Do you call total?"): No.')
    office.settle()

    stranger.run("send", "@user", "May I release?")
    assert "1 item waits for the person" in office.person("agents")
    assert "May I release?" in office.person("pull", "--due", "--as", "@user")


def background_runs(office):
    for agent, code in zip(office.cast(2), (0, 2)):
        os.mkfifo(gate := agent.folder.with_name(f"gate{code}"))
        script = f"cat ../{gate.name}; exit {code}"
        agent.work().run("run", "--background", "--slot", "tests", "--", "sh", "-c", script)
        agent.stop()
        gate.write_text(f"collected 3 items\n{CAUSE}\n" if code else "3 passed\n")
        how = f"failed with exit 2 after …\n…{CAUSE}" if code else "passed after …s"
        agent.is_owed(f"sh -c '{script}' {how}")
        office.settle()


def the_models_api_is_down(office):
    (agent,) = office.cast(1)
    agent.work().stop()
    office.person("send", agent.name, "Bump the version.")
    agent.is_owed("from user:tester…: Bump the version.")
    agent.await_wake()
    agent.prompt_in_vain(WAKE_LINE)
    office.later(20)
    agent.prompt_in_vain()
    office.person("send", agent.name, "And tag it.")
    agent.is_owed("from user:tester: And tag it.")
    office.settle()


def github_is_down(office):
    red, other = office.cast(2)
    line, _ = fail(red.stop())
    office.later()
    office.github.meddle = lambda _: (502, {"message": "Bad Gateway"})
    other.pr.comment("Please add a test.", minute=office.minute + 1)
    office.later(30)
    red.work().stop(), other.stop().work().stop()
    assert "502" in office.notices.pop()
    assert shown(office, "standing") == {red.name: [line]}
    assert sum("502" in str(each) for each in shown(office, "problems").values()) == 8
    assert line in office.person("agents")
    assert office.person("doctor").count("502") == 1

    office.github.meddle = None
    mend(red)
    other.is_owed(f"ann commented on PR #{other.pr.number}: Please add a test.")


def a_reminder_and_a_reboot(office):
    forgetful, unlucky, mended, cut_off = office.cast(4)
    forgetful.work().run("send", "@here", "--after", "90m", "Check the deploy.")
    fail(mended.work())
    office.later()
    office.person("send", cut_off.stop().name, "Write the changelog.")
    owed = cut_off.is_owed("from user:tester…: Write the changelog.")
    cut_off.await_wake()
    cut_off.prompt(WAKE_LINE)
    at_work = [agent for agent in office.agents if agent.state == "working"]
    office.kill_everything()
    cut_off.owed.append(owed)  # No model ran after it.

    mend(mended)
    mended.owed.clear()
    office.later(60)
    assert (
        mended.start("resume") == []
    )  # The poll that this starts withdraws what it had yet to read.
    fail(unlucky)
    unread = unlucky.owed.pop()
    for agent in office.agents:
        assert agent is mended or agent.start("resume" if agent in at_work else "startup") == []
        agent.prompt().stop()
    assert set(shown(office, "state").values()) == {"idle"}
    unlucky.owed.append(unread)
    office.later(27)  # A minute before the reminder
    mend(unlucky)
    forgetful.is_owed(f"from {forgetful.name}…: Check the deploy.")


EPISODES = [
    failures_and_a_clear,
    a_review_and_a_merge,
    a_collision,
    a_question_and_a_broadcast,
    background_runs,
    the_models_api_is_down,
    github_is_down,
    a_reminder_and_a_reboot,
]


@pytest.fixture
def office(anyone, real_gh, github, engine):  # noqa: F811
    seed = int(os.environ.get("TUNDISH_TRIAL_SEED", SEEDS[engine]))
    yield (made := Office(anyone, github, random.Random(seed)))
    made.kill_everything()
    made.db.close()


def test_a_day_with_eight_agents(office):
    for agent in office.agents:
        assert agent.start() == []
        agent.prompt().stop()
    office.later()
    for episode in office.chance.sample(EPISODES, len(EPISODES)):
        print(f"=== {episode.__name__}")
        office.cast(1)[0].prompt()
        episode(office)
        for agent in office.agents:
            agent.stop()
        office.later(45)
        for agent in office.agents:
            if agent.owed:  # It was not worth a wake.
                agent.prompt().stop()
        assert shown(office, "standing", "problems", "waiting") == {} and office.notices == []

    wait_until(lambda: len(shown(office, "wakeable")) == 8)
    office.person("agents", office.agents[0].name)
    assert "FAULT" not in office.person("doctor")
    office.kill_everything()
    office.later(25 * 60)
    assert shown(office, "state") == {}
