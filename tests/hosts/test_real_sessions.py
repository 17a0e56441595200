"""On the real hosts, each agent gets its own branch's items, and no item is lost on the way."""

import json

import pytest
from support.agents import Claude, Codex, Gemini
from support.doctor import findings
from support.hooks import WAKE_LINE, settings_file, write_settings
from support.mock_model import REFUSE, google
from support.repositories import git, new_checkout, new_worktree
from support.user import finish, wait_until

BRANCHES = ("main", "a", "b", "c")
ITEMS = [f"red-on-{branch}" for branch in BRANCHES]


@pytest.fixture
def trees(reviewer):
    """The main checkout, and the worktrees of `a` and `b`."""
    reviewer("subscribe", "ci", "--queue", "ci", "--auto", "--filter", ".key == $branch")
    main = new_checkout(reviewer.work / "widgets")
    return main, new_worktree(main, "a"), new_worktree(main, "b")


def publish_for(user, *branches):
    for branch in branches:
        user("publish", "ci", "--text", f"red-on-{branch}", "--key", branch)


@pytest.mark.parametrize("host", [Claude, Codex, Gemini])
def test_each_worktree_gets_its_own_branch_also_after_a_switch_in_mid_turn(
    make_agent, reviewer, trees, host
):
    agent = make_agent(host, trusted=trees)
    reviewer("install", host.name, "--watch", "none")
    publish_for(reviewer, *BRANCHES)

    def switch():
        git(trees[1], "checkout", "-b", "c")
        name, arguments = host.harmless_tool
        return name, {**arguments, "workdir": str(trees[2])} if host is Codex else arguments

    seen = []
    for folder, script in zip(trees, ([], [switch], [])):
        agent.run(*script, cwd=folder)
        seen.append(agent.model.sightings(*ITEMS)[-1])
    assert seen == [[1, 0, 0, 0], [0, 1, 0, 1], [0, 0, 1, 0]]


@pytest.mark.parametrize("host", [Claude, Codex, Gemini])
def test_after_clear_the_agent_is_greeted_and_keeps_its_branch(make_agent, reviewer, trees, host):
    agent = make_agent(host, trusted=trees)
    reviewer("install", host.name, "--watch", "none")
    agent.converse(cwd=trees[1])
    agent.wait_until_idle(1)
    publish_for(reviewer, *BRANCHES)
    agent.clear()
    agent.terminal.enter("afresh")
    wait_until(lambda: len(agent.model.requests) == 2)
    assert agent.model.sightings("You are the subscriber", *ITEMS)[1] == [1, 0, 1, 0, 0]


@pytest.mark.parametrize("host", [Claude, Codex])
def test_an_idle_agent_is_woken_for_its_own_branch_only_and_up_to_the_cap(
    make_agent, reviewer, trees, host
):
    agent = make_agent(host, trusted=trees)
    reviewer("install", host.name, "--watch", "none", "--wake", "--max-wakes", 2)
    agent.converse(cwd=trees[1])
    agent.wait_until_idle(1)
    publish_for(reviewer, "main", "b")
    wait_until(lambda: [r for r in reviewer.json_lines("status", "--json") if r["cursor"] == 2])
    for turns in (2, 3):
        publish_for(reviewer, "a")
        agent.wait_until_idle(turns)

    wait_until(lambda: b"gave" in agent.terminal.shown and b"paused" in agent.terminal.shown)
    assert agent.model.sightings(WAKE_LINE, *ITEMS, "gave the agent") == [
        [n, 0, n, 0, 0, 0] for n in range(3)
    ]


def test_claude_code_changes_branch_as_it_enters_a_worktree(make_agent, reviewer, trees):
    agent = make_agent(Claude, trusted=trees)
    reviewer("install", "claude", "--watch", "none")

    def enter():
        publish_for(reviewer, "main", "worktree-x")
        return "EnterWorktree", {"name": "x"}

    agent.run(enter, lambda: ("ExitWorktree", {"action": "keep"}), cwd=trees[0])
    assert agent.model.sightings("red-on-worktree-x", "red-on-main") == [[0, 0], [1, 0], [1, 1]]


def test_codex_acks_through_the_server_that_install_registered(make_agent, reviewer, trees):
    agent = make_agent(Codex, trusted=trees)
    reviewer("install", "codex", "--watch", "none")
    publish_for(reviewer, "a")
    said = agent.run(lambda: ("mcp__tundish.ack", {"id": 1}), cwd=trees[1]).err
    assert "widgets:a:" in str(json.loads(reviewer("show", 1))["acks"])
    assert "clamping" not in said

    agent.configure("mcp", "add", "other", "--", "true")  # It writes every server's entry anew.
    reviewer("install", "codex", "--remove")
    assert "tundish" not in (agent.folder / "config.toml").read_text()


def quit_at_once(agent):
    process = agent.converse(arguments=["--permission-mode", "default"])
    wait_until(lambda: agent.user.status("s", "reviewer")["unread"] == 0)
    agent.terminal.enter("/exit")
    process.wait(60)


def block_the_prompt(agent):
    path = settings_file(agent.user, "claude")
    before = path.read_text()
    settings = json.loads(before)
    settings["hooks"]["UserPromptSubmit"].append(
        {"hooks": [{"type": "command", "command": "exit 2"}]}
    )
    path.write_text(json.dumps(settings))
    finish(agent.start(*agent.one_prompt))
    path.write_text(before)


def fail_the_model_call(agent):
    finish(agent.start(*agent.one_prompt, script=[lambda: REFUSE] * 20))


def run_out_of_turns(agent):
    def step():
        agent.user.publish("q", "precious")
        return agent.harmless_tool

    finish(agent.start(*agent.one_prompt, "--max-turns", 1, script=[step]))


@pytest.mark.parametrize(
    "lose", [quit_at_once, block_the_prompt, fail_the_model_call, run_out_of_turns]
)
def test_an_item_that_no_model_took_in_is_given_again(make_agent, reviewer, lose):
    agent = make_agent(Claude)
    reviewer("install", "claude", "--as", "reviewer")
    if lose is not run_out_of_turns:
        reviewer.publish("q", "precious")
    lose(agent)
    assert reviewer.status("s", "reviewer")["unread"] == 0

    agent.run()
    assert agent.model.sightings("precious") == [[1]]
    assert reviewer("why", 1).split()[-1] == "times=2"


def test_after_compaction_claude_code_is_told_what_awaits_its_ack(make_agent, reviewer):
    agent = make_agent(Claude)
    reviewer.subscribe("--consume", "on-ack", name="s", to="reviewer")
    reviewer.publish("q", "precious")
    reviewer("install", "claude", "--as", "reviewer")
    agent.run()
    finish(agent.start("-p", "/compact", "--continue"))
    agent.run(arguments=["--continue"])
    assert agent.model.sightings("wait for your ack: [q#1]", "precious") == [[1, 0]]


def test_gemini_is_greeted_again_once_after_it_compacts_by_itself(make_agent, reviewer):
    class NearlyFull(Gemini):
        @staticmethod
        def dialect(serial, tool):
            usage = {"promptTokenCount": 900_000 if serial == "n1" else 1}
            return [{**event, "usageMetadata": usage} for event in google(serial, tool)]

    agent = make_agent(NearlyFull)
    reviewer("install", "gemini", "--as", "reviewer")
    agent.converse()
    for turns, prompt in enumerate(["compacts", "is greeted", "is not"], start=1):
        agent.wait_until_idle(turns)
        agent.terminal.enter(prompt)
    agent.wait_until_idle(4)
    assert agent.model.sightings("You are the subscriber") == [[1], [0], [1], [1]]


def test_the_subagent_of_a_codex_review_takes_nothing(make_agent, reviewer):
    agent = make_agent(Codex)
    new_checkout(reviewer.work)
    reviewer("install", "codex", "--as", "reviewer")
    reviewer.publish("q", "precious")
    review = ["exec", "--dangerously-bypass-hook-trust", "review", "--uncommitted"]
    finish(agent.start(*review, script=[lambda: agent.harmless_tool]))
    assert agent.model.sightings("precious") == [[0], [0]]
    assert reviewer.status("s", "reviewer")["unread"] == 1


def test_agents_that_share_codexs_daemon_each_get_their_own_branch(make_agent, reviewer, trees):
    agent = make_agent(Codex, trusted=trees)
    agent.share_a_daemon()
    note_the_parent = {"type": "command", "command": f"echo $PPID >>{reviewer.root}/parents"}
    write_settings(
        reviewer, "codex", json.dumps({"hooks": {"Stop": [{"hooks": [note_the_parent]}]}})
    )
    reviewer("install", "codex", "--watch", "none")
    publish_for(reviewer, *BRANCHES)
    assert "/hooks" in findings(reviewer("doctor"), "advice")["codex"]

    agent.command = lambda: ["sh", "-c", 'for tree; do cd "$tree" && codex hello; done', "sh"]
    agent.converse(arguments=trees)
    wait_until(lambda: b"id=startup/hooks" in agent.terminal.shown)
    agent.terminal.wait_until_still()
    agent.terminal.press("2\r")  # "Trust all and continue"
    for turns in (1, 2):
        agent.wait_until_idle(turns)
        agent.terminal.enter("/quit")
    agent.wait_until_idle(3)

    assert agent.model.sightings(*ITEMS) == [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0]]
    assert len(set((reviewer.root / "parents").read_text().split())) == 1
    assert findings(reviewer("doctor"), "advice") == {}
