"""Sends records in whole batches, and knows which Kafka has yet to acknowledge."""

import asyncio
import time
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError
from aiokafka.partitioner import murmur2

from nextcast.models.errors import NextcastError
from nextcast.models.wall_clock import now_ms
from nextcast.producers.connection import Connection
from nextcast.stream_app.worker.internals import build_batch

BATCH_BYTES = 900_000  # under the 1 MB that Kafka takes by default
_RECORD_OVERHEAD = 16


def new_producer(connection: Connection, **settings: Any) -> AIOKafkaProducer:
    """An idempotent producer for `batches`, which does the splitting by size."""
    return AIOKafkaProducer(
        **connection.aiokafka(), enable_idempotence=True, max_batch_size=2**30, **settings
    )


def batches(
    producer: AIOKafkaProducer, keys: Sequence[bytes], values: Sequence[bytes | None]
) -> Iterator[Any]:
    """The records in order, as batches that Kafka will take."""
    now = now_ms()
    size = len(b"".join(keys)) + sum(map(len, filter(None, values)))
    if size + len(keys) * _RECORD_OVERHEAD <= BATCH_BYTES:
        if keys:
            yield build_batch(producer, keys, values, now)
        return
    sizes = (len(k) + len(v or b"") + _RECORD_OVERHEAD for k, v in zip(keys, values, strict=True))
    before = list(accumulate(sizes, initial=0))
    start = 0
    while start < len(keys):
        stop = max(start + 1, bisect_right(before, before[start] + BATCH_BYTES) - 1)
        yield build_batch(producer, keys[start:stop], values[start:stop], now)
        start = stop


class Outbox:
    """Everything that the worker emits. One failed send fails every later flush."""

    def __init__(self, connection: Connection, on_failure: Callable[[Exception], None]) -> None:
        self._producer = new_producer(connection)
        self._on_failure = on_failure
        self._started = asyncio.Event()
        self._unacknowledged: dict[asyncio.Future[Any], tuple[str, float]] = {}  # topic, time sent
        self._failure: NextcastError | None = None

    async def start(self) -> None:
        await self._producer.start()
        self._started.set()

    async def close(self) -> None:
        await self._producer.stop()

    async def send(
        self,
        topic: str,
        keys: Sequence[bytes],
        values: Sequence[bytes],
        partition: int | None = None,
    ) -> None:
        """Queue records, by default each on its key's partition. Waits while Kafka is behind."""
        await self._started.wait()
        if partition is None:
            count = len(await self._producer.partitions_for(topic))
            rows = defaultdict(list)
            for row, key in enumerate(keys):
                rows[(murmur2(key) & 0x7FFFFFFF) % count if count > 1 else 0].append(row)
            for target, chosen in rows.items():
                await self.send(
                    topic, [keys[r] for r in chosen], [values[r] for r in chosen], target
                )
            return
        for batch in batches(self._producer, keys, values):
            try:
                sent = await self._producer.send_batch(batch, topic, partition=partition)
            except KafkaError as error:
                raise self._fail(topic, error) from None
            self._unacknowledged[sent] = topic, time.monotonic()
            sent.add_done_callback(self._settle)

    async def flush(self) -> None:
        """Return once Kafka has acknowledged all that was queued before this call."""
        if self._unacknowledged:
            await asyncio.wait(list(self._unacknowledged))
        if self._failure:
            raise self._failure

    def silence(self) -> float:
        """Seconds for which the oldest batch has gone unacknowledged."""
        oldest = next(iter(self._unacknowledged.values()), None)
        return time.monotonic() - oldest[1] if oldest else 0.0

    def _settle(self, sent: asyncio.Future[Any]) -> None:
        topic, _ = self._unacknowledged.pop(sent)
        if error := asyncio.CancelledError() if sent.cancelled() else sent.exception():
            self._fail(topic, error)

    def _fail(self, topic: str, error: BaseException) -> NextcastError:
        self._failure = self._failure or NextcastError(
            f"Kafka did not take records for {topic} ({type(error).__name__}); nothing is lost: "
            "check that topic and start the worker again"
        )
        self._on_failure(self._failure)
        return self._failure
