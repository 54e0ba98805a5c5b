"""Usage rows that wait for their minute to close."""

import math
from collections.abc import Callable

import numpy as np

from nextcast.models.batch import IDLE
from nextcast.models.compiled import Array
from nextcast.models.demand.protocol import MINUTE_MS
from nextcast.models.demand.usage import USAGE, joined, pick

_NO_ROWS = np.zeros(0, USAGE)


class Backlog:
    """Hands out each minute's rows by user and time, an order that no partitioning changes."""

    def __init__(self) -> None:
        self._chunks: list[tuple[int, Array]] = []  # each with its first minute
        self._sorted, self._minutes = _NO_ROWS, np.zeros(0, np.int64)
        self._unsorted = 0  # rows in the chunks, of which a busy minute has thousands

    def __len__(self) -> int:
        return len(self._sorted) + self._unsorted

    def add(self, rows: Array) -> None:
        if len(rows):
            self._chunks.append((int(rows["time"].min()) // MINUTE_MS, rows))
            self._unsorted += len(rows)

    def rows(self) -> Array:
        return joined([self._sorted, *(rows for _, rows in self._chunks)])

    def drop(self, unwanted: Callable[[Array], Array]) -> None:
        """Remove the rows under the mask that this function gives."""
        rows = self.rows()
        self._chunks, self._sorted, self._minutes = [], _NO_ROWS, self._minutes[:0]
        self._unsorted = 0
        self.add(pick(rows, ~unwanted(rows)))

    def first_minute(self) -> int | None:
        if len(self._sorted):
            return int(self._minutes[0])
        return min((first for first, _ in self._chunks), default=None)

    def first_arrival(self) -> float:
        return min((int(rows["arrival"].min()) for _, rows in self._chunks), default=math.inf)

    def take(self, minute: int, closed_until: int) -> Array:
        """The rows up to the end of this minute. No more are awaited before `closed_until`."""
        if not len(self._sorted):
            self._sort(minute, closed_until)
        count = self._minutes.searchsorted(minute, "right")
        rows, self._sorted = self._sorted[:count], self._sorted[count:]
        self._minutes = self._minutes[count:]
        return rows

    def _sort(self, first: int, until: int) -> None:
        chunks, self._chunks, due = self._chunks, [], []
        for start, rows in chunks:
            if start >= until:
                self._chunks.append((start, rows))
                continue
            self._unsorted -= len(rows)
            early = rows["time"] < until * MINUTE_MS
            due.append(rows if early.all() else pick(rows, early))
            self.add(pick(rows, ~early))
        if not due:
            return
        rows = joined(due)
        minutes, within = np.divmod(np.maximum(rows["time"], first * MINUTE_MS), MINUTE_MS)
        # The user's hash, 16 bits for the time and one for the stream. Ties keep their order.
        keys = rows["user"] >> 17 << 17 | (within << 1 | (rows["type"] > IDLE)).astype(np.uint64)
        order = np.lexsort((keys, minutes))
        self._sorted, self._minutes = pick(rows, order), minutes[order]
