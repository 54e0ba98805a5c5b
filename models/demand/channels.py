"""The layout of the vectors in which demand is added up.

A vector holds bit/s for each class and link, at `2 * class + link`, then screens that are on, then
calls started a minute. Each of these three measures is forecast with weights of its own.
"""

import numpy as np

from nextcast.models.compiled import Array
from nextcast.models.demand.records import CLASSES, HORIZON_MINUTES, LINKS

CLASS_COUNT, LINK_COUNT, HORIZON_COUNT = len(CLASSES), len(LINKS), len(HORIZON_MINUTES)
UNKNOWN_CLASS, OTHER_CLASS = CLASSES.index("unknown"), CLASSES.index("other")

TRAFFIC_CHANNELS = CLASS_COUNT * LINK_COUNT
SCREENS_CHANNEL, CALLS_CHANNEL = TRAFFIC_CHANNELS, TRAFFIC_CHANNELS + 1
CHANNELS = TRAFFIC_CHANNELS + 2

TRAFFIC, SCREENS, CALLS = range(MEASURES := 3)
MEASURE_OF_CHANNEL = np.array([TRAFFIC] * TRAFFIC_CHANNELS + [SCREENS, CALLS])

USERS, ACTIVE = range(2)  # columns of the head counts

NOW = HORIZON_COUNT  # after the horizons, expected demand has a row for this very instant

LESSON_MINUTES = HORIZON_MINUTES[0]  # how often forecasts are kept, to be learned from later
OPEN_LESSONS = HORIZON_MINUTES[-1] // LESSON_MINUTES


def by_class(vectors: Array) -> Array:
    """A view of the traffic, from [..., CHANNELS] to [..., class, link]."""
    return vectors[..., :TRAFFIC_CHANNELS].reshape(*vectors.shape[:-1], CLASS_COUNT, LINK_COUNT)


def with_total(traffic: Array) -> Array:
    """From [..., class, link] to the same with the sum of the classes after them."""
    return np.concatenate([traffic, np.einsum("...cl->...l", traffic)[..., None, :]], axis=-2)


def lesson_slot(minute: int) -> int:
    return minute // LESSON_MINUTES % OPEN_LESSONS


def grown(table: Array, rows: int) -> Array:
    """The table with room for so many rows. New ones are zero."""
    if rows <= len(table):
        return table
    larger = np.zeros((rows + rows // 8, *table.shape[1:]), table.dtype)
    larger.view(np.uint8)[: len(table.view(np.uint8))] = table.view(np.uint8)  # not field by field
    return larger
