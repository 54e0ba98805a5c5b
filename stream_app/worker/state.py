"""The users of one partition of one stream: an engine, and what goes along with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Protocol

from nextcast.models.batch import EventBatch
from nextcast.models.engine.engine import Engine
from nextcast.models.engine.step import Step
from nextcast.models.events import Kind
from nextcast.models.wall_clock import now_ms
from nextcast.producers.topics import EVENT_RETENTION_MS
from nextcast.stream_app.worker.changelog import Change
from nextcast.stream_app.worker.intake import Run
from nextcast.stream_app.worker.internals import Record
from nextcast.stream_app.worker.settings import Settings

_EXPIRY_MS = 60_000  # between sweeps


@dataclass(frozen=True, slots=True)
class Applied:
    """Events that the engine has just taken, and what it made of them."""

    kind: Kind
    partition: int
    batch: EventBatch
    step: Step
    backfill: bool  # history that only warms the state
    records: list[Record]  # one for each event

    @property
    def offsets(self) -> list[int]:
        return list(map(attrgetter("offset"), self.records))

    def prediction_keys(self) -> list[bytes]:
        records = self.records
        return [records[row].key or b"" for row in self.step.rows.tolist()]


class Companion(Protocol):
    """Follows one partition. What it sends is acknowledged before the next checkpoint."""

    async def apply(self, applied: Applied) -> None: ...
    async def tick(self, caught_up: bool) -> None: ...


class Users:
    def __init__(
        self, engine: Engine, partition: int, companions: Sequence[Companion], settings: Settings
    ) -> None:
        self.engine = engine
        self.restore = engine.restore
        self.count_changed = engine.count_changed
        self._partition = partition
        self._companions = companions
        self._idle_ms = int(settings.expire_after * 1000)
        # A marker must outlast every event that it hides, however soon users expire.
        self._marker_ms = max(self._idle_ms, int(Settings.expire_after * 1000), EVENT_RETENTION_MS)
        self._sweep_every_ms = min(_EXPIRY_MS, self._idle_ms)
        self._swept_at = 0
        self._last_arrival = 0

    def take_changes(self) -> list[Change]:
        return self.engine.take_changes()

    def take_some_changes(self, limit: int) -> list[Change]:
        return self.engine.take_changes(limit)

    async def apply(self, run: Run) -> Applied:
        step = self.engine.step(run.batch)
        self._last_arrival = run.records[-1].timestamp
        applied = Applied(
            self.engine.kind, self._partition, run.batch, step, run.backfill, run.records
        )
        for companion in self._companions:
            await companion.apply(applied)
        return applied

    async def tick(self, caught_up: bool) -> None:
        if (now := now_ms()) - self._swept_at >= self._sweep_every_ms:
            self._swept_at = now
            # In a backlog, a user who looks idle may have events that we have yet to read. The
            # wall clock caps the rest, so that no record's timestamp can expire anyone early.
            reached = now if caught_up else min(now, self._last_arrival)
            self.engine.expire(reached - self._idle_ms, reached - self._marker_ms)
        for companion in self._companions:
            await companion.tick(caught_up)
