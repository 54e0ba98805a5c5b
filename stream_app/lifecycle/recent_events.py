"""Reads one stream's recent events from Kafka for training, without the erased users'."""

import asyncio
import random
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError

from nextcast.models.engine.engine import Engine
from nextcast.models.engine.erasures import MARKER_PREFIX
from nextcast.models.errors import NextcastError
from nextcast.models.events import Kind
from nextcast.models.wall_clock import now_ms
from nextcast.producers.connection import Connection
from nextcast.producers.topics import topic_offsets
from nextcast.stream_app.lifecycle.sample import Sample
from nextcast.stream_app.worker.changelog import changelog_topic
from nextcast.stream_app.worker.delivery import Fetch
from nextcast.stream_app.worker.intake import Decode, sort_out

_PATIENCE_SECONDS = 60


class RecentEvents:
    """The records that arrived in the last `seconds`, up to the moment at which this is made."""

    def __init__(self, connection: Connection, kind: Kind, seconds: float, decode: Decode) -> None:
        self._connection, self._kind, self._decode = connection, kind, decode
        self._since = max(now_ms() - int(seconds * 1000), 0)
        self.topic = connection.events_topic(kind)
        self._changelog = changelog_topic(connection, kind)
        ends = topic_offsets(connection, [self.topic, self._changelog], "end")
        self._ends = {TopicPartition(*place): end for place, end in ends.items()}
        self._places = sorted(place for place in self._ends if place.topic == self.topic)
        if not self._places:
            raise NextcastError(
                f"Kafka at {connection.broker} has no topic {self.topic}; "
                "send events first, or check --topic-prefix"
            )
        self.mark = sum(self._ends[place] for place in self._places)  # grows with each record

    async def fill(self, sample: Sample) -> None:
        """Read whole partitions, in random order, until the sample has enough to choose from."""
        read, count = 0, len(self._places)
        async with self._consumer() as consumer:
            firsts = await consumer.offsets_for_times(dict.fromkeys(self._places, self._since))
            for place in random.Random(sample.seed).sample(self._places, count):
                if read >= sample.max_events or not firsts[place]:
                    continue
                markers = await self._erasure_markers(consumer, place.partition)
                async for records in self._read(consumer, place, firsts[place].offset):
                    read += len(records)
                    fetch: Fetch[Any] = Fetch(
                        None, self.topic, place.partition, records, repeat=False
                    )
                    runs, _ = await sort_out(fetch, self._kind, count, self._decode)
                    for run in runs:
                        sample.add(run.batch.take(~markers.is_erased(run.batch)), place.partition)

    async def _erasure_markers(self, consumer: Any, partition: int) -> Engine:
        """An erase event leaves the topic in time; the workers' marker outlives it."""
        markers, place = Engine(self._kind), TopicPartition(self._changelog, partition)
        if place in self._ends:
            async for records in self._read(consumer, place, 0):
                for record in records:
                    if (record.key or b"").startswith(MARKER_PREFIX):
                        markers.restore(record.key, record.value)
        return markers

    async def _read(self, consumer: Any, place: Any, position: int) -> AsyncIterator[list[Any]]:
        consumer.assign([place])
        consumer.seek(place, start := position)
        while position < self._ends[place]:
            fetched = []
            async with asyncio.timeout(_PATIENCE_SECONDS):
                while position == start:
                    fetched = (await consumer.getmany(timeout_ms=100)).get(place, [])
                    position = await consumer.position(place)
            start = position
            if records := [record for record in fetched if record.offset < self._ends[place]]:
                yield records

    @asynccontextmanager
    async def _consumer(self) -> AsyncIterator[Any]:
        # Uncommitted records are read too: no open checkpoint holds us up or hides an erasure.
        settings = {"auto_offset_reset": "earliest", "fetch_max_wait_ms": 20}
        consumer = AIOKafkaConsumer(**self._connection.aiokafka(), **settings)
        try:
            await consumer.start()
            yield consumer
        except (KafkaError, TimeoutError) as error:
            raise self._connection.explain(error) from None
        finally:
            await consumer.stop()
