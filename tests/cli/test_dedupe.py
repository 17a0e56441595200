"""`publish --dedupe`."""

from support.printed import listed


def poll(user, payload, *flags, queue="ci", within="100s"):
    return int(user("publish", queue, payload, "--dedupe", within, *flags))


def test_a_key_is_published_once_for_each_queue(anyone):
    assert poll(anyone, '"failed"', "--key", "run-1") == 1
    assert poll(anyone, '"failed again"', "--key", "run-1") == 1
    assert poll(anyone, '"failed"', "--key", "run-2") == 2
    assert poll(anyone, '"failed"', "--key", "run-1", queue="other") == 3
    assert listed(anyone, "ci", "payload") == ["failed", "failed"]


def test_without_a_key_the_compact_payload_is_compared(anyone):
    assert poll(anyone, '{"a": 1}') == 1
    assert poll(anyone, '{ "a":1 }') == 1
    assert poll(anyone, '{"a": 2}') == 2
    assert poll(anyone, '{"a": 1}', "--key", '{"a":1}') == 3
    assert poll(anyone, '{"a": 1}', "--key=") == 1


def test_only_what_was_given_to_dedupe_counts(anyone):
    assert anyone("publish", "ci", "1") == "1\n"
    assert poll(anyone, "1") == 2
    assert anyone("publish", "ci", "1") == "3\n"
    assert poll(anyone, "1") == 2


def test_each_sighting_starts_the_duration_again(anyone):
    for now, item_id in [(1000, 1), (1099, 1), (1198, 1), (1298, 2), (1299, 2)]:
        anyone.set_time(now)
        assert poll(anyone, "1") == item_id


def test_a_sighting_dated_years_ahead_holds_nothing_back(anyone):
    for now, item_id in [(2_000_000_000, 1), (1000, 2), (900, 2)]:
        anyone.set_time(now)
        assert poll(anyone, "1") == item_id


def test_the_duration_is_that_of_the_publish_that_asks(anyone):
    anyone.set_time(1000)
    assert poll(anyone, "1", within="1d") == 1
    anyone.set_time(1060)
    assert poll(anyone, "1", within="1m") == 2


def test_repeats_within_one_stream_print_the_earlier_id(anyone):
    stream = '{"id":7} {"id":8} {"id":7,"more":1} {} {}'
    flags = ["--each", "--key-from", ".id", "--dedupe", "30d"]
    assert anyone("publish", "ci", *flags, stdin=stream).split() == ["1", "2", "1", "3", "3"]
    assert anyone("publish", "ci", *flags, stdin=stream).split() == ["1", "2", "1", "3", "3"]
    assert anyone("publish", "ci", "0") == "4\n"


def test_a_sighting_outlasts_its_item(anyone):
    anyone.configure("queues: {ci: {max_items: 1}}")
    assert [poll(anyone, "1"), poll(anyone, "2"), poll(anyone, "1")] == [1, 2, 1]
    anyone("purge", "ci")
    assert poll(anyone, "2") == 2
    assert anyone("list") == ""


def test_an_empty_key_is_no_key(anyone):
    assert [poll(anyone, text, "--key=") for text in ("1", "2", "1")] == [1, 2, 1]
