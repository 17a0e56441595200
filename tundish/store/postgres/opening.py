"""The statements that begin a transaction, and put tundish's settings in force for it.

Behind a pooler the settings must end with each transaction. A session of tundish's own keeps those
of its first ordinary write, which spares every later one the work.
"""

from __future__ import annotations

from tundish.store.engine import LOCK_WAIT_SECONDS, Terms
from tundish.store.postgres.connection import Connection
from tundish.store.postgres.server import patience
from tundish.store.postgres.statements import Statement

# Longer than a pull waits for its reader. Past it, the server frees a client's locks.
_STALL_SECONDS = 6
# For reads and copies, which keep no working inbox waiting, and may be feeding a slow link.
_LONG_STALL_SECONDS = 25

# $1 says whether a setting ends with the transaction.
_LIMITS = """set_config('lock_timeout', $2, $1), set_config('tcp_user_timeout', $3, $1),
    set_config('idle_in_transaction_session_timeout', $3, $1)"""
# The idle timeout does not run while half a statement has arrived. Keepalives cover that.
_SAFETY = """set_config('search_path', 'tundish', $1),
    set_config('tcp_keepalives_idle', '3', $1), set_config('tcp_keepalives_interval', '1', $1),
    set_config('synchronous_commit',
        replace(current_setting('synchronous_commit'), 'off', 'on'), $1)"""
# With statistics that lag behind a queue, the planner would choose scans that get slower as tables
# grow. Every statement here has an index that was made for it, whatever its values.
_PLANNING = """set_config('plan_cache_mode', 'force_generic_plan', $1),
    set_config('enable_seqscan', 'off', $1), set_config('enable_bitmapscan', 'off', $1),
    set_config('enable_hashjoin', 'off', $1), set_config('enable_mergejoin', 'off', $1),
    set_config('max_parallel_workers_per_gather', '0', $1), set_config('jit', 'off', $1)"""
_SET_ALL = f"SELECT pg_backend_pid(), concat({_LIMITS}, {_SAFETY}, {_PLANNING})"
_SET_LIMITS = f"SELECT concat({_LIMITS})"


class Opening:
    """One transaction's. `is_long` is for a write that shuts out all others."""

    def __init__(self, terms: Terms, is_long: bool) -> None:
        self._isolation = "READ COMMITTED" if terms.write else "REPEATABLE READ READ ONLY"
        is_short = terms.write and not is_long
        lock_wait = patience(terms.lock_wait, terms.deadline)
        self._is_ordinary = is_short and lock_wait == LOCK_WAIT_SECONDS
        # Rounded up, since 0 is no limit, and giving up before the deadline would hide the cause.
        self._lock_timeout = f"{int(lock_wait * 1000) + 1}ms"
        self._stall_timeout = f"{_STALL_SECONDS if is_short else _LONG_STALL_SECONDS}s"
        self._settings: Statement | None = None
        self._is_for_the_session = False

    def statements(self, connection: Connection) -> list[Statement]:
        begin = Statement(f"BEGIN ISOLATION LEVEL {self._isolation}")
        self._is_for_the_session = self._is_ordinary and connection.is_direct
        values = [not self._is_for_the_session, self._lock_timeout, self._stall_timeout]
        if connection.has_settings:
            return [begin] if self._is_ordinary else [begin, Statement(_SET_LIMITS, values)]
        self._settings = Statement(_SET_ALL, values)
        return [begin, self._settings]

    def note_answers(self, connection: Connection) -> None:
        if self._settings and self._settings.rows:
            connection.note_backend(self._settings.rows[0][0])

    def note_commit(self, connection: Connection) -> None:
        connection.has_settings |= self._is_for_the_session
