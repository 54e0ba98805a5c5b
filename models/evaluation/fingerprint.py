"""A sketch of a model's training data, by which that data is recognised when it comes back.

Each event gives two marks. One hashes its user, second and item, and survives any choice of rows.
The other hashes the user's last gaps between events, and survives new names for users and items and
a shift of the clock. A sketch keeps a bounded sample of the marks, and no name or time.

Two logs with the same user ids and dates share the odd event by chance, so a mark of the first kind
counts only beside another.
"""

import numpy as np

from nextcast.models.batch import ERASE, IDLE, EventBatch
from nextcast.models.compiled import Array, compiled
from nextcast.models.texts import item_keys, mix

SKETCH_SIZE = 49_152
_GAPS = 8
# Unrelated people can share a run of short or equal gaps, so such runs give no mark.
_LEAST_DISTINCT_GAPS = 6
_LEAST_GAP_BITS = 40.0
_NEAR = 16  # among a user's sampled events, how far apart two matches may be and still count
_BLOCK = 500_000  # events marked at once; a run of gaps across two blocks gives no mark


class Fingerprint:
    """Collects the sketch of a log, on top of the sketch of a model that is trained further."""

    def __init__(self, parent: Array | None = None) -> None:
        self._marks = np.empty(0, np.uint64) if parent is None else _unpack(parent)
        self._waiting: list[tuple[Array, Array, Array]] = []
        self._waiting_events = 0

    def add(self, batch: EventBatch) -> None:
        self._waiting.append(_columns(batch))
        self._waiting_events += len(batch)
        if self._waiting_events >= _BLOCK:
            self._absorb()

    def sketch(self) -> Array:
        """The smallest marks, as pairs of 32-bit halves."""
        self._absorb()
        return self._marks.view(np.uint32)

    def _absorb(self) -> None:
        if self._waiting:
            _, marks = _marks(*map(np.concatenate, zip(*self._waiting, strict=True)))
            self._marks = np.union1d(self._marks, marks[marks > 0])[:SKETCH_SIZE]
            self._waiting, self._waiting_events = [], 0


def seen_users(sketch: Array, batch: EventBatch) -> set[str]:
    """The users of this batch, under their names here, whose events the sketch recognises."""
    known = _unpack(sketch)
    owners, marks = _marks(*_columns(batch))
    by_events = _matched_beyond_chance(known, owners, marks[:, 0])
    by_gaps = owners[np.isin(marks[:, 1], known)]
    users = list(set(batch.users))
    seen = np.isin(item_keys(users), np.append(by_events, by_gaps))
    return {user for user, is_seen in zip(users, seen, strict=True) if is_seen}


def _matched_beyond_chance(known: Array, owners: Array, marks: Array) -> Array:
    """The owners of two known marks near each other, or of known marks alone."""
    sampled = np.flatnonzero(marks <= known.max(initial=0))  # the sketch could hold no others
    distinct = sampled[np.sort(np.unique(marks[sampled], return_index=True)[1])]
    owners, matched = owners[distinct], np.isin(marks[distinct], known)
    places = np.flatnonzero(matched)
    paired = (np.diff(places) <= _NEAR) & (np.diff(owners[places]) == 0)
    return np.append(owners[places[1:][paired]], np.setdiff1d(owners[matched], owners[~matched]))


def _unpack(sketch: Array) -> Array:
    return np.array(sketch, np.uint32).view(np.uint64)


def _columns(batch: EventBatch) -> tuple[Array, Array, Array]:
    named = ~np.isin(batch.numbers["type"], (IDLE, ERASE))
    seconds = batch.numbers["time"][named] // 1000
    return item_keys(batch.users)[named], seconds, item_keys(batch.items)[named]


def _marks(users: Array, seconds: Array, items: Array) -> tuple[Array, Array]:
    """The events by user and time: their users, and their marks [event, kind], zero for none."""
    order = np.lexsort((seconds, users))
    return users[order], _mark_events(users[order], seconds[order], items[order])


@compiled
def _mark_events(users: Array, seconds: Array, items: Array) -> Array:
    marks = np.zeros((len(users), 2), np.uint64)
    gaps = np.zeros(_GAPS, np.int64)  # the newest first
    for row in range(len(users)):
        event = np.uint64(users[row]) << np.uint64(32) | np.uint64(items[row])
        marks[row, 0] = mix(mix(np.uint64(0), event), np.uint64(seconds[row]))
        if row == 0 or users[row] != users[row - 1]:
            gaps[:] = 0
        elif seconds[row] > seconds[row - 1]:
            for place in range(_GAPS - 1, 0, -1):
                gaps[place] = gaps[place - 1]
            gaps[0] = seconds[row] - seconds[row - 1]
            marks[row, 1] = _mark_gaps(gaps)
    return marks


@compiled
def _mark_gaps(gaps: Array) -> np.uint64:
    mark, distinct, bits = np.uint64(1), 0, 0.0
    for place, gap in enumerate(gaps):
        mark = mix(mark, np.uint64(gap))
        if not (gaps[:place] == gap).any():
            distinct += 1
            bits += np.log2(1 + gap)
    telling = gaps[-1] > 0 and distinct >= _LEAST_DISTINCT_GAPS and bits >= _LEAST_GAP_BITS
    return mark if telling else np.uint64(0)
