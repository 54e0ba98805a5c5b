"""All that demand needs of an event and its prediction, as one row. Making it takes no state."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from nextcast.models.batch import ERASE, EventBatch, split_time
from nextcast.models.compiled import Array, compiled_in_place
from nextcast.models.demand.records import CellCounter
from nextcast.models.engine.step import Step
from nextcast.models.predictions import HORIZONS
from nextcast.models.texts import FNV_SEED, Texts, hash_text, pack, text_at

COUNTER = ERASE + 1  # a further code in the `type` column
NEXT_APPS = 4  # of each prediction's list
CERTAIN = 65_535  # chances are stored in steps of one over this
_WITHIN = len(HORIZONS)

USAGE = np.dtype(
    [
        ("user", "<u8"),  # a hash of the id, never zero
        ("time", "<i8"),
        ("arrival", "<i8"),
        ("bytes", "<f4", (2,)),  # by link; negative where absent
        ("duration", "<f4"),
        ("type", "<i4"),
        ("cell", "<i4"),  # this and `app` are filled in by the catalogue
        ("app", "<i4"),
        ("next", "<u4", (NEXT_APPS,)),  # item keys, which the catalogue turns into its numbers
        ("p", "<u2", (NEXT_APPS,)),
        ("within", "<u2", (_WITHIN,)),
    ],
    align=True,
)


class Usage(NamedTuple):
    """Rows, and the names of each one's cell and app. No contact is among them."""

    rows: Array
    cells: list[str]
    apps: list[str]

    @staticmethod
    def concatenate(parts: Sequence[Usage]) -> Usage:
        rows, cells, apps = zip(*parts, strict=True)
        return Usage(joined(rows), list(chain(*cells)), list(chain(*apps)))

    def take(self, chosen: slice | Array) -> Usage:
        if isinstance(chosen, slice):
            return Usage(self.rows[chosen], self.cells[chosen], self.apps[chosen])
        places = np.flatnonzero(chosen).tolist()
        cells, apps = ([names[place] for place in places] for names in (self.cells, self.apps))
        return Usage(pick(self.rows, chosen), cells, apps)


def pick(rows: Array, chosen: Array) -> Array:
    """`rows[chosen]`, copied as whole rows and not field by field."""
    picked: Array = rows.view(f"V{rows.itemsize}")[chosen].view(rows.dtype)
    return picked


def joined(chunks: Sequence[Array]) -> Array:
    return np.concatenate([np.empty(0, np.uint8), *(c.view(np.uint8) for c in chunks)]).view(USAGE)


def usage_of(batch: EventBatch, step: Step, calls: bool) -> tuple[Usage, slice | Array]:
    """Rows for one stream's accepted events and all its erasures, and which events those are."""
    rows = np.zeros(len(batch), USAGE)
    _fill(rows, *pack(batch.users), batch.numbers, step.outcomes, calls)
    usage = Usage(rows, batch.cells, [""] * len(batch) if calls else batch.items)
    if np.count_nonzero(step.accepted) == len(batch):
        return usage, slice(None)
    counted = step.accepted | (batch.numbers["type"] == ERASE)
    return usage.take(counted), counted


def usage_of_counters(counters: Sequence[CellCounter], arrivals: Sequence[int] | int) -> Usage:
    rows = np.zeros(len(counters), USAGE)
    rows["type"], rows["arrival"] = COUNTER, arrivals
    rows["time"] = [split_time(counter.time)[0] - 1 for counter in counters]  # its last instant
    rows["duration"] = [counter.seconds for counter in counters]
    rows["bytes"] = np.reshape([(c.bytes_down, c.bytes_up) for c in counters], (-1, 2))
    return Usage(rows, [str(counter.cell) for counter in counters], [""] * len(counters))


@compiled_in_place
def _fill(
    rows: Array, users: Array, starts: Array, numbers: Array, outcomes: Array, calls: bool
) -> None:
    for index in range(len(rows)):
        row, event = rows[index], numbers[index]
        row.user = max(hash_text(FNV_SEED, text_at(Texts(users, starts), index)), np.uint64(1))
        row.time, row.arrival, row.type = event.time, event.arrival, event.type
        row.bytes[0], row.bytes[1], row.duration = event.bytes_down, event.bytes_up, event.duration
    for outcome in outcomes:
        row = rows[outcome.position]
        for place in range(0 if calls else NEXT_APPS):
            row.next[place], row.p[place] = outcome.keys[place], outcome.p[place] * CERTAIN
        for horizon in range(_WITHIN):
            row.within[horizon] = outcome.within[horizon] * CERTAIN
