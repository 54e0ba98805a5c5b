"""The recent past of the demand topic, in bounded memory. It does no I/O."""

from bisect import bisect_right
from collections import deque
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

import msgspec

from nextcast.models.demand.congestion import CongestionWatch
from nextcast.models.demand.records import Congestion, Forecast, Link, Scope, decode_demand
from nextcast.models.demand.settings import Capacities
from nextcast.stream_app.http.bodies import HISTORY_MINUTES, CellLoad
from nextcast.stream_app.kafka.recent_ids import RecentIds

KEPT_RECORDS = 25_000  # of about 3 KB each
_FOLLOWED_CELLS = 32  # the last ones asked for keep their whole history, however many there are
_FORGOTTEN = timedelta(minutes=HISTORY_MINUTES)


class Entry(NamedTuple):
    offset: int
    type: bytes
    scope: Scope
    cell: str | None
    time: datetime
    record: bytes


class Board:
    def __init__(self, capacities: Capacities, kept: int = KEPT_RECORDS) -> None:
        self.capacities = capacities
        self.time: datetime | None = None  # of the latest whole minute
        self.cells: list[CellLoad] = []  # of that minute, busiest first
        self.warnings: dict[tuple[str | None, Link], Congestion] = {}
        self.dropped = -1  # the last offset that `after` can no longer give
        self._kept = kept
        self._log: deque[Entry] = deque(maxlen=kept)
        self._series: dict[tuple[Scope, str | None], deque[Entry]] = {}
        self._arriving: dict[str, CellLoad] = {}
        self._followed: deque[str | None] = deque(maxlen=_FOLLOWED_CELLS)
        self._ids = RecentIds(8192)

    def add(self, offsets: Sequence[int], values: Sequence[bytes | None]) -> int:
        """Take records in the topic's order, and return how many were unreadable."""
        readable = []
        for offset, value in zip(offsets, values, strict=True):
            try:
                readable.append((offset, value or b"", decode_demand(value or b"")))
            except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
                continue
        for position in self._ids.admit([record.id for *_, record in readable]):
            offset, value, record = readable[position]
            kind = b"forecast" if isinstance(record, Forecast) else b"congestion"
            entry = Entry(offset, kind, record.scope, record.cell, record.time, value)
            if len(self._log) == self._kept:
                self.dropped = self._log[0].offset
            self._log.append(entry)
            if isinstance(record, Forecast):
                self._add_forecast(record, entry)
            elif record.state == "raised":
                self.warnings[record.cell, record.link] = record
            else:
                self.warnings.pop((record.cell, record.link), None)
        return len(values) - len(readable)

    def infer_warnings(self, forecasts: Sequence[bytes]) -> None:
        """Find, in the latest forecasts, the warnings that were raised before our first record."""
        watch = CongestionWatch(self.capacities)
        for forecast in map(decode_demand, forecasts):
            for warning in watch.see(forecast) if isinstance(forecast, Forecast) else ():
                self.warnings.setdefault((warning.cell, warning.link), warning)

    def latest_of_cells(self) -> list[bytes]:
        return [self._series["cell", load.cell][-1].record for load in self.cells]

    def series(self, scope: Scope, cell: str | None, minutes: int) -> list[bytes]:
        entries = self._series.get((scope, cell), ())
        if entries and minutes > 1 and cell not in self._followed:
            self._followed.append(cell)
        return [entry.record for entry in list(entries)[-minutes:]]

    def after(self, offset: int, most: int) -> list[Entry]:
        start = bisect_right(self._log, offset, key=attrgetter("offset"))
        return [self._log[place] for place in islice(range(start, len(self._log)), most)]

    def _add_forecast(self, forecast: Forecast, entry: Entry) -> None:
        entries = self._series.setdefault((entry.scope, entry.cell), deque(maxlen=HISTORY_MINUTES))
        if entries and entries[-1].time >= entry.time:  # the forecaster has started afresh
            entries.clear()
        entries.append(entry)
        if entry.cell is not None:
            share = max(1, self._kept // len(self._series))
            while len(entries) > share and entry.cell not in self._followed:
                entries.popleft()
            for soon in forecast.horizons[:1]:
                load = CellLoad(entry.cell, forecast.users, soon.downlink, soon.uplink)
                self._arriving[entry.cell] = load
        elif entry.scope == "network":
            self._end_minute(entry.time)

    def _end_minute(self, time: datetime) -> None:
        self._series = {
            k: s for k, s in self._series.items() if abs(time - s[-1].time) < _FORGOTTEN
        }
        loads = [load for cell, load in self._arriving.items() if ("cell", cell) in self._series]
        self.cells = sorted(loads, key=attrgetter("downlink.mean"), reverse=True)
        self.time, self._arriving = time, {}
