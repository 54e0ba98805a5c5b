"""What each phone is doing, and the traffic that this comes to."""

import math
from typing import Any

import numpy as np

from nextcast.models.batch import ABSENT, APP, CALL_MISSED, ERASE, IDLE
from nextcast.models.compiled import Array, compiled_in_place
from nextcast.models.demand.catalogue import NO_CELL, VOICE_APP
from nextcast.models.demand.channels import (
    CALLS,
    CALLS_CHANNEL,
    CHANNELS,
    CLASS_COUNT,
    LINK_COUNT,
    MEASURES,
    SCREENS,
    SCREENS_CHANNEL,
    TRAFFIC,
    grown,
)
from nextcast.models.demand.pricing import class_of, measure, rate_of
from nextcast.models.demand.protocol import (
    DAY_MINUTES,
    MINUTE_MS,
    SCREEN_CAP_MS,
    SCREEN_CAP_WITHOUT_IDLE_MS,
    SECOND_MS,
)
from nextcast.models.demand.usage import CERTAIN, NEXT_APPS
from nextcast.models.demand.vectors import set_scaled
from nextcast.models.predictions import HORIZONS

PRESENT_MS = 12 * 60 * MINUTE_MS  # a phone counts in its last cell for this long after an event
RECENT_KEPT = math.exp(-1 / 4)  # each minute
HABIT_KEPT = math.exp(-1 / (3 * DAY_MINUTES))
_USUAL_CALL_MS, _LONGEST_CALL_MS = 2 * MINUTE_MS, 120 * MINUTE_MS
_DWELL_KEPT, _APP_DWELL_KEPT = 0.97, 0.999  # at each further stretch
_WITHIN = len(HORIZONS)

PHONE = np.dtype(
    [
        ("user", "u8"),  # zero where the row is free
        ("seen", "i8"),  # the time of the last event
        ("booked", "i8"),  # the time up to which traffic has been counted
        ("screen_from", "i8"),
        ("screen_until", "i8"),  # the cap, until an event ends it sooner
        ("app_predicted", "i8"),
        ("call_from", "i8"),
        ("call_until", "i8"),
        ("cell", "i4"),
        ("app", "i4"),
        ("familiarity", "f4"),  # from 0 to 1 as `habit` fills
        ("reports_idle", "?"),
        ("next", "i4", (NEXT_APPS,)),
        ("p", "f4", (NEXT_APPS,)),
        ("app_within", "f4", (_WITHIN,)),
        ("call_within", "f4", (_WITHIN,)),
        ("recent", "f4", (CHANNELS,)),  # decayed sums of the phone's minutes
        ("habit", "f4", (CHANNELS,)),
        ("total", "f8", (MEASURES,)),  # undecayed sums
        ("dwell", "f4", (CLASS_COUNT, 2)),  # as an app's, by class
        ("joined", "i8"),  # the minute in which the row was taken
        ("first_arrival", "i8"),
        ("last_arrival", "i8"),
    ],
    align=True,
)


class Phones:
    """One row for each user, under the hash of their id."""

    def __init__(self) -> None:
        self.table = np.zeros(0, PHONE)
        self.index()

    def index(self) -> None:
        users = self.table["user"].copy()
        taken, self._free = np.flatnonzero(users), np.flatnonzero(users == 0)
        self._rows = taken[np.argsort(users[taken])]
        self._users = users[self._rows]  # ascending

    def __len__(self) -> int:
        return len(self._users)

    def rows_for(self, users: Array) -> Array:
        """A new user gets the first free row."""
        users = np.ascontiguousarray(users)
        places = self._users.searchsorted(users)
        new = users[self._users.take(places, mode="clip") != users] if len(self) else users
        if len(new):
            self._admit(np.unique(new))
            places = self._users.searchsorted(users)
        rows: Array = self._rows[places]
        return rows

    def forget(self, mask: Array) -> None:
        if (gone := mask[self._rows]).any():
            rows = self._rows[gone]
            self.table.view(np.uint8).reshape(len(self.table), -1)[rows] = 0
            self._free = np.union1d(self._free, rows)
            self._users, self._rows = self._users[~gone], self._rows[~gone]

    def _admit(self, users: Array) -> None:
        size, self.table = len(self.table), grown(self.table, len(self) + len(users))
        free = np.append(self._free, np.arange(size, len(self.table)))
        rows, self._free = np.split(free, [len(users)])
        self.table["user"][rows] = users
        places = self._users.searchsorted(users)
        self._users = np.insert(self._users, places, users)
        self._rows = np.insert(self._rows, places, rows)


@compiled_in_place
def apply_events(
    phones: Array, places: Array, rows: Array, minute: int, apps: Array, used: Array, learn: bool
) -> int:
    """Apply a minute's events, adding to `used` [cell, channel]. Returns how many erased a user."""
    erased = 0
    for index in range(len(rows)):
        phone, row = phones[places[index]], rows[index]
        if row.type == ERASE:
            erased += 1
            _clear(phones[places[index] : places[index] + 1].view(np.uint64))
            continue
        if not phone.last_arrival:
            phone.joined, phone.first_arrival = minute, row.arrival
        phone.last_arrival = max(phone.last_arrival, row.arrival, 1)
        # A late event takes effect now: the minutes before have been published.
        phone.booked = max(phone.booked, minute * MINUTE_MS)
        book(phone, max(row.time, phone.booked), apps, used)
        time = max(row.time, phone.seen)
        if learn and phone.call_until <= phone.seen < time <= phone.screen_until:
            measure(apps[phone.app], row, (time - phone.seen) / SECOND_MS)
        if row.cell != NO_CELL:
            phone.cell = row.cell
        if row.type <= IDLE:
            _switch(phone, row, time, apps, learn)
        else:
            _call(phone, row, used)
        phone.seen = time
    return erased


@compiled_in_place
def _clear(words: Array) -> None:
    for index in range(1, len(words)):  # the row stays the user's until the minute is over
        words[index] = 0


@compiled_in_place
def _switch(phone: Any, row: Any, time: int, apps: Array, learn: bool) -> None:
    was_on = time < phone.screen_until
    if not (was_on and row.type == APP and row.app == phone.app):
        if was_on:
            seconds = (time - phone.screen_from) / SECOND_MS
            _note_dwell(phone.dwell[class_of(apps[phone.app])], seconds, _DWELL_KEPT)
            if learn:
                _note_dwell(apps[phone.app].dwell[:], seconds, _APP_DWELL_KEPT)
        phone.screen_from = time
    if row.type == IDLE:
        phone.reports_idle, phone.screen_until = True, min(phone.screen_until, time)
        return
    cap = SCREEN_CAP_MS if phone.reports_idle else SCREEN_CAP_WITHOUT_IDLE_MS
    phone.app, phone.screen_until, phone.app_predicted = row.app, time + cap, time
    for place in range(NEXT_APPS):
        phone.next[place], phone.p[place] = row.next[place], row.p[place] / CERTAIN
    for horizon in range(_WITHIN):
        phone.app_within[horizon] = row.within[horizon] / CERTAIN


@compiled_in_place
def _note_dwell(dwell: Array, seconds: float, kept: float) -> None:
    dwell[0] = kept * dwell[0] + seconds
    dwell[1] = kept * dwell[1] + seconds * seconds


@compiled_in_place
def _call(phone: Any, row: Any, used: Array) -> None:
    for horizon in range(_WITHIN):
        phone.call_within[horizon] = row.within[horizon] / CERTAIN
    phone.call_from = max(phone.call_from, row.time)
    # Phones often report a call when it ends. It then runs from now, so its traffic still counts.
    if row.type != CALL_MISSED and row.time > phone.booked - _LONGEST_CALL_MS:
        length = _USUAL_CALL_MS if row.duration == ABSENT else row.duration * SECOND_MS
        end = phone.booked + int(min(length, _LONGEST_CALL_MS))
        phone.call_until = max(phone.call_until, end)
        _add(phone, CALLS_CHANNEL, CALLS, 1.0, used)


@compiled_in_place
def book(phone: Any, until: int, apps: Array, used: Array) -> None:
    """Count the phone's traffic up to a time in the open minute, as a mean over that minute."""
    on_screen = (min(until, phone.screen_until) - phone.booked) / MINUTE_MS
    if on_screen > 0:
        _add(phone, SCREENS_CHANNEL, SCREENS, on_screen, used)
        _add_traffic(phone, apps[phone.app], on_screen, used)
    in_call = (min(until, phone.call_until) - phone.booked) / MINUTE_MS
    if in_call > 0:
        _add_traffic(phone, apps[VOICE_APP], in_call, used)
    phone.booked = until


@compiled_in_place
def fade(phone: Any) -> None:
    """Age the phone's decayed sums by a minute."""
    set_scaled(phone.recent[:], RECENT_KEPT, phone.recent[:])
    set_scaled(phone.habit[:], HABIT_KEPT, phone.habit[:])
    phone.familiarity = 1 - (1 - phone.familiarity) * HABIT_KEPT


@compiled_in_place
def _add_traffic(phone: Any, app: Any, share: float, used: Array) -> None:
    for link in range(LINK_COUNT):
        _add(phone, class_of(app) * LINK_COUNT + link, TRAFFIC, share * rate_of(app, link), used)


@compiled_in_place
def _add(phone: Any, channel: int, measured: int, amount: float, used: Array) -> None:
    used[phone.cell, channel] += amount
    phone.recent[channel] += amount
    phone.habit[channel] += amount
    phone.total[measured] += amount
