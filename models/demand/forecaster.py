"""From one minute's usage rows to the forecasts made at its end."""

from typing import NamedTuple

import numpy as np

from nextcast.models.compiled import Array
from nextcast.models.demand.bands import SAMPLED_SCOPES, Bands, shapes_of
from nextcast.models.demand.calibration import Calibration
from nextcast.models.demand.catalogue import NO_CELL, Catalogue
from nextcast.models.demand.channels import (
    CHANNELS,
    LESSON_MINUTES,
    NOW,
    USERS,
    by_class,
    with_total,
)
from nextcast.models.demand.correction import SAMPLED_CELLS, Correction
from nextcast.models.demand.daily import DailyProfile
from nextcast.models.demand.phones import PRESENT_MS, Phones, apply_events
from nextcast.models.demand.protocol import MINUTE_MS
from nextcast.models.demand.scopes import Scopes, adjust
from nextcast.models.demand.settings import DemandSettings
from nextcast.models.demand.streams import StreamRates
from nextcast.models.demand.sweep import sweep
from nextcast.models.demand.terms import moment_at, write_terms
from nextcast.models.demand.usage import COUNTER, pick
from nextcast.models.demand.weights import SAMPLED_PHONES, TermWeights


class Outlook(NamedTuple):
    """The forecasts made at one minute, for the named cells, then any pool, then the network."""

    minute: int  # since the epoch
    cells: list[str]
    heads: Array  # [scope, USERS or ACTIVE]
    used: Array  # [scope, channel] in the minute before
    expected: Array  # [scope, horizon or NOW, channel]
    bands: Array  # [scope, horizon, class or total, link, MEAN to P90]


class Forecaster:
    """Its results depend only on which rows each minute holds, not on how they were gathered."""

    def __init__(self, settings: DemandSettings) -> None:
        self.catalogue = Catalogue(settings.rates)
        self.phones = Phones()
        self.weights = TermWeights()
        self.daily = DailyProfile()
        self.streams = StreamRates()
        self.correction = Correction()
        self.calibration = Calibration()
        self.bands = Bands()
        self.learns_from_phones = True  # otherwise only from totals
        self._min_cell_users = settings.min_cell_users

    def close(self, minute: int, rows: Array) -> Outlook | None:
        """Apply this minute's rows, in `Backlog`'s order. Returns None if no phone is present."""
        names, order = self.catalogue.cells()
        counters = rows["type"] == COUNTER
        events = pick(rows, ~counters) if counters.any() else rows
        used, expected, heads = self._add_up(minute, events, len(names))
        live = order[((heads[:, USERS] > 0) | used.any(1))[order]]
        if not len(live):
            return None
        traffic = np.einsum("ckl->cl", by_class(used))
        self.daily.add(minute, used[live].sum(0), heads[:, USERS].sum())
        self.calibration.observe(minute, traffic)
        if len(events) < len(rows):
            self.calibration.count(pick(rows, counters))
        self.correction.observe(traffic[:, 0] + traffic[:, 1])
        now = minute + 1
        lesson = now % LESSON_MINUTES == 0
        if lesson:
            self.correction.learn(now)
            sampled = _sample(live, SAMPLED_CELLS, now)
            self.correction.open_lesson(now, by_class(expected[:, :NOW]).sum((2, 3)), sampled)
        scales = self.calibration.scales(live)
        adjust(used, expected, live, self.correction.factors(live), scales)

        large = (heads[live, USERS] >= self._min_cell_users) & (live != NO_CELL)
        pooled = heads[live[~large], USERS].sum() >= self._min_cell_users
        scopes = Scopes(live[large], live[~large], bool(pooled and large.any()))
        scope_used, scope_expected = scopes.sums(used), scopes.sums(expected)
        scope_scales = scopes.ones_beyond(scales[large])
        shapes = shapes_of(scope_expected, self.streams.rates, scope_scales, self.bands.common())
        used[NO_CELL] = scope_used[-1]
        self.bands.observe(with_total(by_class(used)))
        if lesson:
            self.bands.learn(now)
            chosen = _sample(np.arange(len(scopes.cells)), SAMPLED_SCOPES - 1, now)
            numbers = np.append(scopes.cells[chosen], NO_CELL)
            self.bands.open_lesson(now, numbers, shapes[np.append(chosen, -1)])
        cells = [names[cell] for cell in scopes.cells.tolist()]
        bands = self.bands.around(shapes, len(cells))
        return Outlook(now, cells, scopes.sums(heads), scope_used, scope_expected, bands)

    def _add_up(self, minute: int, events: Array, cells: int) -> tuple[Array, Array, Array]:
        """Each cell's demand in this minute, its expected demand, and its head counts."""
        used, heads = np.zeros((cells, CHANNELS)), np.zeros((cells, 2), np.int64)
        expected = np.zeros((cells, NOW + 1, CHANNELS))
        apps, learn, now = self.catalogue.apps, self.learns_from_phones, minute + 1
        if len(events):
            places = self.phones.rows_for(events["user"])
            if apply_events(self.phones.table, places, events, minute, apps, used, learn):
                self.phones.forget(self.phones.table["last_arrival"] == 0)
        table, time = self.phones.table, now * MINUTE_MS
        moment = moment_at(time, apps, *self.daily.at(now))
        sweep(table, moment, self.weights.by_channel(), used, expected, heads)
        self.streams.observe(table, time, apps)
        if learn and now % LESSON_MINUTES == 0:
            self.weights.learn(now, table)
            present = np.flatnonzero((table["seen"] > time - PRESENT_MS) & (table["user"] != 0))
            sampled = _sample(present, SAMPLED_PHONES, now)
            lesson = self.weights.open_lesson(now, table, sampled)
            write_terms(table, sampled, moment, lesson)
        return used, expected, heads


def _sample(population: Array, size: int, minute: int) -> Array:
    """Up to `size` evenly spaced members, and other ones at the next lesson."""
    stride = max(-(-len(population) // size), 1)
    return np.ascontiguousarray(population[minute // LESSON_MINUTES % stride :: stride])
