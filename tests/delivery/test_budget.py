"""What holds for the byte budget whatever the queue holds."""

from hypothesis import given
from hypothesis import strategies as st
from support.properties import examples
from support.turns import make_budget, make_offer, plan, status

from tundish.config.values import MAX_INTEGER, MAX_SECONDS
from tundish.delivery import selection
from tundish.delivery.cursors import Cursor


def runs(marks, lengths=(1, 1, 1, 2, 5, 9, 12)):
    run = st.builds(str.__mul__, st.sampled_from(marks), st.sampled_from(lengths))
    return st.lists(run, min_size=1, max_size=8).map("".join)


@st.composite
def queues(draw, sketches=runs("mm.e")):  # noqa: B008
    """A sketch, and texts of one to four bytes a character."""
    sketch = draw(sketches)
    length = st.one_of(st.integers(1, 8), st.integers(1, 40), st.integers(1, 400))
    text = st.builds(str.__mul__, st.sampled_from("aé€😀"), length)
    texts = draw(st.lists(text, min_size=1, max_size=5))
    return sketch, {n: texts[n % len(texts)] for n in range(1, len(sketch) + 1)}


def marked(sketch, marks):
    return [n for n, mark in enumerate(sketch, 1) if mark in marks]


budgets = st.integers(400, 900)
counts = st.sampled_from([0, 0, 8, 9, 99, MAX_INTEGER - 2000])
limits = st.sampled_from([None, None, 1, 3, 10])
selections = st.sampled_from(["since-last-read", "latest"])


@examples(300)
@given(
    queues(runs("mmf.eTt")), budgets, st.integers(0, 900), selections, counts, st.integers(1, 64)
)
def test_output_is_whole_lines_of_utf8_within_the_budget(queue, budget, used, select, count, width):
    (sketch, texts), room = queue, max(budget - used, 0)
    options = {"cursor": Cursor(0, count, count, count), "name": "s" * width, "texts": texts}
    turn = plan(sketch, room, is_first=not used, select=select, limit=20, **options)
    assert len(turn.output) <= room
    *lines, rest = turn.output.decode().split("\n")
    assert (len(lines), rest) == (turn.batch.delivered + bool(turn.output), "")


def test_the_longest_status_line_still_leaves_room_to_name_the_first_item():
    cursor = Cursor(0, MAX_INTEGER, MAX_INTEGER, MAX_INTEGER)
    rules = {"share": "one", "consume": "on-ack", "lease": MAX_SECONDS}
    offer, expressions = make_offer("m", {1: "x" * 400}, cursor, "s" * 64, **rules)
    offer.subscriber = "w" * 64
    output = selection.plan(offer, expressions, make_budget(400)).output
    assert len(output) == 400
    assert output.decode().endswith("xxx … tundish show 1\n")


@examples(300)
@given(queues(), budgets, st.integers(0, 9))
def test_one_more_item_would_not_have_fitted(queue, room, owed):
    sketch, texts = queue
    matches = marked(sketch, "m")

    def whole_output(size):
        position = matches[size - 1] if size < len(matches) else len(sketch)
        errors = owed + sketch[:position].count("e")
        lines = "".join(texts[n] + "\n" for n in matches[:size])
        return status(size, int(size < len(matches)), errors=errors) + lines.encode()

    output = plan(sketch, room, texts=texts, cursor=Cursor(0, errors=owed)).output
    fitting = [n for n in range(1, len(matches) + 1) if len(whole_output(n)) <= room]
    if fitting:
        assert output == whole_output(max(fitting))
    elif matches:
        start, ending, rest = output.partition(f" … tundish show {matches[0]}\n".encode())
        assert whole_output(1).startswith(start) and ending and not rest
        assert room - 3 <= len(output) <= room


@examples(200)
@given(queues(), budgets, st.integers(1, 15))
def test_latest_prints_the_newest_that_fit_oldest_first(queue, room, limit):
    sketch, texts = queue
    wanted = marked(sketch, "m")[-limit:]
    turn = plan(sketch, room, texts=texts, select="latest", limit=limit)
    errors = sketch[wanted[0] if len(wanted) == limit else 0 :].count("e")

    def size(ids):
        return len(status(len(ids), errors=errors)) + sum(len(texts[n].encode()) + 1 for n in ids)

    while len(wanted) > 1 and size(wanted) > room:
        del wanted[0]
    assert (turn.batch.ids, turn.batch.errors, turn.batch.more) == (wanted, errors, False)
    assert turn.cursor().position == len(sketch)


def drain(sketch, texts, room, limit):
    """Pull until `more=0`. An item that ran out of time gets enough on its next try."""
    cursor, batches = Cursor(0), []
    while not batches or batches[-1].more:
        assert len(batches) <= 2 * len(sketch), "the position is stuck"
        offer, expressions = make_offer(sketch, texts, cursor, limit=limit)
        turn = selection.plan(offer, expressions, make_budget(room))
        assert len(expressions.filtered) <= 1000
        cursor = turn.cursor()
        batches.append(turn.batch)
        if sketch[cursor.position : cursor.position + 1] in ("T", "t"):
            sketch = f"{sketch[: cursor.position]}m{sketch[cursor.position + 1 :]}"
    return batches, cursor


def assert_each_item_is_dealt_with_once(sketch, texts, room, limit):
    batches, cursor = drain(sketch, texts, room, limit)
    assert [n for batch in batches for n in batch.ids] == marked(sketch, "mfTt")
    assert sum(batch.errors for batch in batches) == sketch.count("e")
    assert max(batch.delivered for batch in batches) <= (limit or 1000)
    assert cursor.position == len(sketch)


@examples(200)
@given(queues(runs("mmf..eeTt")), budgets, limits)
def test_pulls_deliver_every_match_and_count_every_error_once(queue, room, limit):
    assert_each_item_is_dealt_with_once(*queue, room, limit)


@given(st.lists(st.tuples(st.integers(997, 1001), st.text("me", max_size=3)), max_size=2), limits)
def test_nothing_is_lost_at_the_scan_limit(stretches, limit):
    sketch = "".join("." * gap + marks for gap, marks in stretches)
    assert_each_item_is_dealt_with_once(sketch, None, 400, limit)
