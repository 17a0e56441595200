"""PostgreSQL on loopback, with fsync on and SCRAM."""

import multiprocessing
import time

from support.postgres import NO_SETTINGS, Server

from benchmark import inboxes
from benchmark.startup import commands, floor
from benchmark.timing import interleave, print_table
from tundish import Inbox

SECONDS = 3


def measure(bench):
    bench.print_for_each_python("Command", lambda user: against_the_floor(user, bench.rounds))
    print_throughput()


def against_the_floor(user, rounds):
    with Server() as server:
        user.connect(server.new_database())
        inboxes.fill(user, 10_000)
        base, jobs = floor(user), commands(user)
        interleave([base, *jobs.values()], rounds)
    return {name: job.against(base) for name, job in jobs.items()}


def print_throughput():
    with Server() as server:
        rows = [
            [clients, *(_throughput(server, clients, *load) for load in _LOADS.values())]
            for clients in (1, 2, 4, 8, 16)
        ]
    print_table(["Clients", *_LOADS], rows)


def _publish(inbox, queue):
    inbox.publish(queue, {"job": "test"})


def _publish_pull_and_ack(inbox, queue):
    item_id = inbox.publish(queue, {"job": "test"})
    inbox.pull(queue, "worker")
    inbox.ack(item_id, "worker")


_LOADS = {
    "Publish, one queue": (_publish, True),
    "Publish, a queue each": (_publish, False),
    "Publish, pull and ack, a queue each": (_publish_pull_and_ack, False),
}


def _throughput(server, clients, work, one_queue):
    url = server.new_database().url
    start = time.time() + 1
    plans = [(url, work, "q" if one_queue else f"q{n}", start) for n in range(clients)]
    with multiprocessing.get_context("fork").Pool(clients) as pool:
        return round(sum(pool.starmap(_client, plans, chunksize=1)) / SECONDS)


def _client(url, work, queue, start):
    with Inbox(url, NO_SETTINGS) as inbox:
        inbox.subscribe(queue, "worker", queue, share="one", consume="on-ack")
        time.sleep(max(start - time.time(), 0))
        done = 0
        while time.time() < start + SECONDS:
            work(inbox, queue)
            done += 1
        return done
