"""Demand forecasts from a log, with no broker."""

from collections.abc import Iterator, Mapping, Sequence

from nextcast.models.batch import EventBatch
from nextcast.models.demand.congestion import CongestionWatch
from nextcast.models.demand.protocol import MINUTE_MS
from nextcast.models.demand.publishing import publish
from nextcast.models.demand.records import CellCounter
from nextcast.models.demand.settings import DemandSettings
from nextcast.models.demand.timeline import Timeline
from nextcast.models.demand.usage import usage_of, usage_of_counters
from nextcast.models.engine.step import Step
from nextcast.models.events import Kind


class DemandReplay:
    """Takes events in time order, and yields JSON Lines: the records that a worker would send."""

    def __init__(self, settings: DemandSettings, counters: Sequence[CellCounter] = ()) -> None:
        self.timeline = Timeline(settings)
        self.timeline.add(usage_of_counters(counters, 0))
        self._watch = CongestionWatch(settings.capacities)
        self._last_minute = -1

    def feed(self, batch: EventBatch, steps: Mapping[Kind, Step]) -> Iterator[bytes]:
        """Each step is the engine's for `batch.of_kind(kind)`."""
        for kind, step in steps.items():
            if len(step.accepted):
                usage, _ = usage_of(batch.of_kind(kind), step, kind == "contact")
                self.timeline.add(usage)
        if len(batch):
            self._last_minute = max(
                self._last_minute, int(batch.numbers["time"].max()) // MINUTE_MS
            )
        return self._lines(self._last_minute)

    def finish(self) -> Iterator[bytes]:
        """The forecasts at the end of the last event's minute."""
        return self._lines(self._last_minute + 1)

    def _lines(self, end: int) -> Iterator[bytes]:
        for outlook in self.timeline.close_until(end):
            yield b"\n".join([*publish(outlook, True, self._watch).values, b""])
