"""The reducer as a worker holds it: fed from a topic, run in a thread, and saved in a changelog."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

from nextcast.models.demand import snapshot
from nextcast.models.demand.publishing import Published
from nextcast.models.demand.reducer import Reducer
from nextcast.models.demand.reports import decode_report
from nextcast.models.demand.settings import DemandSettings
from nextcast.models.demand.usage import USAGE
from nextcast.stream_app.worker.changelog import Change
from nextcast.stream_app.worker.internals import Record
from nextcast.stream_app.worker.worker import Worker

log = logging.getLogger(__name__)

_ROUND_SECONDS = 0.4  # of closing minutes, after which new reports and a snapshot get their chance
_SEND_SECONDS = 0.05
_EXPIRY_SECONDS = 30
_MOST_OWED_BYTES = 32 * 2**20  # of usage; beyond this the worker's events wait for the reducer
# Always the same one: the allocator keeps each thread's largest minute, some 60 MB, for good.
_THREAD = ThreadPoolExecutor(1, "demand")


async def _in_thread[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    return await asyncio.wrap_future(_THREAD.submit(function, *arguments))


class ReducerState:
    """A large network's minute takes tens of milliseconds, so no prediction may wait for it.

    Fetches only queue their reports, and `work` applies them. A snapshot therefore names the offset
    that it has reached. It is stored in numbered parts, which one transaction replaces together.
    """

    def __init__(self, worker: Worker, settings: DemandSettings, sources: list[str]) -> None:
        self._worker = worker
        self._settings = settings
        self._sources = sources
        self._restored: dict[int, bytes] = {}
        self._saved_parts = 0
        self._expired_at = 0.0
        self._queue: list[Record] = []
        self._owed_bytes = 0  # in the queue, and in minutes that are due
        self._reached: int | None = None  # the offset of the first record not yet applied
        self._busy = asyncio.Lock()  # held while the reducer is used or its outputs are unsent

    def restore(self, key: bytes, value: bytes | None) -> None:
        if value is None:
            self._restored.pop(int.from_bytes(key), None)
        else:
            self._restored[int.from_bytes(key)] = value

    async def add(self, records: list[Record]) -> None:
        self._queue += records
        self._owed_bytes += sum(len(record.value or b"") for record in records)
        if self._owed_bytes > _MOST_OWED_BYTES:
            await self.work()

    async def work(self) -> bool:
        """Apply the queued reports and publish for one round. Returns whether minutes are left."""
        async with self._busy:
            records, self._queue, self._owed_bytes = self._queue, [], 0
            topic, end = self._worker.connection.topic("demand"), time.monotonic() + _ROUND_SECONDS
            due = await _in_thread(self._apply, records)
            while due and (time.monotonic() < end or self._reducer.overloaded()):
                (keys, values), due = await _in_thread(self._close_minutes)
                await self._worker.outbox.send(topic, keys, values, 0)
            if due:
                self._owed_bytes += len(self._reducer.timeline.backlog) * USAGE.itemsize
            return due

    async def snapshot(self) -> tuple[list[Change], int | None]:
        async with self._busy:
            if self._reached is None:
                return [], None
            parts = await _in_thread(snapshot.save, self._reducer)
            tombstones = [None] * (self._saved_parts - len(parts))
            self._saved_parts = len(parts)
            changes = [(n.to_bytes(4), part) for n, part in enumerate([*parts, *tombstones])]
            return changes, self._reached

    def take_changes(self) -> list[Change]:
        return []  # they all go into the snapshot

    async def tick(self, caught_up: bool) -> None:
        """The partitions' heartbeats move the reducer on."""

    @cached_property
    def _reducer(self) -> Reducer:
        reducer = Reducer(self._settings, self._sources)
        if parts := self._restored:
            snapshot.load(reducer, b"".join(parts[number] for number in sorted(parts)))
        self._saved_parts, self._restored = len(parts), {}
        return reducer

    def _apply(self, records: list[Record]) -> bool:
        """Returns whether a minute is due."""
        for record in records:
            if report := decode_report(record.value or b""):
                self._reducer.add(report)
            else:
                log.warning("Skipped a record on the usage topic that no worker wrote")
            self._reached = record.offset + 1
        if time.monotonic() - self._expired_at >= _EXPIRY_SECONDS:
            self._expired_at = time.monotonic()
            self._reducer.expire(int(self._worker.settings.expire_after * 1000))
        return self._reducer.advance()

    def _close_minutes(self) -> tuple[Published, bool]:
        """Some minutes' records, and whether more are due."""
        published, end = Published([], []), time.monotonic() + _SEND_SECONDS
        for keys, values in self._reducer.forecasts():
            published.keys.extend(keys)
            published.values.extend(values)
            if time.monotonic() > end:
                break
        return published, self._reducer.advance()
