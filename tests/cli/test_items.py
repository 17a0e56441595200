"""`show`, `list` and `status`."""

from support.printed import listed

SHOWN = """\
{
  "id": 1,
  "queue": "q",
  "key": "é",
  "payload": {
    "n": [
      1.0,
      1e3
    ],
    "empty": {}
  },
  "created_at": 1000
}
"""


def test_a_new_inbox_has_nothing_to_list(anyone):
    for line in ("list", "list q", "status", "status --json", "leases"):
        assert anyone(*line.split()) == ""
    assert anyone.fails(2, "show", 1) == "no item 1"


def test_show_indents_by_two_and_keeps_the_spelling_of_numbers(anyone):
    anyone.set_time(1000)
    anyone("publish", "q", '{"n":[1.0,1e3],"empty":{}}', "--key", "é")
    assert anyone("show", 1) == SHOWN


def test_acks_come_last_and_by_subscription(anyone):
    anyone.set_time(1000)
    anyone.publish("q", 1)
    for name, subscriber in [("a", "w1"), ("B", "w2")]:
        anyone("subscribe", name, "--as", subscriber, "--queue", "q")
        anyone("ack", 1, "--as", subscriber)
    item = (
        '{"id":1,"queue":"q","key":null,"payload":1,"created_at":1000,"acks":['
        '{"subscription":"B","owner":"w2","at":1000},{"subscription":"a","owner":"w1","at":1000}]}'
    )
    assert anyone("list", "q") == item + "\n"
    assert "".join(anyone("show", 1).split()) == item


def test_list_takes_the_newest_items_and_prints_them_oldest_first(anyone):
    everything = anyone.publish("q", *range(60))
    for flags, expected in [
        ([], everything[-50:]),
        (["--limit", 2], [59, 60]),
        (["--limit", 0], []),
        (["--limit=-1"], everything),
    ]:
        assert [item["id"] for item in anyone.json_lines("list", "q", *flags)] == expected
    assert anyone("list", "--limit", 0, "--unacked") == "q\t60\n"


def test_unacked_means_in_any_subscription_unless_one_is_named(anyone):
    anyone.publish("q", 1, 2, 3)
    for name, item_id in [("a", 2), ("b", 3)]:
        anyone("subscribe", name, "--as", "w1", "--queue", "q")
        anyone("ack", item_id, "--as", "w1", "--subscription", name)
    assert listed(anyone, "q", "id", "--unacked") == [1]
    assert listed(anyone, "q", "id", "--unacked", "--subscription", "a") == [1, 3]
    assert anyone.json_lines("list", "q", "--unacked", "--limit", 1)[0]["id"] == 1
    assert anyone.status("a", "w1")["cursor"] == 0


def test_status_has_a_line_for_each_binding_in_order(anyone):
    anyone.set_time(1000)
    anyone("subscribe", "inbox", "--as=w2", "--queue=q", "--every=2", "--filter=.payload")
    anyone("subscribe", "inbox", "--as=w1")
    anyone("subscribe", "Zone", "--as=w3", "--queue=r")
    anyone.publish("q", True, False)
    anyone("pull", "inbox", "--as", "w2")
    rest = "\tdropped=0\terrors=0\tparked=0\tlast_error=\n"
    assert anyone("status") == (
        f"Zone\tw3\tqueue=r\tcursor=0\tunread=0\tnext_at=0{rest}"
        f"inbox\tw1\tqueue=q\tcursor=0\tunread=2\tnext_at=0{rest}"
        f"inbox\tw2\tqueue=q\tcursor=2\tunread=0\tnext_at=1002{rest}"
    )
    assert anyone("status", "--json").splitlines()[2] == (
        '{"subscription":"inbox","subscriber":"w2","queue":"q","cursor":2,"unread":0,'
        '"next_at":1002,"dropped":0,"errors":0,"parked":0,"last_error":null}'
    )
