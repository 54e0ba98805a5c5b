"""The agents that turn app and call events into predictions."""

import logging
import math
import time
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

import numpy as np

from nextcast.models.batch import EventBatch
from nextcast.models.engine.engine import Engine
from nextcast.models.engine.model import Model
from nextcast.models.events import AppEvent, CallEvent, Event, Kind
from nextcast.producers.partitioning import partitions_of
from nextcast.producers.record_batch import record_batches
from nextcast.stream_app.worker.delivery import Fetch
from nextcast.stream_app.worker.intake import sort_out
from nextcast.stream_app.worker.rejected import Rejected
from nextcast.stream_app.worker.state import Applied, Users

if TYPE_CHECKING:
    from nextcast.stream_app.worker.worker import Worker

log = logging.getLogger(__name__)


class Predict:
    """The agent of one stream."""

    def __init__(self, worker: Worker, kind: Kind) -> None:
        self._worker = worker
        self._kind = kind
        self._warned_at = -math.inf

    async def __call__(self, fetches: AsyncIterator[Fetch[Users]]) -> None:
        worker = self._worker
        async for fetch in fetches:
            runs, rejected = await sort_out(fetch, self._kind, worker.partitions, worker.decode)
            for run in runs:
                applied = await fetch.state.apply(run)
                if not fetch.repeat:
                    await self._publish(applied)
            if rejected and not fetch.repeat:
                await self._reject(rejected)

    async def _publish(self, applied: Applied) -> None:
        worker, kind, step = self._worker, self._kind, applied.step
        if applied.backfill:
            worker.counts["backfilled", kind] += len(applied.batch)
        else:
            topic = worker.connection.predictions_topic(kind)
            keys = applied.prediction_keys()
            await worker.outbox.send(topic, keys, step.texts(), applied.partition)
            worker.counts["predictions", kind] += len(keys)
        worker.counts["events", kind] += len(applied.batch)
        worker.counts["ignored", kind] += len(applied.batch) - int(np.count_nonzero(step.accepted))
        for observe in worker.observers:
            observe(applied)

    async def _reject(self, rejected: list[Rejected]) -> None:
        worker = self._worker
        await worker.reject(rejected)
        worker.counts["rejected", self._kind] += len(rejected)
        if time.monotonic() - self._warned_at > 60:
            self._warned_at = time.monotonic()
            log.warning(
                "Rejecting records of %s (%d so far); see `nextcast tail rejected --from-start`",
                rejected[0].topic,
                worker.counts["rejected", self._kind],
            )


def warm_up(model: Model) -> None:
    """Load the compiled code now: in the group, that pause would look like a dead worker."""
    events: list[Event] = [
        AppEvent("u", second * 1000, f"a{second % 3}")
        if model.kind == "app"
        else CallEvent("u", second * 1000, f"c{second % 3}", "out")
        for second in range(model.handover + 2)
    ]
    batch = EventBatch.from_events(events, 0)
    partitions_of(batch.users, 1)
    engine = Engine(model.kind)
    engine.step(batch.take(slice(1)))
    engine.model = model  # as a swap, which has code of its own
    step = engine.step(batch)
    list(record_batches([b"u"] * len(step), step.texts()))
    for key, value in engine.take_changes():
        engine.restore(key, value)
    engine.expire(1, 1)
