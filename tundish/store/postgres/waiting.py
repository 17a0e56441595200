"""How a waiter hears of a commit: LISTEN where it has a session of its own, and else by looking."""

from __future__ import annotations

import time

from tundish.deadline import Deadline
from tundish.hints import Sequence
from tundish.store import engine
from tundish.store.postgres.connection import Connection, LostError, ServerError
from tundish.store.postgres.server import ANSWER_SECONDS, Server, jittered, patience
from tundish.store.postgres.statements import Statement, channel_of

# The time between looks, in slow looks. A notification is all but never lost, and a login is dear.
_LISTENING, _BEHIND_A_POOLER, _HUNG_UP = 5, 0.5, 3
_COUNT_EVERY_SECONDS = 10

# There is room while each limit on connections has a quarter, or 20, to spare.
_HAS_ROOM = """
    WITH sessions AS (
        SELECT count(*) AS on_server,
            count(*) FILTER (WHERE datname = current_database()) AS in_database,
            count(*) FILTER (WHERE usename = session_user) AS of_role
        FROM pg_stat_activity WHERE datid IS NOT NULL
    )
    SELECT pg_backend_pid(), bool_and(most < 0 OR most - used >= least(most / 4.0, 20))
    FROM sessions, LATERAL (VALUES
        (on_server, CAST(current_setting('max_connections') AS int)
            - CAST(current_setting('superuser_reserved_connections') AS int)),
        (in_database, (SELECT datconnlimit FROM pg_database WHERE datname = current_database())),
        (of_role, (SELECT rolconnlimit FROM pg_roles WHERE rolname = session_user))
    ) AS limits (used, most)"""


class Waiter:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._deadline = Deadline()
        self._connection: Connection | None = None  # the one that the rest is true of
        self._channels: set[str] = set()
        self._has_room = True
        self._count_at = self._look_at = 0.0

    def watch(self, queues: Sequence[str], deadline: Deadline) -> None:
        self._deadline, self._server.gives_way = deadline, True
        connection = self._server.connection
        is_stale = connection is not self._connection or time.monotonic() >= self._count_at
        if connection is None or is_stale:
            connection = self._count_connections()
        if not connection.is_direct:
            looks = _BEHIND_A_POOLER
        elif not self._has_room:
            looks = jittered(_HUNG_UP)
        else:
            looks = _LISTENING
            self._listen(connection, {channel_of(queue) for queue in (None, *queues)})
        self._look_at = time.monotonic() + looks * engine.SLOW_LOOK_SECONDS

    def wait(self, seconds: float) -> bool:
        connection = self._server.connection
        if connection is not None and connection.is_direct and not self._has_room:
            self._server.close()
            self._channels = set()
        pause = min(seconds, self._look_at - time.monotonic())
        if not self._channels:
            time.sleep(max(pause, 0))
        elif connection is None or connection is not self._connection:
            return True  # Nothing is listening until the caller watches again.
        else:
            try:
                connection.settle(patience(ANSWER_SECONDS, self._deadline))
                if connection.wait_for_notification(pause):
                    return True
            except (LostError, ServerError):
                self._server.close()
                return True
        return time.monotonic() >= self._look_at

    def stop(self) -> None:
        self._server.gives_way = False
        # The server would keep every later notification until this connection had read it.
        if self._channels and self._server.connection is self._connection:
            self._server.post("UNLISTEN *", self._deadline)
        self._channels = set()

    def _count_connections(self) -> Connection:
        count = Statement(_HAS_ROOM)
        connection = self._server.open(lambda _: [count], self._deadline, writes=True)
        [(pid, self._has_room)] = count.rows or []
        connection.note_backend(pid)
        self._count_at = time.monotonic() + _COUNT_EVERY_SECONDS
        if connection is not self._connection:
            self._connection, self._channels = connection, set()
        return connection

    def _listen(self, connection: Connection, channels: set[str]) -> None:
        changes = [Statement(f"LISTEN {channel}") for channel in channels - self._channels]
        changes += [Statement(f"UNLISTEN {channel}") for channel in self._channels - channels]
        if changes:
            self._server.run(changes, self._deadline)
            self._channels = channels
        connection.take_notifications()  # The look that follows covers them.
