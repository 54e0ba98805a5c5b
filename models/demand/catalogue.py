"""The apps and cells seen so far, each under a number."""

from itertools import islice

import numpy as np

from nextcast.models.compiled import Array, compiled_in_place
from nextcast.models.demand.channels import LINK_COUNT, grown
from nextcast.models.demand.rates import UNKNOWN_APP, VOICE_CALL, RateTable
from nextcast.models.demand.records import CLASSES
from nextcast.models.demand.usage import NEXT_APPS, Usage
from nextcast.models.texts import item_keys

MOST_CELLS = MOST_APPS = 100_000  # any further ones count as no cell, or as one unknown app
NO_CELL = 0
VOICE_APP = 1  # after the app that stands for any unknown one
_KEY_SLOTS = 2**18

APP = np.dtype(
    [
        ("listed_class", "i4"),
        ("listed_rate", "f4", (LINK_COUNT,)),
        ("measured_bits", "f8", (LINK_COUNT,)),
        ("measured_seconds", "f8", (LINK_COUNT,)),
        ("dwell", "f8", (2,)),  # seconds on screen at a stretch: their sum, and that of squares
    ],
    align=True,
)


class Numbering(dict[str, int]):
    """Gives each new name the next number, and zero once it is full."""

    def __init__(self, names: list[str], limit: int) -> None:
        super().__init__(zip(names, range(len(names)), strict=True))
        self._limit = limit

    def __missing__(self, name: str) -> int:
        return self.setdefault(name, len(self)) if len(self) < self._limit else 0

    def numbers(self, names: list[str]) -> Array:
        return np.fromiter(map(self.__getitem__, names), np.int32, len(names))


class Catalogue:
    """Numbers depend on the order of arrival, so nothing that is computed may follow them."""

    def __init__(self, rates: RateTable) -> None:
        self.apps = np.zeros(0, APP)
        self._rates = rates
        self.rename([""], ["", VOICE_CALL])

    def rename(self, cells: list[str], apps: list[str]) -> None:
        """Start from these names, in the order of their numbers."""
        self.cell_numbers = Numbering(cells, MOST_CELLS)
        self.app_numbers = Numbering(apps, MOST_APPS)
        self._keys = np.zeros((_KEY_SLOTS, 2), np.uint32)  # item key and app number, hashed
        self._listed = 0
        self._sorted: tuple[list[str], Array] = [], np.zeros(0, np.int64)
        self._list_new_apps()

    def numbered(self, usage: Usage) -> Array:
        """A copy of the rows in which cells and apps go by their numbers."""
        rows: Array = usage.rows.view(np.uint8).copy().view(usage.rows.dtype)
        rows["cell"] = self.cell_numbers.numbers(usage.cells)
        rows["app"] = self.app_numbers.numbers(usage.apps)
        if self._listed < len(self.app_numbers):
            self._list_new_apps()
        _number_next_apps(rows, self._keys)
        return rows

    def cells(self) -> tuple[list[str], Array]:
        """The cells' names by number, and their numbers in the order of their names."""
        if len(self._sorted[0]) < len(self.cell_numbers):
            names = list(self.cell_numbers)
            self._sorted = names, np.array(sorted(range(len(names)), key=names.__getitem__))
        return self._sorted

    def _list_new_apps(self) -> None:
        first = self._listed
        names = list(islice(self.app_numbers, first, None))
        self._listed = len(self.app_numbers)
        self.apps = grown(self.apps, self._listed)
        rates = [self._rates.rate_of(name or UNKNOWN_APP) for name in names]
        new = self.apps[first : self._listed]
        new["listed_class"] = [CLASSES.index(rate.traffic_class) for rate in rates]
        new["listed_rate"] = [(rate.downlink, rate.uplink) for rate in rates]
        _add_keys(self._keys, item_keys(names), first)


@compiled_in_place
def _slot_of(table: Array, key: int) -> int:
    slot = np.int64(key) % _KEY_SLOTS
    while table[slot, 0] != 0 and table[slot, 0] != key:
        slot = (slot + 1) % _KEY_SLOTS
    return int(slot)


@compiled_in_place
def _add_keys(table: Array, keys: Array, first: int) -> None:
    for index in range(len(keys)):
        slot = _slot_of(table, keys[index])
        table[slot, 0], table[slot, 1] = keys[index], first + index


@compiled_in_place
def _number_next_apps(rows: Array, table: Array) -> None:
    for row in rows:
        for place in range(NEXT_APPS):
            row.next[place] = table[_slot_of(table, row.next[place]), 1]
