"""Sending a log in step with the clock."""

import time
from collections.abc import Iterator

import numpy as np

from nextcast.models.compiled import Array
from nextcast.models.wall_clock import now_ms

_LONGEST_SLEEP = 60.0  # seconds


class Pace:
    """Releases events at `speed` times real time, counted from the first that it sees."""

    def __init__(self, speed: float) -> None:
        self._speed = speed
        self._origin: tuple[int, float] | None = None  # an event's time, and the clock then

    def release(self, times: Array) -> Iterator[slice]:
        """Yield each run of these ascending times when it falls due."""
        first, began = self._origin = self._origin or (int(times[0]), time.monotonic())
        due = began + (times - first) / 1000 / self._speed
        start = 0
        while start < len(due):
            stop = int(np.searchsorted(due, time.monotonic(), "right"))
            if stop > start:
                yield slice(start, stop)
                start = stop
            else:
                time.sleep(min(max(due[start] - time.monotonic(), 0), _LONGEST_SLEEP))


def shift_to_now(first: int, last: int, speed: float | None) -> int:
    """The most milliseconds that can be added to all times with no event sent before its time."""
    catches_up = 0 if speed is None else (last - first) / max(speed, 1)
    return now_ms() + int(catches_up) - last
