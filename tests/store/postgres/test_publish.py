"""What a publish asks of a server, and what a stream does when the server goes away."""

import pytest
from support.hazards import has_output, send
from support.postgres import url_at
from support.proxy import Proxy
from support.user import Result, finish


@pytest.mark.parametrize(
    ("options", "trips"), [({}, 2), ({"expect_every": 60}, 2), ({"dedupe": 60}, 3)]
)
def test_round_trips(proxy, options, trips):
    with proxy.inbox() as inbox:
        inbox.publish("q", 0)
        assert len(proxy.trips_of(lambda: inbox.publish_many("q", [1, 2], str, **options))) == trips


@pytest.mark.parametrize("fault", [Proxy.hang_up_at, Proxy.hang_up_after])
@pytest.mark.parametrize("options", [{}, {"if_changed": True}])
def test_a_stream_whose_commit_is_cut_off_publishes_each_item_once(inbox, proxy, fault, options):
    inbox.publish("q", 0)
    fault(proxy, b"COMMIT")
    ids = []
    with proxy.inbox() as unlucky:
        options = {**options, "key": "k", "stalled": lambda _: fault(proxy, None)}
        unlucky.publish_input("q", iter([b"1 2 1\n", b"3\n"]), ids.extend, each=True, **options)
    assert proxy.has_failed.is_set()
    assert [inbox.show(item_id).payload for item_id in ids] == [1, 2, 1, 3]
    assert inbox.queues() == {"q": 5}


@pytest.mark.parametrize("earlier", [0, 1])
def test_a_stream_says_once_that_it_waits_and_then_goes_on(user, inbox, proxy, earlier):
    inbox.queues()
    stream = user.start("publish", "q", "--each", "--db", proxy.url)
    for _ in range(earlier):
        assert send(stream, "0") == "1"
    proxy.hang_up_at(b"\0")
    stream.stdin.write(b'"during"\n')
    stream.stdin.flush()
    assert stream.stderr.readline().endswith(b"the stream waits, and will go on by itself\n")
    proxy.hang_up_at(None)
    assert has_output(stream)
    assert finish(stream) == Result(0, f"{earlier + 1}\n", "")
    assert inbox.queues() == {"q": earlier + 1}


def test_input_that_has_ended_does_not_wait_for_a_server_that_was_never_there(user, refusing_port):
    command = f"tundish publish q --each --db {url_at(refusing_port)}"
    for script in (f"echo 1 | {command}", f"echo 1 >file; {command} <file", f"{command} 1"):
        done = user.shell(script)
        assert (done.code, done.out) == (1, "")
