"""What the commands print, spelt out apart from the code that prints it."""

import re

# The rule flags of a pool of workers.
LEASED = ("--share", "one", "--consume", "on-ack")


def batch(subscription, subscriber, *lines, **counts):
    """A status line and the lines after it. Unless told, it takes each line for one item."""
    names = ("delivered", "more", "unacked", "parked", "errors", "dropped", "lease")
    numbers = {**dict.fromkeys(names, 0), "delivered": len(lines), **counts}
    fields = " ".join(f"{name}={number}" for name, number in numbers.items())
    status = f"tundish: subscription={subscription} subscriber={subscriber} {fields}"
    return "".join(f"{line}\n" for line in (status, *lines))


def ids(output):
    """The ids of the tagged items in a pull's output."""
    return [int(number) for number in re.findall(r"^\[[^#\n]*#(\d+)\] ", output, re.MULTILINE)]


def reporters(output):
    """The subscriptions in a pull's output, in order."""
    return re.findall(r"^tundish: subscription=(\S+)", output, re.MULTILINE)


def lease_line(subscription, item_id, state, owner, attempts, until):
    return (
        f"{subscription}\t{item_id}\tstate={state}\towner={owner}\t"
        f"attempts={attempts}\tuntil={until}\n"
    )


def listed(user, queue, field, *flags):
    """One field of every item that `list` prints."""
    return [item[field] for item in user.json_lines("list", queue, "--limit=-1", *flags)]


def standing(user, subscription, subscriber, *fields):
    """Some fields of one line of `status`."""
    row = user.status(subscription, subscriber)
    return tuple(row[field] for field in fields)
