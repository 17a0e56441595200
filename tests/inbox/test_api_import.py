"""The API in a program of its own, which has only the .pyz on its path."""

import textwrap

from support.printed import batch, listed


def run_program(user, source):
    """What a program printed. Every warning is an error, and stderr must stay empty."""
    prelude = f"import sys; sys.path.insert(0, {str(user.program)!r}); import tundish\n"
    (user.work / "program.py").write_text(prelude + textwrap.dedent(source), encoding="utf-8")
    return user("-X", "dev", "-W", "error", "program.py", program="python3")


def test_a_program_and_the_command_share_an_inbox(anyone):
    anyone("subscribe", "inbox", "--as", "w1", "--queue", "q")
    source = """
        assert tundish.publish("q", {"é": 1}, "k") == 1
        print("tundish", tundish.__version__)
    """
    assert run_program(anyone, source) == anyone("--version")
    assert anyone("pull", "inbox", "--as", "w1") == batch("inbox", "w1", '[q#1] k {"é":1}')


def test_the_evaluator_leaves_the_program_as_it_found_it(user):
    source = """
        import atexit, os, pathlib, signal

        def state():
            handlers = [signal.getsignal(number) for number in range(1, 32)]
            return handlers, dict(os.environ), os.listdir("/proc/self/fd"), sys.path[:]

        atexit.register(print, "exits once")
        print("buffered once")
        before = state()
        with tundish.Inbox() as inbox:
            inbox.subscribe("inbox", "w1", "q", filter=".payload | debug | 1 / .")
            inbox.publish("q", 0)
            assert inbox.pull(None, "w1").batches[0].errors == 1
        assert state() == before
        assert pathlib.Path("/proc/thread-self/children").read_text() == ""
    """
    assert run_program(user, source) == "buffered once\nexits once\n"


def test_a_program_that_reaps_its_own_children_can_filter(user):
    source = """
        import signal

        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        with tundish.Inbox() as inbox:
            inbox.subscribe("inbox", "w1", "q", template=".payload + 1")
            inbox.publish("q", 1)
            print(inbox.pull(None, "w1").text, end="")
    """
    assert run_program(user, source) == batch("inbox", "w1", "2")


def test_threads_share_an_inbox_and_its_evaluator_is_never_forked(anyone):
    source = """
        import os
        from concurrent.futures import ThreadPoolExecutor

        def work(number):
            inbox.publish("q", number)
            return inbox.pull("work", f"w{number % 4}", json=True).items

        with tundish.Inbox() as inbox:
            inbox.subscribe("work", "w0", "q", share="one", filter=".payload % 2 == 0")
            for number in range(4):
                inbox.subscribe("work", f"w{number}")
            os.register_at_fork(before=lambda: print("forked"))
            with ThreadPoolExecutor(4) as threads:
                items = sum(threads.map(work, range(8)), [])
                while rest := inbox.pull("work", "w0", json=True):
                    items += rest.items
        print(sorted(item.payload for item in items))
    """
    assert run_program(anyone, source) == "[0, 2, 4, 6]\n"


def test_a_waiting_thread_does_not_hold_up_the_one_that_publishes(anyone):
    source = """
        import time
        from concurrent.futures import ThreadPoolExecutor

        with tundish.Inbox(stopwatch=lambda: 0) as inbox, ThreadPoolExecutor(1) as thread:
            inbox.subscribe("inbox", "w1", "q", filter=".payload")
            inbox.publish("q", False)
            waiter = thread.submit(inbox.pull, "inbox", "w1", wait="1h")
            while inbox.status()[0].unread:
                time.sleep(0.01)
            inbox.publish("q", True)
            print(waiter.result().text, end="")
    """
    assert run_program(anyone, source) == batch("inbox", "w1", "[q#2] true")


def test_an_inbox_works_on_both_sides_of_a_fork(anyone):
    source = """
        import os

        with tundish.Inbox() as inbox:
            inbox.publish("q", "before")
            child = os.fork()
            for _ in range(10):
                inbox.publish("q", "parent" if child else "child")
            if child:
                assert os.waitpid(child, 0)[1] == 0
                inbox.publish("q", "after")
    """
    run_program(anyone, source)
    first, *between, last = listed(anyone, "q", "payload")
    assert (first, sorted(between), last) == ("before", ["child"] * 10 + ["parent"] * 10, "after")


def test_a_child_goes_on_after_its_parent_has_closed_the_inbox(anyone):
    source = """
        import os

        to_child, to_parent = os.pipe(), os.pipe()
        inbox = tundish.Inbox()
        inbox.publish("q", "parent")
        if os.fork():
            os.read(to_parent[0], 1)
            inbox.close()
            os.write(to_child[1], b".")
            os.wait()
        else:
            inbox.publish("q", "child")
            os.write(to_parent[1], b".")
            os.read(to_child[0], 1)
            inbox.publish("q", "child, later")
            os._exit(0)
    """
    run_program(anyone, source)
    assert listed(anyone, "q", "payload") == ["parent", "child", "child, later"]


def test_the_package_is_marked_as_typed_and_exports_what_it_lists(user):
    source = """
        from importlib import resources
        from tundish import *

        print(resources.files(tundish).joinpath("py.typed").is_file(), Inbox.__name__)
    """
    assert run_program(user, source) == "True Inbox\n"
