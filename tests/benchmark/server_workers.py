"""Workers that keep their connections to PostgreSQL, beside pgmq's SQL on the same server."""

import contextlib
import importlib
import multiprocessing
import statistics
import subprocess
import sys
import time

from support.postgres import Server
from support.proxy import Proxy

from benchmark.timing import print_table

PGMQ = "pgmq==1.1.4"  # Its makers' Python client, which holds the SQL and brings psycopg.
PAYLOAD = {"job": "test"}
SECONDS = 0.75
WARM_UP = 10  # items, after which both sides have prepared their statements


@contextlib.contextmanager
def publisher(db, _):
    with db.inbox() as inbox:
        yield lambda: inbox.publish("jobs", PAYLOAD)


@contextlib.contextmanager
def worker(db, number, held=1):
    name = f"jobs{number}"
    with db.inbox() as inbox:
        for queue in [name, *(f"{name}-{n}" for n in range(1, held))]:
            inbox.subscribe(queue, name, queue, share="one", consume="on-ack")

        def work():
            inbox.publish(name, PAYLOAD)
            [item_id] = inbox.pull(name, name, json=True).batches[0].ids
            inbox.ack(item_id, name)

        yield work


def worker_with_16_subscriptions(db, number):
    return worker(db, number, held=16)


@contextlib.contextmanager
def pgmq_worker(db, number):
    psycopg, queue = importlib.import_module("psycopg"), f"jobs{number}"
    with psycopg.connect(db.url, autocommit=True) as connection:
        run = connection.cursor().execute
        run("SELECT pgmq.create(%s)", [queue])

        def work():
            run("SELECT pgmq.send(%s, %s)", [queue, psycopg.types.json.Jsonb(PAYLOAD)]).fetchall()
            [(item_id, *_)] = run("SELECT * FROM pgmq.read(%s, 600, 1)", [queue]).fetchall()
            run("SELECT pgmq.delete(%s, %s::bigint)", [queue, item_id]).fetchall()

        yield work


def measure(bench):
    rounds = max(bench.rounds // 20, 1)
    with Server() as server:
        db = server.new_database()
        db.sql(_install_pgmq(bench.root / "pgmq"))
        _print_costs(db, rounds)
        _print_rates(db, rounds)


def _install_pgmq(folder):
    pip = [sys.executable, "-m", "pip", "-qq"]
    subprocess.run([*pip, "install", "--target", folder, PGMQ], check=True)
    sys.path.append(str(folder))
    return (folder / "pgmq/sql/pgmq.sql").read_text()


def _print_costs(db, rounds):
    clients = {
        "pgmq's `send`, `read` and `delete`": pgmq_worker,
        "tundish": worker,
        "tundish, holding 16 subscriptions": worker_with_16_subscriptions,
    }
    samples = {name: [] for name in clients}
    with contextlib.ExitStack() as stack:
        works = [stack.enter_context(client(db, n)) for n, client in enumerate(clients.values())]
        # In short turns, so that drift falls on them alike.
        for _ in range(rounds * 10):
            for name, work in zip(clients, works):
                samples[name].append(_cpu_of(db.server, work))
    peer, rows = next(iter(samples.values())), []
    for name, own in samples.items():
        sides = [f"{statistics.median(side) * 1000:.2f} ms" for side in zip(*own)]
        ratio = statistics.median(sum(ours) / sum(theirs) for ours, theirs in zip(own, peer))
        rows.append([name, _trips(db, clients[name]), *sides, f"{ratio:.2f}"])
    header = ["One item", "Round trips", "Client's CPU", "Server's CPU", "Both, against pgmq"]
    print_table(header, rows)


def _cpu_of(server, work, items=30):
    on_server, on_client = server.cpu_seconds(), time.process_time()
    for _ in range(items):
        work()
    return (time.process_time() - on_client) / items, (server.cpu_seconds() - on_server) / items


def _trips(db, client):
    with Proxy(db) as proxy, client(proxy, 99) as work:
        for _ in range(WARM_UP):
            work()
        return len(proxy.trips_of(work))


def _print_rates(db, rounds):
    clients = {
        "Publish, to one queue": publisher,
        "Publish, pull and ack, a queue each": worker,
        "The same on pgmq": pgmq_worker,
    }
    rates = {count: {name: [] for name in clients} for count in (1, 4, 16)}
    for _ in range(rounds):
        for name, client in clients.items():
            for count, row in rates.items():
                row[name].append(_rate(db, client, count))
    rows = [[n, *(round(statistics.median(r)) for r in row.values())] for n, row in rates.items()]
    print_table(["Clients", *clients], rows)


def _rate(db, client, count):
    context = multiprocessing.get_context("fork")
    start, rates = context.Barrier(count), context.Queue()

    def run(number):
        with client(db, number) as work:
            for _ in range(WARM_UP):
                work()
            start.wait()
            began, done = time.perf_counter(), 0
            while (seconds := time.perf_counter() - began) < SECONDS:
                work()
                done += 1
            rates.put(done / seconds)
            start.wait()  # One that left early would slow the others.

    processes = [context.Process(target=run, args=[number]) for number in range(count)]
    for process in processes:
        process.start()
    total = sum(rates.get(timeout=60) for _ in processes)
    for process in processes:
        process.join()
    return total
