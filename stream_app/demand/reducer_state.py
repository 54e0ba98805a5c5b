"""The reducer as a worker holds it: fed from a topic, and saved in a changelog."""

import asyncio
import logging
import time
from functools import cached_property

from nextcast.models.demand import snapshot
from nextcast.models.demand.publishing import Published
from nextcast.models.demand.reducer import Reducer
from nextcast.models.demand.reports import decode_report
from nextcast.models.demand.settings import DemandSettings
from nextcast.stream_app.worker.changelog import Change
from nextcast.stream_app.worker.worker import Worker

log = logging.getLogger(__name__)

_TURN_SECONDS = 0.4  # of closing minutes, after which other partitions and checkpoints get a turn
_SEND_SECONDS = 0.05
_EXPIRY_SECONDS = 30


class ReducerState:
    """A snapshot is stored in numbered parts, which one transaction replaces together."""

    def __init__(self, worker: Worker, settings: DemandSettings, sources: list[str]) -> None:
        self._worker = worker
        self._settings = settings
        self._sources = sources
        self._restored: dict[int, bytes] = {}
        self._saved_parts = 0
        self._expired_at = 0.0

    @cached_property
    def reducer(self) -> Reducer:
        reducer = Reducer(self._settings, self._sources)
        if parts := self._restored:
            snapshot.load(reducer, b"".join(parts[number] for number in sorted(parts)))
        self._saved_parts, self._restored = len(parts), {}
        return reducer

    def restore(self, key: bytes, value: bytes | None) -> None:
        if value is None:
            self._restored.pop(int.from_bytes(key), None)
        else:
            self._restored[int.from_bytes(key)] = value

    def take_changes(self) -> list[Change]:
        parts = snapshot.save(self.reducer)
        tombstones = [None] * (self._saved_parts - len(parts))
        self._saved_parts = len(parts)
        return [(number.to_bytes(4), part) for number, part in enumerate([*parts, *tombstones])]

    async def add(self, records: list[bytes | None]) -> None:
        for record in records:
            if report := decode_report(record or b""):
                self.reducer.add(report)
            else:
                log.warning("Skipped a record on the usage topic that no worker wrote")
        await self._publish()

    async def tick(self, caught_up: bool) -> None:
        if time.monotonic() - self._expired_at >= _EXPIRY_SECONDS:
            self._expired_at = time.monotonic()
            self.reducer.expire(int(self._worker.settings.expire_after * 1000))
        await self._publish()

    async def _publish(self) -> None:
        topic, end = self._worker.connection.topic("demand"), time.monotonic() + _TURN_SECONDS
        while self.reducer.advance():
            # A large network's minute takes tens of milliseconds, which lookups must not wait for.
            keys, values = await asyncio.to_thread(self._close_minutes)
            await self._worker.outbox.send(topic, keys, values, 0)
            if time.monotonic() > end and not self.reducer.overloaded():
                return

    def _close_minutes(self) -> Published:
        published, end = Published([], []), time.monotonic() + _SEND_SECONDS
        for keys, values in self.reducer.forecasts():
            published.keys.extend(keys)
            published.values.extend(values)
            if time.monotonic() > end:
                break
        return published
