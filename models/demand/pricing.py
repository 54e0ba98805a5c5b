"""An app's class and rates as they stand: the table's, moved by the bytes that phones report."""

from typing import Any

from nextcast.models.compiled import Array, compiled_in_place
from nextcast.models.demand.channels import LINK_COUNT, OTHER_CLASS, UNKNOWN_CLASS

_TABLE_SECONDS = 60.0  # the listed rate weighs as much as this much measurement
_KNOWN_SECONDS = 300.0  # of measurement, after which an unknown app counts as "other"
_MEMORY_SECONDS = 36_000.0
_IMPLAUSIBLE_RATE = 1e9


@compiled_in_place
def rate_of(app: Any, link: int) -> float:
    bits = app.measured_bits[link] + app.listed_rate[link] * _TABLE_SECONDS
    return float(bits / (app.measured_seconds[link] + _TABLE_SECONDS))


@compiled_in_place
def class_of(app: Any) -> int:
    measured = app.listed_class == UNKNOWN_CLASS and app.measured_seconds[0] >= _KNOWN_SECONDS
    return OTHER_CLASS if measured else int(app.listed_class)


@compiled_in_place
def write_rates(apps: Array, out: Array) -> None:
    """Put each app's bit/s into its row of `out` [app, channel]."""
    for number in range(len(apps)):
        for link in range(LINK_COUNT):
            out[number, class_of(apps[number]) * LINK_COUNT + link] = rate_of(apps[number], link)


@compiled_in_place
def measure(app: Any, row: Any, seconds: float) -> None:
    """Learn from the bytes on an event, before which the app was on screen for so long."""
    for link in range(LINK_COUNT):
        bits = 8.0 * row.bytes[link]
        if 0 <= bits < _IMPLAUSIBLE_RATE * seconds:
            kept = 1 - seconds / _MEMORY_SECONDS
            app.measured_bits[link] = kept * app.measured_bits[link] + bits
            app.measured_seconds[link] = kept * app.measured_seconds[link] + seconds
