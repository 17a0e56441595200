"""`hook` pulls where the text will land, in the host's own JSON, and never fails the host."""

import contextlib
import json
import sqlite3

import pytest
from support.hooks import batch, context, event, unread
from support.user import PATIENCE, Result, counts, finish

MEGABYTE = "x" * 1_000_000
GREETING = "You are the subscriber"
NOTICE = "tundish: gave the agent 1 item from s (#1)"


def hook(user, name, *flags, host="claude", **fields):
    return user("hook", host, "--as", "reviewer", *flags, stdin=event(name, **fields))


def complaint(result):
    """The one line of a hook that has met a fault."""
    assert (result.code, result.out, result.err.count("\n")) == (0, "", 1), result
    assert result.err.startswith("tundish: ") and "internal error" not in result.err
    return result.err


@pytest.mark.parametrize(
    ("host", "name"),
    [
        ("claude", "UserPromptSubmit"),
        ("claude", "PostToolBatch"),
        ("claude", "PostToolUse"),
        ("claude", "Stop"),
        ("codex", "UserPromptSubmit"),
        ("codex", "PostToolUse"),
        ("gemini", "BeforeAgent"),
        ("gemini", "AfterTool"),
    ],
)
def test_a_pull_is_injected_once(reviewer, host, name):
    reviewer.publish("q", 'a "é"')
    assert json.loads(hook(reviewer, name, host=host)) == {
        "hookSpecificOutput": {
            "hookEventName": name,
            "additionalContext": batch('[q#1] "a \\"é\\""'),
        }
    }
    assert hook(reviewer, "AfterAgent" if host == "gemini" else "Stop", host=host) == ""
    assert hook(reviewer, name, host=host) == ""


@pytest.mark.parametrize(("host", "name"), [("codex", "Stop"), ("gemini", "AfterAgent")])
def test_a_host_that_takes_no_context_at_a_stop_is_blocked_with_the_pull(reviewer, host, name):
    reviewer.publish("q", 1)
    reply = hook(reviewer, name, host=host, stop_hook_active=False)
    assert json.loads(reply) == {"decision": "block", "reason": batch("[q#1] 1")}
    assert hook(reviewer, name, host=host) == ""


@pytest.mark.parametrize(
    ("host", "name", "fields"),
    [
        ("claude", "postToolUse", {}),
        ("claude", "PreToolUse", {}),
        ("claude", "SubagentStop", {}),
        ("claude", "BeforeAgent", {}),
        ("claude", None, {}),
        ("claude", ["Stop"], {}),
        ("codex", "PostToolBatch", {}),
        ("gemini", "Stop", {}),
        ("claude", "PostToolBatch", {"agent_id": "sub"}),
        ("claude", "SessionStart", {"agent_id": "sub"}),
        ("codex", "PostToolUse", {"tool_response": MEGABYTE, "agent_id": "sub"}),
        ("claude", "Stop", {"stop_hook_active": True}),
        ("gemini", "AfterAgent", {"stop_hook_active": True}),
        ("gemini", "SessionStart", {"source": "clear"}),
        ("claude", "UserPromptSubmit", {"timestamp": "2026-01-01T00:00:00Z"}),
    ],
)
def test_nothing_is_pulled_where_the_text_would_be_lost(reviewer, host, name, fields):
    reviewer.publish("q", 1)
    assert hook(reviewer, name, host=host, **fields) == ""
    assert unread(reviewer) == 1


def test_fields_inside_a_tools_output_are_not_the_events_own(reviewer):
    reviewer.publish("q", 1)
    output = {"agent_id": "sub", "stop_hook_active": True, "hook_event_name": "SessionStart"}
    assert context(hook(reviewer, "PostToolUse", tool_response=output)) == batch("[q#1] 1")


@pytest.mark.parametrize(
    "output",
    ['"\\ud83d"', '"\\u0000"', "[" * 300 + "]" * 300, "1e999", f'"{MEGABYTE}"'],
    ids=["half a pair", "nul", "deep", "huge number", "a megabyte"],
)
def test_whatever_a_tool_printed_the_item_is_delivered(reviewer, output):
    text = f'{{"tool_response":{output},"hook_event_name":"PostToolUse"}}'
    assert reviewer("hook", "claude", "--as", "reviewer", stdin=text) == ""
    reviewer.publish("q", 1)
    assert context(reviewer("hook", "claude", "--as", "reviewer", stdin=text)) == batch("[q#1] 1")


def test_a_report_without_an_item_does_not_keep_the_agent_going(reviewer):
    reviewer("subscribe", "s", "--as", "reviewer", "--queue", "q", "--filter", 'error("no")')
    reviewer.publish("q", 1)
    assert hook(reviewer, "Stop") == ""
    assert counts(context(hook(reviewer, "UserPromptSubmit")))["errors"] == 1


def test_the_pull_is_a_due_pull(reviewer):
    reviewer("subscribe", "s", "--as", "reviewer", "--queue", "q", "--every", "1m")
    replies = []
    for now in (1000, 1059, 1060):
        reviewer.set_time(now)
        reviewer.publish("q", now)
        reply = hook(reviewer, "PostToolBatch")
        replies.append(reply and context(reply))
    assert replies == [batch("[q#1] 1000"), "", batch("[q#2] 1059", "[q#3] 1060")]


@pytest.mark.parametrize(
    ("flags", "variable"),
    [(["--as", "other"], "reviewer"), ([], "reviewer"), (["--as", "reviewer"], "")],
)
def test_the_variable_names_the_subscriber_before_the_flag(reviewer, flags, variable):
    reviewer.publish("q", 1)
    reply = reviewer("hook", "claude", *flags, stdin=event("Stop"), env={"TUNDISH_AS": variable})
    assert context(reply) == batch("[q#1] 1")


def test_with_no_subscriber_it_does_nothing(user):
    assert user("hook", "claude", stdin=event("SessionStart", prompt=MEGABYTE)) == ""
    assert not user.database.exists()


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_a_session_starts_with_the_primer_and_the_subscribers_name(reviewer, host):
    greeting = reviewer("prime") + "You are the subscriber reviewer: use --as reviewer\n"
    assert context(hook(reviewer, "SessionStart", host=host, bulk=MEGABYTE)) == greeting
    reviewer.publish("q", 1)
    assert context(hook(reviewer, "SessionStart", host=host)) == greeting + batch("[q#1] 1")


@pytest.mark.parametrize(("asked", "budget"), [(None, 1024), (400, 400), (50_000, 8000)])
def test_the_budget_is_the_pulls_but_at_most_8000_bytes(reviewer, asked, budget):
    reviewer.publish("q", "x" * 60_000)
    cut = reviewer("pull", "--due", "--as", "reviewer", "--peek", "--max-bytes", budget)
    flags = ["--max-bytes", asked] if asked else []
    assert context(hook(reviewer, "UserPromptSubmit", *flags)) == cut


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [
        ("hook", event("Stop"), "hook needs"),
        ("hook cursor --as reviewer", event("Stop"), "cursor"),
        ("hook claude --as reviewer --nope", event("Stop"), "--nope"),
        ("--db inbox.db hook claude --as", event("Stop"), "--as"),
        ("hook claude --as reviewer --max-bytes 399", event("Stop"), "at least 400"),
        ("hook claude --as reviewer --max-bytes 0", event("Stop"), "at least 400"),
        ("hook claude --as a/b", event("Stop"), "a/b"),
        ("hook claude --as stranger", event("SessionStart"), "stranger holds no subscription"),
        ("hook claude --as reviewer --config gone.yml", event("Stop"), "gone.yml"),
        ("hook claude --as reviewer", "", "not JSON"),
        ("hook claude --as reviewer", "hello", "not JSON"),
        ("hook claude --as reviewer", "[]", "not a JSON object"),
    ],
)
def test_a_fault_is_one_line_on_stderr_and_exit_0(reviewer, arguments, stdin, cause):
    reviewer.publish("q", 1)
    assert cause in complaint(reviewer.run(*arguments.split(), stdin=stdin))
    assert unread(reviewer) == 1


def test_a_reply_that_cannot_be_written_consumes_nothing(reviewer):
    reviewer.publish("q", 1)
    with open("/dev/full", "wb") as full:
        result = reviewer.run("hook", "claude", "--as=reviewer", stdin=event("Stop"), stdout=full)
    assert "nothing was consumed" in complaint(result)
    assert unread(reviewer) == 1


def test_it_gives_up_on_a_host_that_never_ends_its_event(reviewer):
    process = reviewer.start("hook", "claude", "--as", "reviewer")
    process.wait(PATIENCE)
    assert finish(process) == Result(0, "", "tundish: no hook event ended on stdin within 2 s\n")


def test_it_gives_up_on_a_locked_database_at_its_own_deadline(reviewer):
    reviewer.publish("q", 1)
    with contextlib.closing(sqlite3.connect(reviewer.database)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        result = reviewer.run("hook", "claude", "--as", "reviewer", stdin=event("Stop"))
    assert "deadline" in complaint(result)
    assert unread(reviewer) == 1


def test_a_start_is_greeted_wherever_a_large_event_names_it(reviewer):
    fields = {"before": "x" * 300_000, "hook_event_name": "SessionStart", "after": "x" * 300_000}
    reply = reviewer("hook", "claude", "--as", "reviewer", stdin=json.dumps(fields))
    assert "You are the subscriber reviewer" in reply


def test_the_greeting_names_an_inbox_that_is_not_the_default(user):
    user("subscribe", "s", "--as", "w1", "--queue", "q", "--db", "an inbox")
    start = '{"hook_event_name": "SessionStart"}'
    reply = user("hook", "claude", "--as", "w1", "--db", "an inbox", stdin=start)
    assert "use --as w1, and give every command --db 'an inbox'" in reply


def test_claude_code_itself_may_give_the_time(reviewer):
    reviewer.publish("q", 1)
    options = {"stdin": event("Stop", timestamp=1), "env": {"CLAUDE_CODE_SESSION_ID": "one"}}
    assert context(reviewer("hook", "claude", "--as", "reviewer", **options)) == batch("[q#1] 1")


@pytest.mark.parametrize(("source", "left"), [({"subagent": "review"}, 1), ("exec", 0)])
def test_a_codex_subagent_is_known_by_its_transcript(reviewer, source, left):
    reviewer.publish("q", 1)
    transcript = reviewer.work / "rollout-another.jsonl"
    transcript.write_text(json.dumps({"payload": {"source": source}}) + "\n{}\n")
    hook(reviewer, "PostToolUse", host="codex", transcript_path=str(transcript))
    assert unread(reviewer) == left


def installed_hook(user, host, name, **fields):
    """With the flags that `install` gives it."""
    flags = ("--as", "reviewer", "--receipts", "--notify")
    return user("hook", host, *flags, stdin=event(name, **fields))


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("PostToolUseFailure", {"additionalContext": batch("[q#1] 1")}),
        ("Stop", {"decision": "block", "reason": batch("[q#1] 1")}),
    ],
)
def test_copilot_gets_a_line_of_progress_and_then_both_shapes(reviewer, name, answer):
    reviewer.publish("q", 1)
    assert list(map(json.loads, installed_hook(reviewer, "copilot", name).splitlines())) == [
        {"type": "progress", "message": NOTICE},
        {**answer, "hookSpecificOutput": {"hookEventName": name, **answer}},
    ]


def test_copilot_is_greeted_at_the_prompt_after_a_compaction(reviewer):
    reviewer.publish("q", 1)
    assert (installed_hook(reviewer, "copilot", "PreCompact"), unread(reviewer)) == ("", 1)
    prompts = [
        installed_hook(reviewer, "copilot", "UserPromptSubmit", prompt="hi") for _ in range(2)
    ]
    assert [GREETING in reply for reply in prompts] == [True, False]


def test_qwen_starts_with_the_greeting_alone_and_no_angles(reviewer):
    reviewer.publish("q", 1)
    greeting = context(installed_hook(reviewer, "qwen", "SessionStart"))
    assert GREETING in greeting and not {"<", ">"} & set(greeting)
    assert unread(reviewer) == 1


def test_qwens_empty_prompt_shows_that_the_model_ran(reviewer):
    reviewer.publish("q", 1)
    replies = [
        installed_hook(reviewer, "qwen", "UserPromptSubmit", prompt=p) for p in ("a", "b", "", "c")
    ]
    assert ["[q#1]" in reply for reply in replies] == [True, True, False, False]


@pytest.mark.parametrize(
    ("host", "name"),
    [
        ("opencode", "tool.execute.after"),
        ("opencode", "experimental.text.complete"),
        ("pi", "turn_end"),
        ("pi", "agent_before_settle"),
    ],
)
def test_the_reply_that_installed_scripts_rely_on(reviewer, host, name):
    reviewer.publish("q", 1)
    assert installed_hook(reviewer, host, name, agent_id="7") == ""
    assert json.loads(installed_hook(reviewer, host, name)) == {
        "text": batch("[q#1] 1"),
        "notice": NOTICE,
    }


@pytest.mark.parametrize("outcome", ["error", "aborted"])
def test_pi_takes_nothing_for_a_turn_that_cannot_go_on(reviewer, outcome):
    reviewer.publish("q", 1)
    assert (installed_hook(reviewer, "pi", "turn_end", outcome=outcome), unread(reviewer)) == (
        "",
        1,
    )
