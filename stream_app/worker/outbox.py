"""Sends records in whole batches, and knows which Kafka has yet to acknowledge."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError
from aiokafka.partitioner import murmur2

from nextcast.models.errors import NextcastError
from nextcast.producers.connection import Connection
from nextcast.producers.record_batch import Values
from nextcast.stream_app.worker.internals import batches


def new_producer(connection: Connection, **settings: Any) -> AIOKafkaProducer:
    return AIOKafkaProducer(**connection.aiokafka(), enable_idempotence=True, **settings)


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

    async def send_by_key(self, topic: str, keys: Sequence[bytes], values: Sequence[bytes]) -> None:
        """As `send`, with each record on its key's partition."""
        await self._started.wait()
        count = len(await self._producer.partitions_for(topic))
        rows = defaultdict(list)
        for row, key in enumerate(keys):
            rows[(murmur2(key) & 0x7FFFFFFF) % count if count > 1 else 0].append(row)
        for target, chosen in rows.items():
            await self.send(topic, [keys[r] for r in chosen], [values[r] for r in chosen], target)

    async def send(self, topic: str, keys: Sequence[bytes], values: Values, partition: int) -> None:
        """Queue records. Waits while Kafka is behind."""
        await self._started.wait()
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
