"""One subscription's turn in a pull. `support.turns.SKETCH` says what each mark stands for."""

import json

import pytest
from support.turns import make_budget, make_offer, plan, status

from tundish.delivery import selection
from tundish.delivery.cursors import Cursor
from tundish.delivery.offer import Budget

LEASED = {"share": "one", "consume": "on-ack"}
LATEST_2 = {"select": "latest", "limit": 2}
BIG = "x" * 2000


def summary(turn):
    return turn.batch.ids, turn.cursor().position, int(turn.batch.more), turn.batch.errors


def short(value):
    return f"{value[:4]}~{value[-4:]}:{len(value)}" if len(str(value)) > 100 else None


@pytest.mark.parametrize(
    ("sketch", "rules", "ids", "position", "more", "errors"),
    [
        ("", {}, [], 0, 0, 0),
        ("...", {}, [], 3, 0, 0),
        ("m.m.", {}, [1, 3], 4, 0, 0),
        ("eme", {}, [2], 3, 0, 2),
        ("ama", {"share": "one"}, [2], 3, 0, 0),
        # Looking ahead for `more` moves nothing and counts nothing.
        ("m.e.m", {"limit": 1}, [1], 1, 1, 0),
        ("em.em", {"limit": 1}, [2], 2, 1, 1),
        ("m.e.", {"limit": 1}, [1], 4, 0, 1),
        # Retries go first, within the limit.
        ("rrm", LEASED, [1, 2, 3], 3, 0, 0),
        ("rr.m", {**LEASED, "limit": 2}, [1, 2], 2, 1, 0),
        ("rr.m", {**LEASED, "limit": 1}, [1], 2, 1, 0),
        ("rr.e", {**LEASED, "limit": 1}, [1], 4, 1, 1),
        ("rmm", {**LEASED, "max_held": 2}, [1, 2], 2, 0, 0),
        ("mmm", {**LEASED, "max_held": 2, "limit": 1}, [1], 1, 1, 0),
        # `latest` looks from the newest end until it has enough.
        ("mmm.m.", LATEST_2, [3, 5], 6, 0, 0),
        ("ememe", LATEST_2, [2, 4], 5, 0, 2),
        ("e.m", LATEST_2, [3], 3, 0, 1),
        ("...", LATEST_2, [], 3, 0, 0),
        # The scan limit.
        ("." * 1000, {}, [], 1000, 0, 0),
        ("." * 1001, {}, [], 1000, 1, 0),
        ("." * 999 + "mm", {}, [1000], 1000, 1, 0),
        ("." * 1000 + "m", {}, [], 1000, 1, 0),
        ("a" * 1000 + "m", {"share": "one"}, [], 1000, 1, 0),
        ("r" + "." * 999 + "m", LEASED, [1, 1001], 1001, 0, 0),
        ("mm" + "." * 999, LATEST_2, [2], 1001, 0, 0),
        ("m" + "." * 1000, LATEST_2, [], 1001, 0, 0),
        # Out of time, nothing undecided is passed or let through.
        ("m.Tm", {}, [1], 2, 1, 0),
        (".eTm", {}, [], 2, 1, 1),
        ("Tm", {}, [], 0, 1, 0),
        ("m.tm", {}, [1], 2, 1, 0),
        ("rTm", LEASED, [1], 1, 1, 0),
        ("mTm", LATEST_2, [3], 3, 0, 0),
        ("mmT..", LATEST_2, [], 5, 0, 3),
        ("m" * 1500 + "T.", LATEST_2, [], 1502, 0, 999),
        ("mmT", LATEST_2, [], 0, 1, 0),
        ("tm", LATEST_2, [1, 2], 2, 0, 0),
        # What is too slow counts once, and later items flow.
        ("Sm", {}, [2], 2, 0, 1),
        ("sm", {}, [2], 2, 0, 1),
        ("pm", {}, [1, 2], 2, 0, 0),
        ("pm", {"limit": 1}, [1], 1, 1, 0),
        ("p.", LATEST_2, [1], 2, 0, 0),
        ("pmm", LATEST_2, [2, 3], 3, 0, 0),
        # Repeats go first, and take no lease.
        ("orm", LEASED, [1, 2, 3], 3, 0, 0),
        ("omm", {**LEASED, "max_held": 1}, [1, 2], 2, 0, 0),
        ("om", LATEST_2, [1], 1, 1, 0),
    ],
    ids=short,
)
def test_what_is_delivered_and_where_the_position_ends(sketch, rules, ids, position, more, errors):
    assert summary(plan(sketch, **rules)) == (ids, position, more, errors)


@pytest.mark.parametrize(
    ("sketch", "rules", "output"),
    [
        ("..", {}, b""),
        ("e", {}, status(errors=1)),
        ("." * 1001, {}, status(more=1)),
        ("mm", {}, status(2) + b"item 1\nitem 2\n"),
        ("mmm", LATEST_2, status(2) + b"item 2\nitem 3\n"),
        ("m", {"template": None}, status(1) + b'[q#1] "item 1"\n'),
        ("m", {"consume": "on-ack"}, status(1) + b"[q#1] item 1\n"),
        ("m", {"share": "one"}, status(1) + b"item 1\n"),
        ("m", {**LEASED, "lease": "2m"}, status(1, lease=120) + b"[q#1] item 1\n"),
        ("e", LEASED, status(errors=1)),
        ("f", {}, status(1) + b'[q#1] "item 1" (template error: broken)\n'),
    ],
    ids=short,
)
def test_output(sketch, rules, output):
    assert plan(sketch, **rules).output == output


def test_a_retry_does_not_run_the_filter_again():
    offer, expressions = make_offer("rrm", **LEASED)
    selection.plan(offer, expressions, make_budget(1024))
    assert expressions.filtered == [3]


def test_a_full_batch_looks_no_further_than_the_next_match():
    offer, expressions = make_offer("m.m" + "m" * 500, limit=1)
    selection.plan(offer, expressions, make_budget(1024))
    assert expressions.filtered == [1, 2, 3]


@pytest.mark.parametrize(("sketch", "output"), [(".", b""), ("e", status(errors=1))])
def test_unacked_is_not_reported_without_items(sketch, output):
    offer, expressions = make_offer(sketch, consume="on-ack")
    offer.unacked = 4
    assert selection.plan(offer, expressions, make_budget(1024)).output == output


def test_reporting_resets_the_counts_but_not_the_last_error():
    offer, expressions = make_offer("me", cursor=Cursor(0, 1, 2, 3, "old"))
    offer.unacked, offer.newly_parked = 4, 5
    turn = selection.plan(offer, expressions, make_budget(1024))
    assert turn.output == status(1, unacked=4, parked=6, errors=3, dropped=3) + b"item 1\n"
    assert turn.cursor() == Cursor(2, last_error="bad 2")


def test_a_subscriber_at_its_cap_is_offered_nothing_but_hears_the_counts():
    offer, expressions = make_offer("r", cursor=Cursor(1, dropped=2), max_held=3, **LEASED)
    offer.free_leases, offer.retries = 0, ()
    turn = selection.plan(offer, expressions, make_budget(1024))
    assert (turn.output, turn.cursor(), turn.passed_over) == (status(dropped=2), Cursor(1), False)


def test_the_first_item_of_the_output_is_cut_to_fit_and_counts_as_delivered():
    turn = plan("mm", room=400, texts={1: BIG})
    start, ending = status(1, more=1), " … tundish show 1\n".encode()
    assert turn.output == start + b"x" * (400 - len(start) - len(ending)) + ending
    assert summary(turn) == ([1], 1, 1, 0)


def test_a_small_item_does_not_overtake_a_large_one():
    assert summary(plan("mmm", texts={2: BIG})) == ([1], 1, 1, 0)


def test_latest_keeps_the_newest_that_fit_and_skips_the_rest():
    turn = plan("mmmm", texts={2: BIG}, select="latest", limit=4)
    assert (turn.output, turn.cursor().position) == (status(2) + b"item 3\nitem 4\n", 4)


@pytest.mark.parametrize("rules", [{}, LATEST_2])
@pytest.mark.parametrize(
    ("spare", "output", "dropped"), [(64, status(more=1, dropped=2), 0), (63, b"", 2)]
)
def test_a_later_subscription_without_room_keeps_its_place(rules, spare, output, dropped):
    options = {"texts": {2: BIG}, "cursor": Cursor(0, dropped=2), **rules}
    turn = plan("eme", room=len(status()) + spare, is_first=False, **options)
    assert (turn.output, turn.passed_over) == (output, True)
    assert turn.cursor() == Cursor(0, dropped=dropped)


@pytest.mark.parametrize(
    ("spare", "output", "errors"), [(0, status(errors=1), 0), (-1, b"", 1)], ids=["fits", "waits"]
)
def test_a_line_of_counts_prints_if_it_fits_and_otherwise_waits(spare, output, errors):
    turn = plan("e", room=len(status()) + spare, is_first=False)
    assert (turn.output, turn.passed_over) == (output, not output)
    assert turn.cursor() == Cursor(1, errors=errors, last_error="bad 1")


@pytest.mark.parametrize(("sketch", "goes_first"), [("T", True), ("t", True), (".T", False)])
def test_a_subscription_that_had_no_time_at_all_goes_first_next_time(sketch, goes_first):
    assert plan(sketch).passed_over is goes_first


@pytest.mark.parametrize(("count", "spare", "delivered"), [(9, 0, 9), (10, 0, 9), (10, 1, 10)])
def test_a_tenth_item_also_pays_for_the_second_digit_of_delivered(count, spare, delivered):
    texts = dict.fromkeys(range(1, 21), "x" * 49)
    turn = plan("m" * 20, room=len(status()) + count * 50 + spare, texts=texts)
    assert turn.batch.delivered == delivered


@pytest.mark.parametrize(("spare", "expected"), [(0, ([1], 1, 1, 0)), (1, ([1, 2], 12, 0, 10))])
def test_errors_behind_the_last_item_pay_for_their_second_digit(spare, expected):
    texts = {1: "x" * 199, 2: "x" * 199}
    assert summary(plan("mm" + "e" * 10, len(status()) + 400 + spare, texts=texts)) == expected


def test_json_has_whole_items_and_no_template():
    assert plan("fe", room=None, texts={1: BIG}).output.decode() == (
        '{"subscription":"s","subscriber":"w1","delivered":1,"more":false,"unacked":0,"parked":0,'
        '"errors":1,"dropped":0,"lease":0,"items":'
        f'[{{"id":1,"queue":"q","key":null,"payload":"{BIG}","created_at":0}}]}}\n'
    )


def test_a_json_batch_stops_once_it_passes_16_mib():
    turn = plan("mmmm", room=None, texts=dict.fromkeys([1, 2, 3], "x" * (6 << 20)))
    line = json.loads(turn.output)
    assert ([item["id"] for item in line["items"]], line["more"]) == ([1, 2, 3], True)


@pytest.mark.parametrize(("known", "output"), [("other", status(errors=1)), ("no jq", b"")])
def test_an_evaluator_that_cannot_start_is_reported_once_and_moves_nothing(known, output):
    offer, _ = make_offer("mm", cursor=Cursor(1, last_error=known))
    turn = selection.plan_fault(offer, "no jq", make_budget(1024))
    assert (turn.output, turn.cursor()) == (output, Cursor(1, last_error="no jq"))


@pytest.mark.parametrize(
    ("sketch", "rules", "verdicts"),
    [
        ("m.ea", {"share": "one"}, {1: "delivered", 3: "error", 4: "skipped"}),
        ("Ssm", {}, {1: "postponed", 2: "postponed", 3: "delivered"}),
        ("mem", {"limit": 1}, {1: "delivered"}),
        ("mmT.", LATEST_2, {1: "postponed", 2: "postponed", 3: "postponed"}),
    ],
)
def test_each_item_that_is_passed_has_an_outcome_unless_it_did_not_match(sketch, rules, verdicts):
    assert {o.item_id: o.verdict for o in plan(sketch, **rules).outcomes} == verdicts


@pytest.mark.parametrize(
    ("sketch", "expected"),
    [
        ("." * 2500 + "mm", ([2501], 2501, 1, 0)),
        ("m" + "." * 2500, ([1], 1000, 1, 0)),
        ("." * 2500, ([], 2500, 0, 0)),
        ("e" * 2500, ([], 1000, 1, 1000)),
    ],
    ids=short,
)
def test_a_thorough_turn_goes_past_the_limit_until_it_has_something(sketch, expected):
    assert summary(plan(sketch, thorough=True)) == expected


def test_a_json_budget_holds_whole_items_and_at_least_one():
    def ids(texts):
        return selection.plan(*make_offer("mmm", texts), Budget(2400, is_json=True)).batch.ids

    assert (ids({1: BIG * 2}), ids({1: BIG, 3: BIG})) == ([1], [1, 2])
