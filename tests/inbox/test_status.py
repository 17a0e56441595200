"""How many items `status` says that each subscriber has yet to read."""

from itertools import combinations

import tundish


def test_unread_is_right_wherever_the_subscribers_stand(database):
    with tundish.Inbox(database) as inbox:
        inbox.subscribe("s", "a", "q")
        inbox.subscribe("s", "b")
        assert [row.unread for row in inbox.status()] == [0, 0]
        ids = []
        for others in (2, 0, 9, 1):
            inbox.publish_many("other", range(others))
            ids.append(inbox.publish("q", 0))
        for starts in combinations([1, *ids, ids[-1] + 1], 2):
            for subscriber, start in zip("ab", starts):
                inbox.seek("s", start, subscriber)
            expected = [sum(n >= start for n in ids) for start in starts]
            assert [row.unread for row in inbox.status()] == expected
            assert inbox.status("b")[0].unread == expected[1]
