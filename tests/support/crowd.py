"""One agent's everyday calls in an inbox that it shares with many branches, on either engine."""

from support.clocked import DAY, HOUR, POOL, ClockedInbox, branch
from tundish.deadline import Deadline
from tundish.inbox.feeds import Feed, Problem, Update
from tundish.inbox.polls import Polls
from tundish.inbox.sessions import Session
from tundish.store.pending import Visit

ME, PEER = branch("me"), branch("peer")
_NAMES = "(SELECT name, queue AS its FROM subscriptions WHERE expire_seconds > 0) AS names"


def open_inbox(database, folder):
    inbox = ClockedInbox(database, folder, "{max_items: 9999999, max_age: 90d}")
    inbox.subscribe("log", None, "q", auto=True, expire="14d")
    inbox.subscribe("facts", None, "q", auto=True, expire="14d", select="latest-per-key")
    inbox.subscribe("newest", ME, "q", select="latest", limit=1, filter=".payload != 0")
    inbox.subscribe("tasks", ME, "t", lease="10m", **POOL)
    for who in (ME, PEER):
        inbox.take(who)
    for n in range(20):  # for the trims
        inbox.publish("q", n, to=[None, ME.name, PEER.name][n % 3])
    return inbox


def add_crowd(inbox, active, retired, each):
    """Branches with `each` items of q and of @mail: with no key, a recurring one, or their own.

    Half of the branches have read all of theirs, and have no receipt for the last ones. The other
    half have read nothing but what came before.
    """
    with inbox.pool.borrow() as db, db.write():
        count, before = active + retired, db.last_id()
        last = before + 2 * count * each
        numbers = """(WITH RECURSIVE numbers (n) AS (
            SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < {}
        ) SELECT n, 'b' || (n % {}) AS who FROM numbers) AS numbers""".format
        branches, theirs = numbers(count, count), f"items WHERE id > {before}"
        for sql in (
            f"""INSERT INTO items (id, queue, key, created_at, size, payload, addressee)
            SELECT {before + 1} + n, CASE n / {count} % 2 WHEN 0 THEN 'q' ELSE '@mail' END,
                CASE n / {count} % 3 WHEN 1 THEN 'one' WHEN 2 THEN 'k' || n END, :now, 1, '1', who
            FROM {numbers(last - before, count)}""",
            f"""INSERT INTO latest_keys (key, queue, addressee, item_id)
            SELECT key, queue, addressee, MAX(id) FROM {theirs} AND key <> '' GROUP BY 1, 2, 3""",
            f"""UPDATE queues SET item_count = item_count + {count * each}
            WHERE name IN ('q', '@mail')""",
            f"""INSERT INTO places (subscriber, host, repo, branch, seen_at)
            SELECT who, 'example.org', 'acme/widgets', who, :now FROM {branches}""",
            f"""INSERT INTO bindings
                (subscription, subscriber, joined_by_itself, retire_at, delete_at)
            SELECT name, who, 1, :now + CASE WHEN n < {active} THEN {14 * DAY} ELSE -1 END,
                CASE WHEN n >= {active} THEN :now + {14 * DAY} END FROM {branches}, {_NAMES}""",
            f"""INSERT INTO cursors (subscription, reader, position, parked, errors, dropped)
            SELECT name, who, CASE n % 2 WHEN 0 THEN {last} ELSE {before} END, 0, 0, 0
            FROM {branches}, {_NAMES}""",
            f"""INSERT INTO outcomes
                (subscription, item_id, subscriber, verdict, delivered_at, times, session)
            SELECT name, id, addressee, 'delivered', :now, 1,
                CASE WHEN id > {last - 2 * count} THEN addressee END
            FROM {_NAMES}, {theirs} AND queue = its AND (id - {before + 1}) % {count} % 2 = 0
            """,
            f"""INSERT INTO sessions (id, subscriber, state, since, seen_at, expires_at)
            SELECT who, who, 'idle', :now, :now, :now + {DAY} FROM {branches}""",
            f"""INSERT INTO folders (subscriber, machine, folder, hosts, seen_at, expires_at)
            SELECT who, 'elsewhere', who, ' claude ', :now, :now + {DAY} FROM {branches}""",
            f"""INSERT INTO source_states (queue, subject, reader, revision, expires_at, state)
            SELECT 'q', who, who, 1, :now + {DAY}, '' FROM {branches}""",
        ):
            db.send(sql)
        db.set_last_id(last)


def hook(inbox, moment, session="one", who=ME):
    """The ids that an event of a host is given."""
    visit = Visit(session, moment, "claude", "here", "/work")
    Session(inbox, session).note(folder="/work")
    return inbox.take(who, event=visit, thorough=True, max_bytes=9000)


def calls(inbox):
    """Yields what it has just done."""
    hook(inbox, "start")
    hook(inbox, "prompt")
    hook(inbox, "tool")
    hook(inbox, "start", "two")
    yield "begin a session"
    assert not hook(inbox, "tool")
    yield "an idle hook"
    ids = [inbox.publish("q", 1, key, to=to) for key in (None, "one") for to in (None, ME.name)]
    yield "publish"
    for _ in range(2):
        ids.append(inbox.publish("q", ids[0], "one", to=ME.name, if_changed=True))
    yield "publish if changed"
    assert {*hook(inbox, "tool")} == {*ids}
    yield "a delivery"
    assert {*hook(inbox, "prompt", "two")} == {*ids}
    assert not hook(inbox, "tool", "two")
    yield "a repeat, and its receipt"
    (sent,) = inbox.send(ME.name, "why?", sender=PEER, key="question")
    yield "send"
    assert hook(inbox, "stop") == [sent.id]
    yield "a message at a stop"
    reply = inbox.reply(sent.id, "because", sender=ME)
    assert reply.id in hook(inbox, "tool", "three", PEER)
    yield "reply"
    later = [inbox.publish("q", 1, to=ME.name, after=60), inbox.publish("q", 2, wake=False)]
    assert not hook(inbox, "stop")
    inbox.now += 60
    assert {*hook(inbox, "prompt")} == {*later}
    yield "a delayed item, and one that wakes nobody"
    task = inbox.publish("t", 1)
    assert hook(inbox, "tool") == [task]
    for _ in range(2):
        inbox.now += 400
        assert not hook(inbox, "tool")
    inbox.ack(task, ME)
    hook(inbox, "tool")
    yield "keep a lease"
    inbox.now += 2 * HOUR
    assert not hook(inbox, "tool")
    Session(inbox, "one").note_waker()
    yield "a hook after a pause"
    polls, feed = inbox.part(Polls), Feed(inbox, "q")
    inbox.config.sources["github"].queue = "q"
    for claimed in (["github"], []):
        assert polls.claim_due(["github"], feed.machine, ME.name)[0] == claimed
    revision, _ = feed.states(["mine"])["mine"]
    feed.commit([Update("mine", ME, revision, "state", [("ci", 1, True)], {"ci": "it failed"})])
    assert feed.given(ME.name, ["ci"]) == {"ci": False}
    feed.end_poll(feed.machine, [Problem(f"fault {chr(97 + revision)}")], 0)
    assert polls.take_untold(feed.machine, ME.name, Deadline())
    yield "a poll"
    assert [row.unread for row in inbox.status(ME) if row.subscription == "log"] == [1]
    assert inbox.recall(None, ME) and inbox.why(ids[1], ME) and not inbox.unacked_tags(ME)
    yield "status, recall and why"
    newcomer = branch(f"new{ids[0]}")
    inbox.send(newcomer, "welcome", sender=ME)
    assert hook(inbox, "prompt", newcomer.name, newcomer)
    hook(inbox, "tool", newcomer.name, newcomer)
    yield "a new branch's first message"
    hook(inbox, "tool")
    hook(inbox, "end")
    yield "end a session"


def trimming_calls(inbox):
    """The oldest items are in turn for everybody, and for one of two agents."""
    for who, session in ((ME, "one"), (PEER, "three")):
        for _ in range(2):
            hook(inbox, "tool", session, who)
    limits = inbox.config.retention("q")
    limits.max_items = size = inbox.queues()["q"]
    yield None
    for whose in ("everybody's item", "its own item", "another's item"):
        inbox.publish("q", 1, to=ME.name)
        yield f"trim {whose} by count"
    assert inbox.queues()["q"] == size
    limits.max_items = 9999999
    inbox.sql("""UPDATE items SET created_at = 0
        WHERE queue = 'q' AND id < (SELECT MIN(id) FROM items WHERE queue = 'q') + 3""")
    yield None
    inbox.publish("q", 1, to=ME.name)
    yield "trim everybody's item and two others by age"
    assert inbox.queues()["q"] == size - 2
