"""Scales each cell's traffic to the operator's byte counters."""

import numpy as np

from nextcast.models.compiled import Array, compiled_in_place
from nextcast.models.demand.channels import LINK_COUNT, grown
from nextcast.models.demand.protocol import MINUTE_MS

HISTORY_MINUTES = 120  # a counter's period must start no longer ago than this
_MEMORY_MINUTES = 180.0
_STEADYING_BITS = 1e6  # on both sides of the ratio, so that a silent cell keeps a scale of one
_LIMITS = (0.01, 100.0)

_CELL = np.dtype(
    [
        ("counted", "f8", (LINK_COUNT,)),  # decayed bits
        ("modelled", "f8", (LINK_COUNT,)),  # the same periods, by time on screen
        ("counted_until", "i8"),  # a minute
        ("history", "f4", (HISTORY_MINUTES, LINK_COUNT)),  # modelled bit/s, a ring of minutes
    ]
)


class Calibration:
    """The ratio of counted to modelled bits, by cell and link."""

    def __init__(self) -> None:
        self.cells = np.zeros(0, _CELL)
        self.minutes = np.full(HISTORY_MINUTES, -1)  # which one each place in the ring holds

    def observe(self, minute: int, traffic: Array) -> None:
        """Take the modelled bit/s, [cell, link], of this minute."""
        self.cells = grown(self.cells, len(traffic))
        self.minutes[minute % HISTORY_MINUTES] = minute
        self.cells["history"][: len(traffic), minute % HISTORY_MINUTES] = traffic

    def count(self, counters: Array) -> None:
        _count(self.cells, self.minutes, counters)

    def scales(self, cells: Array) -> Array:
        """[cell, link]"""
        scales = np.empty((len(cells), LINK_COUNT))
        _write_scales(self.cells, cells, scales)
        return scales


@compiled_in_place
def _write_scales(cells: Array, chosen: Array, out: Array) -> None:
    for index in range(len(chosen)):
        cell = cells[chosen[index]]
        for link in range(LINK_COUNT):
            ratio = (cell.counted[link] + _STEADYING_BITS) / (cell.modelled[link] + _STEADYING_BITS)
            out[index, link] = min(max(ratio, _LIMITS[0]), _LIMITS[1])


@compiled_in_place
def _count(cells: Array, minutes: Array, counters: Array) -> None:
    for counter in counters:
        cell, length = cells[counter.cell], int(counter.duration) // 60
        end = (counter.time + 1 + MINUTE_MS // 2) // MINUTE_MS
        usable = counter.cell != 0 and end - length >= cell.counted_until
        for minute in range(end - length, end):
            usable &= minutes[minute % HISTORY_MINUTES] == minute
        if not usable:  # a repeat, or a period that was not watched from start to end
            continue
        cell.counted_until, kept = end, np.exp(-length / _MEMORY_MINUTES)
        for link in range(LINK_COUNT):
            cell.counted[link] = kept * cell.counted[link] + 8.0 * counter.bytes[link]
            cell.modelled[link] *= kept
            for minute in range(end - length, end):
                cell.modelled[link] += 60.0 * cell.history[minute % HISTORY_MINUTES, link]
