"""`worker.py <cycles> <rounds> < payloads`: for each round, the CPU seconds of a task on each.

A cycle publishes the payloads, takes them so that a crash would not lose them, decodes them, and
says that they are done. Both brokers sync each of the three commits to the disk.
"""

import json
import sys
import time

import simplebroker

import tundish


def tundish_cycle(payloads):
    inbox = tundish.Inbox("tundish.db")
    inbox.subscribe("tasks", "worker", "tasks", share="one", consume="on-ack", limit=len(payloads))

    def cycle():
        inbox.publish_many("tasks", payloads)
        items = inbox.pull("tasks", "worker", json=True).items
        assert [item.payload for item in items] == payloads
        assert not inbox.ack_many([item.id for item in items], "worker")

    return cycle


def simplebroker_cycle(payloads):
    tasks, taken = (simplebroker.Queue(name, persistent=True) for name in ("tasks", "taken"))

    def cycle():
        if len(payloads) == 1:
            tasks.write(json.dumps(payloads[0]))
        else:
            first = time.time_ns()  # Its own maker of ids would commit once for each.
            tasks.insert_messages((json.dumps(each), first + n) for n, each in enumerate(payloads))
        messages = tasks.move_many(taken, len(payloads), with_timestamps=True)
        assert [json.loads(text) for text, _ in messages] == payloads
        assert taken.delete_many([message_id for _, message_id in messages]) == len(payloads)

    return cycle


def main():
    cycles, rounds = map(int, sys.argv[1:])
    payloads = json.load(sys.stdin)

    def seconds_a_task(cycle):
        cycle()  # The other broker has had the processor's caches.
        started = time.process_time()
        for _ in range(cycles):
            cycle()
        return (time.process_time() - started) / cycles / len(payloads)

    both = tundish_cycle(payloads), simplebroker_cycle(payloads)
    print(json.dumps([list(map(seconds_a_task, both)) for _ in range(rounds)]))


main()
