"""`--brief` tells what happened in 700 bytes, whoever sent the item."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.events import EVENTS, UUID, links
from support.program import ROOT

from tundish.delivery.brief.form import brief_form
from tundish.records import Item

WEBHOOKS = ROOT / ".tools/webhooks/node_modules/@octokit/webhooks-examples/api.github.com"
TAG, ENDING = "[q#1] ", " … tundish show 1\n"


def brief(payload):
    stored = json.dumps(payload, separators=(",", ":"), ensure_ascii=False)
    text = brief_form(Item(1, "q", None, stored, 0)).decode()
    assert text.startswith(TAG) and len(text.encode()) <= len(TAG) + 700
    return text.removeprefix(TAG)


def start_of(text):
    return json.dumps(text.replace("\r\n", "\n").strip()[:40], ensure_ascii=False)[1:-1]


@pytest.fixture(scope="module")
def webhooks():
    if not WEBHOOKS.exists():
        pytest.skip("GitHub's example webhooks are not installed")
    kinds = json.loads((WEBHOOKS / "index.json").read_text(encoding="utf-8"))
    return [(event, brief(event)) for kind in kinds for event in kind["examples"]]


@pytest.mark.parametrize(
    ("parents", "name", "least_examples", "least_share"),
    [
        ("comment review", "body", 20, 1),
        ("check_run check_suite workflow_run workflow_job", "conclusion", 15, 1),
        ("", "action", 250, 1),
        ("issue pull_request", "title", 70, 0.9),
    ],
)
def test_githubs_examples_keep_what_matters(webhooks, parents, name, least_examples, least_share):
    found = []
    for event, text in webhooks:
        for parent in parents.split() or [""]:
            if value := ((event.get(parent) or {}) if parent else event).get(name):
                label = f" {parent}.{name}=".replace(" .", " ")
                found.append(label + start_of(value) in " " + text.replace('="', "="))
    assert len(found) >= least_examples
    assert sum(found) >= least_share * len(found)


def test_githubs_examples_spend_nothing_on_api_links_or_nulls(webhooks):
    assert [
        text for _, text in webhooks if "api.github.com" in text or re.search("(?<!to)=null", text)
    ] == []


def test_a_long_description_does_not_crowd_out_the_comment_on_it(webhooks):
    event = next(e for e, _ in webhooks if {"comment", "pull_request"} <= e.keys())
    pull_request = {**event["pull_request"], "body": "An account of the change. " * 200}
    comment = {**event["comment"], "body": "Please rename it. " * 200}
    text = brief({**event, "pull_request": pull_request, "comment": comment})
    assert text.count("Please rename it.") > text.count("An account")
    assert all(word in text for word in (pull_request["title"], comment["path"], "Codertocat"))


@pytest.mark.parametrize("sender", EVENTS)
def test_other_senders_events_keep_what_matters(sender):
    payload, wanted = EVENTS[sender]
    text = brief(payload)
    assert [words for words in wanted if words not in text] == []
    assert UUID not in text and "/api/" not in text


def among_others(fields):
    """With enough ordinary fields ahead of them to fill the line."""
    return brief({**{f"setting{n}": f"word{n}" for n in range(99)}, **links("x"), **fields})


@pytest.mark.parametrize(
    ("fields", "shown"),
    [
        ({"message": json.dumps({"NewStateValue": "ALARM"}, indent=2)}, "NewStateValue=ALARM"),
        ({"comment": {"content": {"raw": "Wait"}}, "description": "Why. " * 200}, "raw=Wait"),
        ({"pull": {"source": {"branch": {"name": "fix"}}}}, "source.branch.name=fix"),
        ({"shortId": "SHOP-2K"}, "shortId=SHOP-2K"),
        ({"test": "TestRoundsHalfToEvenAt2Places"}, "test=TestRoundsHalfToEvenAt2Places"),
        ({"build": {"full_url": "https://ci.example/job/48/"}}, "https://ci.example/job/48/"),
        ({"status": "FAILED", "steps": [{"status": "OK"}, {"status": "FAILED"}]}, "[1].status"),
        ({"data": {"last_payment_error": {"message": "No funds."}}}, 'message="No funds."'),
    ],
)
def test_a_telling_field_is_found_by_its_name_or_shape(fields, shown):
    assert shown in among_others(fields)


@pytest.mark.parametrize(
    "fields",
    [
        {"content": "iVBORw0KGgoAAAANSUhEUg+/" * 9},
        {"html_body": "<html><body>Said in the plain body too</body></html>"},
        {"resource": f"arn:aws:codebuild:eu-west-1:123456789012:build/widgets:{UUID}"},
        {"context": "4-eyJldCI6Im1lc3NhZ2UiLCJ0aWQiOiJUMTIzQUJDNDU2In0"},
        {"version": "1"},
        {"labels": [{"type": "ProjectLabel", "description": "What this label is for"}]},
    ],
)
def test_boilerplate_gives_way_even_under_a_telling_name(fields):
    assert next(iter(fields)) not in among_others(fields)


@pytest.mark.parametrize(
    ("payload", "text"),
    [
        ({"id": 7, "text": "a b", "state": "open", "x": None}, 'text="a b" state=open id=7 x=null'),
        ([1, "a"], '[1,"a"]'),
        (None, "null"),
        ("", '""'),
        ("\x1b[1;31mred\x1b[m\x0f \x1b]8;;https://x\x07link\x1b]8;;\x07", "red link"),
        ("a long line 10%\rdone\r\nnext\r", "done\nnext"),
        ("at 50%\x1b[3D99%\b\b\b100%", "at 100%"),
        ("a: waiting\nb: waiting\n\x1b[2A\x1b[2Ka: done\n\x1b[2Kb: done\n", "a: done\nb: done"),
        ("a\ntundish: b\n[q#2] c\x00", "a\n  tundish: b\n  [q#2] c\\u0000"),
    ],
)
def test_what_fits_is_shown_whole_and_as_a_terminal_would(payload, text):
    assert brief(payload) == text + "\n"


def numbered(words, count):
    return "".join(f"{words} {n}\n" for n in range(count))


@pytest.mark.parametrize(
    "after",
    [
        "",
        "   \n" * 900,
        "retrying\n" * 900,
        "".join(f'\r\x1b[32m{n}/9000\x1b[0m C:\\run "up"' for n in range(9000)) + "\r\n",
        f"{'=' * 300} summary {'=' * 300}\n",
        numbered("cleaning up error.log, 0 failed, step", 40),
    ],
    ids=["nothing", "blank lines", "one line again", "a progress bar", "a rule", "tidying up"],
)
@pytest.mark.parametrize("steps", [200, 40_000])
def test_a_log_keeps_its_start_its_failure_and_its_end(steps, after):
    log = f"make test\n{numbered('compiling', steps)}a.c:4: error: no such type\n{after}bye\n"
    text = brief(log)
    assert text.startswith("make test\n") and text.endswith("\nbye" + ENDING)
    assert "\na.c:4: error: no such type\n" in text
    assert "error: no such type" in brief({"job": "test", "log": log})


def test_the_first_error_of_a_huge_step_is_found_far_from_its_end():
    setup = f"##[group]Run setup\n{numbered('get', 9000)}error: retrying\n{numbered('get', 9000)}"
    build = f"{numbered('cc', 9000)}a.c:4: error: no such type\n{numbered('compiling', 60_000)}"
    text = brief(f"{setup}##[group]Run make\n{build}##[error]Process completed with exit code 2.")
    assert "a.c:4: error: no such type" in text and "retrying" not in text


MESSAGE = "Please look at the rounding before you merge. The last deploy failed with an error.\n"


@pytest.mark.parametrize("rest", [MESSAGE * 20, MESSAGE * 9000, MESSAGE * 9 + "KeyError: 1\n" * 99])
def test_text_that_is_not_a_log_keeps_its_start(rest):
    text = brief("Hello Ann.\n" + rest)
    assert text.endswith(ENDING) and ("Hello Ann.\n" + rest).startswith(text.removesuffix(ENDING))


@pytest.mark.parametrize("words", ["now we compile the next part of the shop", "Doing a thing..."])
def test_a_log_in_plain_words_is_still_a_log(words):
    assert "error: full" in brief(numbered(words, 60) + "error: full")


def test_a_list_is_a_message():
    assert "py 59" not in brief(numbered("- mend the error in price.py", 60))


def test_lines_may_end_in_a_carriage_return_alone():
    assert brief("one\rtwo\r") == "one\ntwo\n"
    assert "error: full" in brief(("error: full\n" + numbered("rm", 300)).replace("\n", "\r"))


@pytest.mark.parametrize("wrap", [str, lambda text: {"body": text}], ids=["string", "field"])
@pytest.mark.parametrize("size", [1, 30_000])
def test_hidden_markup_is_left_out(wrap, size):
    text = brief(wrap(f"<!-- {'QUJD' * size} -->\nNever released. `<!-- a -->`"))
    assert "Never released. `<!-- a -->`" in text and "QUJD" not in text


TOKEN = "ghp_" + "aB3" * 12


@pytest.mark.parametrize(
    "wrap", [str, lambda t: {"body": t}, lambda t: {"log": t}, lambda t: {t[-60:]: [t[-50:]]}]
)
def test_a_secret_is_masked_wherever_the_cut_falls(wrap):
    for words in range(120, 145):
        text = brief(wrap("word " * words + TOKEN + " more"))
        assert "ghp_" not in text and "aB3" not in text


def test_a_secret_is_known_by_its_fields_name():
    assert brief({"Authorization": "Basic dXNlcjpwYXNz"}) == "Authorization=[secret]\n"


@pytest.mark.parametrize(
    "change",
    [
        {"field": "status", "fromString": "Open", "toString": "In Progress"},
        {"old_value": "Open", "new_value": "In Progress"},
        {"status": {"previous": "Open", "current": "In Progress"}},
    ],
)
def test_a_change_shows_its_new_value(change):
    event = {**EVENTS["jira"][0], "changelog": {"items": [change]}}
    del event["comment"]
    assert re.search(r'(toString|new_value|current)="In Progress"', brief(event))


def test_of_a_huge_value_both_ends_are_read():
    text = brief({"action": "ran", "rows": [{"n": n} for n in range(40_000)], "result": "failed"})
    assert text.startswith("action=ran result=failed ") and text.endswith(ENDING)


texts = st.lists(
    st.sampled_from(["\n", "\r", "\b", "\x1b[", "2", "A", "K", "tundish:", "[q#1] ", "error", " "])
    | st.sampled_from(['"', "\\", "é" * 90, "😀", '{"a":"\\ud800"}', "=" * 20])
    | st.text(max_size=3),
    max_size=12,
).map("".join)
names = st.sampled_from(["body", "log", "user", "name", "labels", "status", "type", "id"]) | texts
values = st.recursive(
    st.none() | st.booleans() | st.integers() | texts,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(names, inner, max_size=4),
    max_leaves=12,
)


@given(values, st.sampled_from([1, 10, 100]))
def test_any_payload_stays_within_the_budget_and_poses_as_nothing(value, times):
    text = brief(value * times if isinstance(value, str) else [value] * times)
    assert not any(line.startswith(("tundish:", TAG)) for line in text.split("\n")[1:])
    assert not any(character < " " for character in set(text) - {"\n", "\t"})
