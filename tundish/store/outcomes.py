"""Changes to `outcomes` and `spans`: the record of what became of each item for each reader.

An outcome is one item's: `delivered`, `error`, `postponed` or `skipped`. Its subscriber is the one
who got a delivered item, and otherwise the cursor's reader. It is unsettled while it has a
`retry_at` (postponed) or a `session` (delivered, with no receipt yet).

A span is a run of ids that a cursor passed with no outcome each: `skipped`; `unknown`, from before
there was a record; `shared`, where the record of `share one` applies; or `replaced`, for those of
its items whose key came again no later than `newest_id`. A reader's spans do not overlap.

An item behind a cursor that neither accounts for did not match the filter.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tundish.store.engines.base import Engine

MAX_REPEATS = 3  # An outcome with this many `repeats` was never confirmed.
UNSETTLED = "(retry_at IS NOT NULL OR session IS NOT NULL)"


def add_span(
    db: Engine,
    name: str,
    reader: str,
    after: int,
    through: int,
    verdict: str,
    newest_id: int | None = None,
) -> None:
    if through > after:
        db.insert(
            "spans (subscription, reader, first_id, last_id, verdict, newest_id)",
            [(name, reader, after + 1, through, verdict, newest_id)],
            """ON CONFLICT (subscription, reader, last_id) DO UPDATE SET
            first_id = excluded.first_id, verdict = excluded.verdict,
            newest_id = excluded.newest_id""",
        )
