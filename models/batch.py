"""Events in columns: what readers and the worker hand to the engine."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime, timedelta, timezone
from itertools import chain
from typing import Any, Self

import numpy as np

from nextcast.models.compiled import Array
from nextcast.models.events import (
    LAST_MILLISECOND,
    MAX_NAME_BYTES,
    AppEvent,
    CallEvent,
    Direction,
    EraseEvent,
    Event,
    IdleEvent,
    Kind,
)

# Codes in the `type` column. A call's code gives its direction.
APP, IDLE, CALL_OUT, CALL_IN, CALL_MISSED, ERASE = range(6)
CALL_TYPES: dict[Direction, int] = {"out": CALL_OUT, "in": CALL_IN, "missed": CALL_MISSED}
_DIRECTIONS = {code: direction for direction, code in CALL_TYPES.items()}
ABSENT = -1  # in `duration`, `bytes_down` and `bytes_up`

NUMBERS = np.dtype(
    [
        ("time", "<i8"),  # epoch milliseconds
        ("arrival", "<i8"),  # epoch milliseconds at which the event reached us
        ("duration", "<f8"),  # seconds
        ("bytes_down", "<i8"),
        ("bytes_up", "<i8"),
        ("utc_offset", "<i4"),  # minutes east of UTC
        ("type", "<i4"),
    ]
)
_pack_numbers = struct.Struct("<qqdqqii").pack  # one row of NUMBERS
_EPOCH = datetime.fromtimestamp(0, UTC)
_EPOCH_DAY = _EPOCH.toordinal()
_MILLISECOND = timedelta(milliseconds=1)
_MINUTE = timedelta(minutes=1)


def split_time(time: datetime | int) -> tuple[int, int]:
    """Epoch milliseconds, and the offset from UTC in minutes. A datetime must have a zone."""
    if isinstance(time, int):
        return time, 0
    # By its parts, since subtracting and dividing times takes twice as long.
    zone: Any = time.tzinfo
    shift = zone.utcoffset(time)
    east = shift.days * 86_400 + shift.seconds
    hours = (time.toordinal() - _EPOCH_DAY) * 24 + time.hour
    seconds = hours * 3600 + time.minute * 60 + time.second - east
    return seconds * 1000 + time.microsecond // 1000, east // 60


def join_time(milliseconds: int, utc_offset: int) -> datetime:
    return (_EPOCH + milliseconds * _MILLISECOND).astimezone(timezone(utc_offset * _MINUTE))


@dataclass(frozen=True, slots=True)
class EventBatch:
    """Events in the order in which they apply. An absent text is the empty string."""

    users: list[str]
    items: list[str]  # the app or the contact
    cells: list[str]
    event_ids: list[str]
    numbers: Array  # of dtype NUMBERS

    def __len__(self) -> int:
        return len(self.users)

    @classmethod
    def from_events(cls, events: Sequence[Event], arrival: int | Sequence[int] | Array) -> Self:
        users, items, cells, event_ids, rows = [], [], [], [], []
        arrivals = [arrival] * len(events) if isinstance(arrival, int) else arrival
        for event, arrived in zip(events, arrivals, strict=True):
            duration = down = up = cell = event_id = None
            if isinstance(event, AppEvent):
                item, code = event.app, APP
            elif isinstance(event, CallEvent):
                item, code, duration = event.contact, CALL_TYPES[event.direction], event.duration
            else:
                item, code = "", IDLE if isinstance(event, IdleEvent) else ERASE
            if not isinstance(event, EraseEvent):
                cell, event_id = event.cell, event.event_id
                down, up = event.bytes_down, event.bytes_up
            users.append(event.user)
            items.append(item)
            cells.append("" if cell is None else str(cell))
            event_ids.append("" if event_id is None else str(event_id))
            time, utc_offset = split_time(event.time)
            duration = ABSENT if duration is None else duration
            down, up = ABSENT if down is None else down, ABSENT if up is None else up
            rows.append(_pack_numbers(time, arrived, duration, down, up, utc_offset, code))
        return cls(users, items, cells, event_ids, np.frombuffer(bytearray().join(rows), NUMBERS))

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        texts = ([getattr(batch, field.name) for batch in batches] for field in fields(cls)[:-1])
        users, items, cells, event_ids = (list(chain.from_iterable(column)) for column in texts)
        numbers = np.concatenate([np.empty(0, NUMBERS), *(batch.numbers for batch in batches)])
        return cls(users, items, cells, event_ids, numbers)

    def to_events(self) -> list[Event]:
        columns = zip(*self._texts(), self.numbers.tolist(), strict=True)
        return [_event(*row) for row in columns]

    def take(self, rows: Array | slice) -> Self:
        """The events at these positions, in this slice or under this mask."""
        if isinstance(rows, slice):
            users, items, cells, event_ids = (column[rows] for column in self._texts())
        else:
            chosen = (np.flatnonzero(rows) if rows.dtype == bool else rows).tolist()
            users, items, cells, event_ids = ([c[i] for i in chosen] for c in self._texts())
        return type(self)(users, items, cells, event_ids, self.numbers[rows])

    def belongs_to(self, kind: Kind) -> Array:
        """A mask of the events that travel on this kind's topic. Erasures travel on both."""
        types = self.numbers["type"]
        mask: Array = (types <= IDLE) | (types == ERASE) if kind == "app" else types >= CALL_OUT
        return mask

    def of_kind(self, kind: Kind) -> Self:
        mask = self.belongs_to(kind)
        return self if mask.all() else self.take(mask)

    def faults(self) -> dict[int, str]:
        """Why events cannot be used, by position. The engine takes only batches with none."""
        reasons: dict[int, str] = {}
        texts = self.users + self.items + self.cells + self.event_ids
        joined = "".join(texts)
        fits = MAX_NAME_BYTES if joined.isascii() else _ALWAYS_FITS
        if "\0" in joined or (len(joined) > fits and max(map(len, texts)) > fits):
            names = ("user", "app or contact", "cell", "event_id")
            for name, column in zip(names, self._texts(), strict=True):
                for row, text in enumerate(column):
                    if "\0" in text:
                        reasons[row] = f"{name} holds a NUL character"
                    elif len(text.encode()) > MAX_NAME_BYTES:
                        reasons[row] = f"{name} is longer than {MAX_NAME_BYTES} bytes"
        if not all(map(str.strip, self.users)):
            reasons |= {r: "user is empty" for r, user in enumerate(self.users) if not user.strip()}
        if not all(map(str.strip, self.items)):
            for row, code in enumerate(self.numbers["type"].tolist()):
                if code != IDLE and code != ERASE and not self.items[row].strip():
                    reasons[row] = f"{'app' if code == APP else 'contact'} is empty"
        for row, time in enumerate(self.numbers["time"].tolist()):
            if not 0 <= time <= LAST_MILLISECOND:
                reasons[row] = "time is outside the years 1970 to 9999"
        return reasons

    def _texts(self) -> tuple[list[str], list[str], list[str], list[str]]:
        return self.users, self.items, self.cells, self.event_ids


_ALWAYS_FITS = MAX_NAME_BYTES // 4  # characters, at four bytes each


def _event(user: str, item: str, cell: str, event_id: str, numbers: tuple[Any, ...]) -> Event:
    milliseconds, _, duration, bytes_down, bytes_up, utc_offset, code = numbers
    time = join_time(milliseconds, utc_offset)
    if code == ERASE:
        return EraseEvent(user, time)
    optional: dict[str, Any] = {
        "cell": cell or None,
        "event_id": event_id or None,
        "bytes_down": None if bytes_down == ABSENT else bytes_down,
        "bytes_up": None if bytes_up == ABSENT else bytes_up,
    }
    if code == APP:
        return AppEvent(user, time, item, **optional)
    if code == IDLE:
        return IdleEvent(user, time, **optional)
    seconds = None if duration == ABSENT else int(duration) if duration.is_integer() else duration
    return CallEvent(user, time, item, _DIRECTIONS[code], seconds, **optional)
