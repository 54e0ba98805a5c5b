"""Simulated phones that live a fast day in the recent past, until they reach the present."""

import numpy as np

from nextcast.models.batch import EventBatch
from nextcast.models.wall_clock import now_ms
from nextcast.producers.simulator import START, simulate
from nextcast.producers.topics import DAY_MS, HOUR_MS

SPEED = 60
_HISTORY_MS = DAY_MS + 8 * HOUR_MS  # from a midnight, so that the show opens at eight
_DAYS = 3650


class Phones:
    """An event's time never runs ahead of the wall clock, which would mark it as a wrong clock."""

    def __init__(self, users: int, seed: int) -> None:
        midnight = (now_ms() - _HISTORY_MS - DAY_MS - START) // DAY_MS * DAY_MS + START
        self._batches = simulate(users, _DAYS, seed, start=midnight)
        self._waiting = next(self._batches)
        self.clock = self._opening = midnight + _HISTORY_MS
        self._opened: int | None = None

    def history(self) -> EventBatch:
        return self._until(self._opening)

    def news(self) -> EventBatch:
        """What has happened since the last call."""
        self._opened = self._opened or now_ms()
        self.clock = min(self._opening + (now_ms() - self._opened) * SPEED, now_ms())
        return self._until(self.clock)

    def _until(self, moment: int) -> EventBatch:
        due = []
        while self._waiting.numbers["time"][-1] < moment:
            due.append(self._waiting)
            self._waiting = next(self._batches)
        count = int(np.searchsorted(self._waiting.numbers["time"], moment))
        due.append(self._waiting.take(slice(count)))
        self._waiting = self._waiting.take(slice(count, None))
        return EventBatch.concatenate(due)
