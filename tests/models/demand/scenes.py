"""Small populations, and the two ways of turning their events into demand records."""

from itertools import count

import numpy as np

from nextcast.models.batch import EventBatch
from nextcast.models.demand.records import Forecast, decode_demand
from nextcast.models.demand.reducer import Reducer
from nextcast.models.demand.replay import DemandReplay
from nextcast.models.demand.reports import decode_report, heartbeat, reports_of
from nextcast.models.demand.settings import DemandSettings
from nextcast.models.demand.usage import usage_of
from nextcast.models.engine.engine import Engine
from nextcast.models.events import AppEvent, IdleEvent
from nextcast.producers.partitioning import partitions_of

KINDS = ("app", "contact")
MINUTE = 60_000
NOON = 1_772_366_400_000  # 2026-03-01T12:00Z
YEAR_LATER = NOON + 365 * 1440 * MINUTE
VIDEO = 1_560_000  # YouTube's default downlink
DEFAULTS = DemandSettings()


def watching(users, minutes, cell="A", app="YouTube", start=NOON, name=None, **fields):
    """Phones that report their screens, and say each minute that the app is still on."""
    phones = [f"{name or cell}-{number}" for number in range(users)]
    return [IdleEvent(phone, start) for phone in phones] + [
        AppEvent(phone, start + minute * MINUTE, app, cell=cell, **fields)
        for minute in range(minutes)
        for phone in phones
    ]


def in_order(events, arrival=YEAR_LATER):
    return EventBatch.from_events(sorted(events, key=lambda event: event.time), arrival)


def replayed_lines(batch, settings=DEFAULTS, counters=(), size=10_000):
    engines, replay = {kind: Engine(kind) for kind in KINDS}, DemandReplay(settings, counters)
    chunks = []
    for first in range(0, len(batch), size):
        part = batch.take(slice(first, first + size))
        chunks += replay.feed(part, {k: engines[k].step(part.of_kind(k)) for k in KINDS})
    return b"".join([*chunks, *replay.finish()]).splitlines()


def replayed(events, settings=DEFAULTS, counters=()):
    return list(map(decode_demand, replayed_lines(in_order(events), settings, counters)))


def forecasts(records, where="network"):
    """By minutes since noon, for a cell, the pool or the network."""
    return {
        (round(record.time.timestamp() * 1000) - NOON) // MINUTE: record
        for record in records
        if isinstance(record, Forecast) and (record.cell or record.scope) == where
    }


class Partitions:
    """Engines and relays as in a worker, with a wall clock that the test moves."""

    def __init__(self, partitions=3, now=YEAR_LATER, settings=DEFAULTS):
        self.now, self.settings, self.count = now, settings, partitions
        self.engines = {f"{k}/{p}": Engine(k) for k in KINDS for p in range(partitions)}
        self.reducer = Reducer(settings, list(self.engines))
        self.lines = []
        self._offsets = count()

    @property
    def records(self):
        return list(map(decode_demand, self.lines))

    def reports(self, batch):
        """By source, for events that arrive now."""
        batch.numbers["arrival"] = self.now
        reports = {}
        for source, engine in self.engines.items():
            own = partitions_of(batch.users, self.count) == int(source.split("/")[1])
            part = batch.take(own & batch.belongs_to(engine.kind))
            usage, counted = usage_of(part, engine.step(part), engine.kind == "contact")
            offsets = np.array([next(self._offsets) for _ in part.users])[counted]
            reports[source] = list(reports_of(source, self.now, usage, offsets))
        return reports

    def deliver(self, reports):
        for report in reports:
            self.reducer.add(decode_report(report))
            while self.reducer.advance():
                self.lines += [
                    line for minute in self.reducer.forecasts() for line in minute.values
                ]

    def send(self, events):
        for reports in self.reports(EventBatch.from_events(events, 0)).values():
            self.deliver(reports)

    def wait(self, seconds, dead=()):
        for _ in range(0, seconds, 2):
            self.now += 2000
            self.deliver(heartbeat(s, self.now, self.now) for s in self.engines if s not in dead)
