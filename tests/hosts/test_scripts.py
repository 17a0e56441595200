"""The scripts for opencode and pi, under Node with a stand-in for their host."""

import json
from pathlib import Path

import pytest
from support.checkout import copy_into, copy_project, run_build, wheel_beside
from support.hooks import WAKE_LINE, batch, unread
from support.script_hosts import SESSION, Opencode, Pi
from support.user import finish, wait_until

GREETING = "You are the subscriber"


@pytest.fixture(params=[Opencode, Pi])
def host(request):
    return request.param


@pytest.fixture(scope="module")
def newer(built, tmp_path_factory):
    """Another build, whose notices differ."""
    project = copy_project(tmp_path_factory.mktemp("newer"))
    copy_into(project / "vendor", wheel_beside(built))
    hook = project / "tundish/hosts/hook.py"
    hook.write_text(hook.read_text().replace("gave the agent", "handed over"))
    assert run_build(project).returncode == 0
    return project / "dist/tundish.pyz"


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


def start_waiting(user, agent):
    """The waiting process's id."""
    agent.prompt()
    agent.stop()
    wait_until(lambda: list(user.cache.glob("waiter-*")))
    (waker,) = agent.children()
    return waker


def test_paths_and_items_stay_data(user, built, tmp_path, host):
    odd = "a 'b' \"c\" `d` $(e) ${f} \\ é"
    program = copy_into(tmp_path / odd, built)
    inbox = ["--db", program.with_name("inbox.db")]
    user("subscribe", "s", "--as", "reviewer", "--queue", "q", *inbox)
    user("publish", "q", "--text", odd, *inbox)
    agent = host(user, *inbox, program=program)
    assert agent.prompt().endswith(batch(f"[q#1] {json.dumps(odd, ensure_ascii=False)}"))


def test_a_stop_is_put_off_once_for_each_prompt(reviewer, host):
    agent = host(reviewer)
    agent.prompt()
    reviewer.publish("q", 1)
    assert agent.stop() == batch("[q#1] 1")
    reviewer.publish("q", 2)
    assert agent.stop() == ""
    assert agent.prompt() == batch("[q#2] 2")
    reviewer.publish("q", 3)
    assert agent.stop() == batch("[q#3] 3")


def test_the_greeting_comes_again_after_compaction_and_never_puts_off_a_stop(reviewer, host):
    agent = host(reviewer)
    assert [GREETING in text for text in (agent.prompt(), agent.tool())] == [True, False]
    reviewer.publish("q", 1)
    agent.compact()
    assert unread(reviewer) == 1
    assert GREETING in agent.tool()
    agent.compact()
    assert agent.stop() == ""
    assert [GREETING in agent.prompt() for _ in range(2)] == [True, False]


@pytest.mark.parametrize("content", [None, "print('no JSON')", "print('null')", "raise OSError"])
def test_a_broken_tundish_never_throws_into_the_host(make_user, built, tmp_path, host, content):
    user = make_user(copy_into(tmp_path, built))
    agent = host(user, "--wake")
    user.program.unlink()
    if content:
        user.program.write_text(content)
    assert [agent.prompt(), agent.tool(), agent.stop()] == ["", "", ""]
    assert vars(finish(agent.process)) == {"code": 0, "out": "", "err": ""}


def test_a_host_that_fails_to_show_or_wake_is_not_brought_down(reviewer, host):
    reviewer.env["HOST_FAILS"] = "notify wake"
    agent = host(reviewer, "--wake")
    waker = start_waiting(reviewer, agent)
    reviewer.publish("q", 1)
    wait_until(lambda: not is_running(waker))
    assert agent.prompt() == batch("[q#1] 1")
    assert vars(finish(agent.process)) == {"code": 0, "out": "", "err": ""}


def test_a_fault_of_the_inbox_is_shown_at_the_start(reviewer, host):
    agent = host(reviewer)
    reviewer.config.write_text("format: [")
    assert agent.prompt() == ""
    assert "config.yml" in str(agent.called("notify"))


@pytest.mark.parametrize("end", ["prompt", "leave", "kill"])
def test_the_waiting_ends_with_a_prompt_the_session_or_the_host(reviewer, host, end):
    agent = host(reviewer, "--wake")
    waker = start_waiting(reviewer, agent)
    getattr(agent.process if end == "kill" else agent, end)()
    wait_until(lambda: not is_running(waker))


def test_a_newer_file_copied_over_tundish_takes_over(make_user, built, newer, tmp_path, host):
    user = make_user(copy_into(tmp_path, built))
    user("subscribe", "s", "--as", "reviewer", "--queue", "q")
    agent = host(user, "--wake")
    start_waiting(user, agent)
    user.program.write_bytes(newer.read_bytes())
    user.publish("q", 1)
    assert WAKE_LINE in str(agent.wait_for("wake"))
    assert agent.prompt() == batch("[q#1] 1")
    assert "handed over" in str(agent.called("notify"))


def test_the_person_is_told_of_the_cap_even_when_notices_are_off(reviewer, host):
    agent = host(reviewer, "--wake", "--max-wakes", 1, "--quiet")
    start_waiting(reviewer, agent)
    reviewer.publish("q", 1)
    agent.wait_for("wake")
    assert agent.prompt(WAKE_LINE) == batch("[q#1] 1")
    agent.stop()
    assert "waking is paused" in str(agent.wait_for("notify"))


def test_an_opencode_subagent_in_the_background_leaves_its_parent_to_be_woken(reviewer):
    agent = Opencode(reviewer, "--wake")
    start_waiting(reviewer, agent)
    child = {"sessionID": "child"}
    agent.fire("chat.message", child, {"message": {"id": "msg_2"}, "parts": []})
    agent.fire("event", {"event": {"type": "session.idle", "properties": child}})
    reviewer.publish("q", 1)
    ((wake,),) = agent.wait_for("wake")
    assert wake["path"] == {"id": "one"}


def test_opencode_goes_on_with_the_last_prompts_agent_and_model(reviewer):
    agent = Opencode(reviewer, "--wake")
    start_waiting(reviewer, agent)
    reviewer.publish("q", 1)
    ((wake,),) = agent.wait_for("wake")
    assert (wake["body"]["agent"], wake["body"]["variant"]) == ("plan", "high")


def test_opencode_puts_an_item_where_a_long_mcp_result_is_not_cut(reviewer):
    agent = Opencode(reviewer)
    agent.prompt()
    reviewer.publish("q", 1)
    theirs = {"type": "text", "text": "long"}
    _, (_, result) = agent.fire("tool.execute.after", SESSION, {"content": [theirs]})
    assert result == {"content": [{"type": "text", "text": batch("[q#1] 1")}, theirs]}


def test_opencode_wakes_a_session_that_was_opened_since_the_last_turn(reviewer):
    agent = Opencode(reviewer, "--wake")
    start_waiting(reviewer, agent)
    for info in ({"id": "two"}, {"id": "child", "parentID": "two"}):
        agent.fire("event", {"event": {"type": "session.created", "properties": {"info": info}}})
    reviewer.publish("q", 1)
    ((wake,),) = agent.wait_for("wake")
    assert wake["path"] == {"id": "two"}


def test_pi_is_woken_after_an_interruption(reviewer):
    agent = Pi(reviewer, "--wake")
    agent.prompt()
    agent.fire("agent_settled", {"aborted": True})
    reviewer.publish("q", 1)
    assert WAKE_LINE in str(agent.wait_for("wake"))
