"""Reports a partition's usage to the reducer."""

import numpy as np

from nextcast.models.batch import ERASE
from nextcast.models.compiled import Array
from nextcast.models.demand.reports import heartbeat, reports_of
from nextcast.models.demand.usage import Usage, usage_of
from nextcast.models.events import Kind
from nextcast.models.wall_clock import now_ms
from nextcast.stream_app.demand.topics import USAGE
from nextcast.stream_app.worker.state import Applied
from nextcast.stream_app.worker.worker import Worker

_FULL_REPORT = 256  # rows; a report for each small fetch would cost more than its rows
_STALE_MS = 2000  # by which "caught up" may be out of date


class Relay:
    """Reports one partition's events, at each tick and so before each checkpoint."""

    def __init__(self, worker: Worker, kind: Kind, partition: int) -> None:
        self._worker = worker
        self._source = f"{kind}/{partition}"
        self._frontier = 0
        self._waiting: list[tuple[Usage, Array]] = []  # with the rows' offsets
        self._waiting_rows = 0

    async def apply(self, applied: Applied) -> None:
        self._frontier = min(applied.records[-1].timestamp, now_ms())
        usage, counted = usage_of(applied.batch, applied.step, applied.kind == "contact")
        offsets = np.array(applied.offsets)[counted]
        if applied.backfill:  # history is no demand, but an erasure among it counts
            erasures = usage.rows["type"] == ERASE
            usage, offsets = usage.take(erasures), offsets[erasures]
        self._waiting.append((usage, offsets))
        self._waiting_rows += len(offsets)
        if self._waiting_rows >= _FULL_REPORT:
            await send_reports(self._worker, self._take_reports())

    async def tick(self, caught_up: bool) -> None:
        frontier = now_ms() - _STALE_MS if caught_up else self._frontier
        # In one batch: a second would hold up the stream until Kafka had taken the first.
        reports = [*self._take_reports(), heartbeat(self._source, now_ms(), frontier)]
        await send_reports(self._worker, reports)

    def _take_reports(self) -> list[bytes]:
        waiting, self._waiting, self._waiting_rows = self._waiting, [], 0
        if not waiting:
            return []
        usage = Usage.concatenate([usage for usage, _ in waiting])
        offsets = np.concatenate([offsets for _, offsets in waiting])
        return list(reports_of(self._source, now_ms(), usage, offsets))


async def send_reports(worker: Worker, reports: list[bytes]) -> None:
    await worker.outbox.send(worker.connection.topic(USAGE.name), [b""] * len(reports), reports, 0)
