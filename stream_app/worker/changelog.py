"""One partition of a compacted topic that holds state, with a single writer at a time."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

import msgspec
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import IllegalOperation

from nextcast.models.errors import NextcastError
from nextcast.models.events import Kind
from nextcast.models.versioned import decode_versioned
from nextcast.producers.connection import Connection
from nextcast.producers.topics import Topic
from nextcast.stream_app.worker.internals import Record, batches, yield_raw_records
from nextcast.stream_app.worker.outbox import new_producer

Change = tuple[bytes, bytes | None]  # a key and its new value; None deletes it

POSITION_KEY = b"\xff"  # not UTF-8, so never a user's id
POSITION_VERSION = 1
# Kafka compacts only closed segments, and recovery reads all that is not yet compacted.
CHANGELOG_CONFIG = {"segment.bytes": str(64 * 2**20), "min.cleanable.dirty.ratio": "0.3"}


def state_topic(kind: Kind) -> Topic:
    return Topic(f"{kind}-state", None, settings=CHANGELOG_CONFIG)


def changelog_topic(connection: Connection, kind: Kind) -> str:
    return connection.topic(state_topic(kind).name)


class Position(msgspec.Struct, frozen=True):
    """The last record of each checkpoint: which events the state before it has seen."""

    version: int = POSITION_VERSION
    offset: int = 0  # of the first event that it has not
    partitions: int = 0  # over which the users were spread; 0 before the first checkpoint

    def as_change(self) -> Change:
        return POSITION_KEY, msgspec.json.encode(self)


class Changelog:
    """Opening it fences every earlier writer: none of their transactions can commit after that."""

    def __init__(self, connection: Connection, topic: str, partition: int, patience: float) -> None:
        self.name = f"{topic} partition {partition}"
        self.position = Position()  # known once `read` has ended
        self._connection = connection
        self._place = TopicPartition(topic, partition)
        self._patience = patience
        self._producer = new_producer(connection, transactional_id=f"{topic}-{partition}")
        self._last_sent: asyncio.Future[object] | None = None  # None outside a transaction

    async def open(self) -> None:
        async with self._promptly():
            await self._producer.start()

    async def close(self) -> None:
        await self._producer.stop()

    async def read(self) -> AsyncIterator[list[Change]]:
        """Every committed change, oldest first. Only after `open` is the end really the end."""
        consumer = AIOKafkaConsumer(
            **self._connection.aiokafka(),
            isolation_level="read_committed",
            auto_offset_reset="earliest",
            fetch_max_wait_ms=20,
            max_partition_fetch_bytes=2 * 2**20,
        )
        try:
            async with self._promptly():
                await consumer.start()
                yield_raw_records(consumer)
                consumer.assign([self._place])
                end = (await consumer.end_offsets([self._place]))[self._place]
            while records := await self._next_records(consumer, end):
                changes = [(record.key or b"", record.value) for record in records]
                for key, value in changes:
                    if key == POSITION_KEY:
                        self.position = self._decode_position(value)
                yield [change for change in changes if change[0] != POSITION_KEY]
        finally:
            await consumer.stop()

    async def latest(self) -> dict[bytes, bytes]:
        """The last value of each key that is not deleted."""
        saved: dict[bytes, bytes | None] = {}
        async for changes in self.read():
            saved.update(changes)
        return {key: value for key, value in saved.items() if value is not None}

    async def write(self, changes: Sequence[Change]) -> None:
        """Add to the transaction, beginning one if need be. No reader sees this before `commit`."""
        topic, partition = self._place
        keys, values = [key for key, _ in changes], [value for _, value in changes]
        for batch in batches(self._producer, keys, values):
            async with self._promptly():
                if (previous := self._last_sent) is None:
                    await self._producer.begin_transaction()
                try:
                    sent = await self._producer.send_batch(batch, topic, partition=partition)
                except IllegalOperation:  # the transaction has failed, and its last batch says why
                    if previous:
                        await previous
                    raise
                sent.add_done_callback(lambda future: future.cancelled() or future.exception())
                self._last_sent = sent
                if previous:  # aiokafka would commit past a failed batch, so each is awaited
                    await previous

    async def commit(self) -> None:
        if self._last_sent:
            async with self._promptly():
                await self._last_sent
                await self._producer.commit_transaction()
            self._last_sent = None

    async def _next_records(self, consumer: AIOKafkaConsumer, end: int) -> list[Record]:
        """No records at the end, which is a position, as the last offsets can be markers."""
        async with self._promptly():
            # An open transaction holds `end` back, and the high watermark lies past it.
            while await consumer.position(self._place) < max(
                end, consumer.highwater(self._place) or 0
            ):
                if fetched := await consumer.getmany(timeout_ms=20):
                    return list(fetched[self._place])
        return []

    def _decode_position(self, value: bytes | None) -> Position:
        try:
            what = f"the checkpoint in {self.name}"
            return decode_versioned(value or b"", Position, what, POSITION_VERSION)
        except ValueError, RecursionError:
            raise NextcastError(f"{self.name} holds a damaged checkpoint") from None

    @asynccontextmanager
    async def _promptly(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(self._patience):
                yield
        except TimeoutError:
            raise NextcastError(
                f"{self.name} made no progress for {self._patience:g} s; check Kafka"
            ) from None
