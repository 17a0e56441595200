"""A subscription's rules, and what a change to `share one` makes of its cursors."""

import pytest
from support.clocked import ClockedInbox

from tundish import UsageError
from tundish.delivery.cursors import Cursor, merge
from tundish.rules import as_flag, make_rules


def test_defaults_leave_out_the_rules_that_are_unset():
    assert make_rules("slack", {"filter": None, "share": None}).to_json() == (
        '{"queue":"slack","select":"since_last_read","consume":"on_read","share":"all",'
        '"lease":600,"max_attempts":3,"start":"all"}'
    )


def test_rules_print_in_a_fixed_order_with_durations_in_seconds():
    given = {"max_held": 2, "start": "new", "max_attempts": 1, "lease": "2h", "template": '"é"'}
    given |= {"every": "10m", "share": "one", "consume": "on-ack", "limit": 5, "filter": ".key"}
    assert make_rules("ci", given).to_json() == (
        '{"queue":"ci","filter":".key","select":"since_last_read","limit":5,"consume":"on_ack",'
        '"share":"one","every":600,"template":"\\"é\\"","lease":7200,"max_attempts":1,'
        '"start":"new","max_held":2}'
    )


def test_printed_rules_can_be_given_again():
    rules = make_rules("ci", {"consume": "on-ack", "every": "1d"})
    assert make_rules("ci", {k: v for k, v in vars(rules).items() if k != "queue"}) == rules


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"select": "latest"}, "--select latest needs --limit"),
        ({"select": "latest", "limit": 1, "share": "one"}, "cannot be used with --share one"),
        ({"max_held": 1, "share": "one"}, "needs --share one --consume on-ack"),
        ({"max_held": 1, "consume": "on-ack"}, "needs --share one --consume on-ack"),
        ({"limit": 0}, "--limit must be at least 1"),
        ({"limit": 2**63}, "--limit is too large"),
        ({"max_attempts": 0}, "--max-attempts must be at least 1"),
        ({"max_held": 0}, "--max-held must be at least 1"),
        ({"every": 0}, "--every must be a positive duration"),
        ({"lease": "soon"}, "--lease must be a positive duration"),
        ({"share": "some"}, '--share must be all or one, not "some"'),
        ({"start": 1}, '--start must be all or new, not "1"'),
        ({"filter": ".a\0"}, "--filter cannot contain NUL"),
        ({"template": "." * 65537}, "--template is limited to 64 KiB"),
    ],
)
def test_refused_rules(given, message):
    with pytest.raises(UsageError, match=message):
        make_rules("ci", given, as_flag)


@pytest.mark.parametrize(
    ("cursors", "merged"),
    [
        ([Cursor(4, 1, 2, 3, "bad")], Cursor(4, 1, 2, 3, "bad")),
        ([Cursor(9), Cursor(2), Cursor(5)], Cursor(2)),
        ([Cursor(5, errors=2, dropped=1), Cursor(5, 1, 1, 3)], Cursor(5, 1, 2, 3)),
        (
            [Cursor(1, last_error="early"), Cursor(9), Cursor(5, last_error="late")],
            Cursor(1, last_error="late"),
        ),
    ],
)
def test_merged_cursors_keep_the_lowest_position_and_the_highest_counts(cursors, merged):
    assert merge(cursors) == merged


def test_errors_name_a_rule_as_its_user_wrote_it():
    with pytest.raises(UsageError, match=r"^max_held counts leases, so it needs share one"):
        make_rules("q", {"max_held": 1})


def test_new_rules_are_printed_last_and_only_when_set():
    plain = make_rules("q", {"priority": 0, "brief": False}).to_json()
    assert plain.endswith('"start":"all"}')
    given = {"auto": True, "brief": True, "priority": -1}
    ending = ',"priority":-1,"brief":true,"auto":true,"expire":1209600}'
    assert make_rules("q", given).to_json() == plain[:-1] + ending


def test_the_rules_that_others_rely_on_can_be_spared(database, tmp_path):
    with ClockedInbox(database, tmp_path) as inbox:
        inbox.subscribe("s", "boss", "q", limit=1)
        with pytest.raises(UsageError, match="also held by boss"):
            inbox.subscribe("s", "ann", "q", spares_others=True)
        assert inbox.subscribe("s", "boss", "q", spares_others=True).rules.limit is None
        assert inbox.subscribe("s", "ann", "q", spares_others=True).newly_bound
