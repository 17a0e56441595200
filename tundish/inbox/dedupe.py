"""`publish --dedupe` and `--if-changed`: telling what has been published already."""

from __future__ import annotations

from tundish.hints import Callable, Sequence
from tundish.store import dedupe, items
from tundish.store.dedupe import Sighting
from tundish.store.engine import Engine
from tundish.store.items import Entry

_IF_CHANGED_SECONDS = 30 * 86400


class Repeats:
    """An entry repeats the last one that had its fingerprint, if their hashes are equal too."""

    def __init__(self, seconds: int | None, if_changed: bool) -> None:
        self._seconds = seconds or _IF_CHANGED_SECONDS
        self._if_changed = if_changed

    def skip(
        self,
        db: Engine,
        queue: str,
        entries: Sequence[Entry],
        insert: Callable[[list[Entry]], Sequence[int]],
    ) -> list[int]:
        """Have `insert` add those that are new to the locked queue. Returns an id for each."""
        marks = [self._mark(*entry) for entry in entries]
        last = self._recall(db, queue, list({name: None for name, _ in marks if name}))
        # Until a new entry has its id, it goes by its place among the new ones, counted from -1.
        fresh: list[Entry] = []
        numbers = []
        for entry, (fingerprint, payload_hash) in zip(entries, marks):
            sighting = last.get(fingerprint) if fingerprint else None
            if sighting is None or sighting[1] != payload_hash:
                fresh.append(entry)
                sighting = -len(fresh), payload_hash
                if fingerprint:
                    last[fingerprint] = sighting
            numbers.append(sighting[0])
        new_ids = insert(fresh)

        def id_of(number: int) -> int:
            return number if number > 0 else new_ids[-number - 1]

        seen = {name: (id_of(number), hashed) for name, (number, hashed) in last.items()}
        dedupe.record(db, queue, seen, self._seconds)
        # A stream can add sightings faster than the sweep removes them.
        dedupe.forget_lapsed(db, queue, db.now(), most=len(entries))
        return list(map(id_of, numbers))

    def _mark(self, key: str | None, payload: str, to: str) -> tuple[str | None, str | None]:
        """The fingerprint and the hash. An empty key, as from an unset variable, is no key."""
        if not self._if_changed:
            return _hash(f"key:{key}" if key else f"payload:{payload}") + to, None
        return (to + dedupe.LAST_UNDER + key, _hash(payload)) if key else (None, None)

    def _recall(self, db: Engine, queue: str, fingerprints: list[str]) -> dict[str, Sighting]:
        last = dedupe.recall(db, queue, fingerprints, self._seconds)
        if self._if_changed:
            # The last payload under these keys, if there is one, was published without the flag.
            keys: dict[str, list[str]] = {}
            for name in fingerprints:
                if name not in last:
                    to, _, key = name.partition(dedupe.LAST_UNDER)  # No name holds a space.
                    keys.setdefault(to, []).append(key)
            for to in keys:
                for row in dedupe.newest_items(db, queue, to, keys[to], self._seconds):
                    item = items.from_row(db, row)
                    last[f"{to}{dedupe.LAST_UNDER}{item.key}"] = item.id, _hash(item.payload_json)
        return last


def _hash(text: str) -> str:
    from hashlib import sha256  # It is slow to import, and most publishes need none.

    return sha256(text.encode()).hexdigest()
