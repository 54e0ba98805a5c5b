"""Every private name of Faust and aiokafka that the worker relies on.

Both are pinned exactly, and tests/stream_app/worker/test_internals.py fails when one changes.
"""

import struct
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol

import faust
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.conn import AIOKafkaConnection, CloseReason
from aiokafka.consumer.fetcher import FetchResult
from aiokafka.protocol.produce import ProduceRequest_v7
from aiokafka.protocol.types import String
from faust.app import BootStrategy
from faust.tables import TableManager
from faust.transport.drivers import aiokafka as driver
from faust.types import TP
from faust.types.tuples import Message
from mode import Service

from nextcast.models.wall_clock import now_ms
from nextcast.producers.record_batch import RecordBatch, Values, record_batches

# aiokafka


class Record(Protocol):
    """A record as aiokafka's compiled parser yields it."""

    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes | None]]


class _RawFetches(OrderedDict[Any, Any]):
    def __setitem__(self, partition: Any, result: Any) -> None:
        if isinstance(result, FetchResult):
            result._partition_records._consumer_record = lambda _, record: record
        super().__setitem__(partition, result)


def yield_raw_records(consumer: AIOKafkaConsumer) -> None:
    """Make a started consumer return `Record`s, at a quarter of a `ConsumerRecord`'s cost."""
    consumer._fetcher._records = _RawFetches()


class _Builder:
    """Stands where a full BatchBuilder of aiokafka's would."""

    def __init__(self, batch: RecordBatch, transactional: bool) -> None:
        self._batch = batch
        self._transactional = transactional

    def _set_producer_state(self, producer_id: int, epoch: int, sequence: int) -> None:
        self._batch.seal(now_ms(), self._transactional, (producer_id, epoch, sequence))

    def _build(self) -> memoryview:
        return self._batch.data.data

    def record_count(self) -> int:
        return self._batch.records

    def size(self) -> int:
        return len(self._batch.data)

    def closed(self) -> bool:
        return True

    def close(self) -> None:
        """It takes no more records."""


def batches(producer: AIOKafkaProducer, keys: Sequence[bytes], values: Values) -> Iterator[Any]:
    """The records in order, for an idempotent producer's `send_batch`."""
    transactional = producer._txn_manager.transactional_id is not None
    return (_Builder(batch, transactional) for batch in record_batches(keys, values))


def _encode_produce_request(request: Any) -> bytes:
    """In one copy, where aiokafka makes one for each level of the schema."""
    fields = (request.required_acks, request.timeout, len(request.topics))
    parts = [_STRING.encode(request.transactional_id), struct.pack(">hii", *fields)]
    for topic, partitions in request.topics:
        parts += _STRING.encode(topic), struct.pack(">i", len(partitions))
        for partition, records in partitions:
            parts += struct.pack(">ii", partition, len(records)), records
    return b"".join(parts)


_STRING = String("utf-8")
ProduceRequest_v7.encode = _encode_produce_request  # the version that it speaks to Kafka 2.1 on


def _noticing_a_break(send: Callable[..., Any]) -> Callable[..., Any]:
    """uvloop raises RuntimeError on a closed socket, which would end aiokafka's tasks unseen."""

    def checked(link: Any, *arguments: Any, **named: Any) -> Any:
        if link._writer is not None and link._writer.is_closing():
            link.close(reason=CloseReason.CONNECTION_BROKEN)  # `send` then says so, and is retried
        return send(link, *arguments, **named)

    return checked


AIOKafkaConnection.send = _noticing_a_break(AIOKafkaConnection.send)
AIOKafkaConnection._send_sasl_token = _noticing_a_break(AIOKafkaConnection._send_sasl_token)


def generation_of(consumer: AIOKafkaConsumer) -> int:
    return int(consumer._coordinator.generation)


def knows_coordinator(consumer: AIOKafkaConsumer) -> bool:
    return consumer._coordinator.coordinator_id is not None


def rejoin(consumer: AIOKafkaConsumer) -> None:
    consumer._coordinator.request_rejoin()


# Faust


class Membership(Protocol):
    async def subscribe(self, topics: Iterable[str]) -> None: ...
    def assignment(self) -> set[TP]: ...


class _OnThisLoop(Service):
    """Stands where Faust's consumer thread would, whose hand-overs cost milliseconds."""

    def __init__(self, member: Membership) -> None:
        super().__init__()
        self.subscribe = member.subscribe
        self.assignment = member.assignment

    def close(self) -> None:
        """The member closes its own connections."""


class _Consumer(driver.Consumer):
    """Faust's view of the group member. Offsets are committed by the worker alone."""

    app: App

    def _new_consumer_thread(self) -> Any:
        return _OnThisLoop(self.app.member)

    async def commit(self, *_: Any, **__: Any) -> bool:
        return False

    async def verify_all_partitions_active(self) -> None:
        """The worker watches for stalls itself."""


class _Transport(driver.Transport):
    Consumer = _Consumer


class _Tables(TableManager):
    """Leaves recovery to each table's store.

    Faust's own stops every partition while any one recovers, reads a record at a time, and waits
    for ever at the marker that ends a transaction.
    """

    async def on_start(self) -> None:
        self._tables_finalized.set()
        self._tables_registered.set()

    async def on_stop(self) -> None:
        """The worker has closed the stores by now."""

    def on_partitions_revoked(self, revoked: set[TP]) -> None:
        """A store keeps its state until the next assignment says what is gone."""

    async def on_rebalance(
        self, assigned: set[TP], revoked: set[TP], newly_assigned: set[TP], generation_id: int = 0
    ) -> None:
        self.app.flow_control.resume()
        self.app.consumer.resume_flow()
        for table in self.values():
            await table.on_rebalance(assigned, revoked, newly_assigned, generation_id)
        self.app.on_rebalance_end()

    async def wait_until_recovery_completed(self) -> bool:
        return False


class _AsItIs(faust.Schema[Any, Any]):
    def loads_value(self, app: Any, message: Message, **_: Any) -> Any:
        return message.value


class _NoProducer(BootStrategy):
    enable_kafka_producer = False


class App(faust.App):
    """A Faust app whose messages are whole fetches. It has no web server and writes no files."""

    member: Membership
    consumer: _Consumer
    BootStrategy = _NoProducer

    def __init__(self, name: str) -> None:
        super().__init__(
            name,
            broker="kafka://",  # the member holds the real connection
            TableManager=_Tables,
            web_enabled=False,
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            stream_wait_empty=False,
        )

    def _new_transport(self) -> Any:
        return _Transport(self.conf.broker_consumer, self)

    def _create_directories(self) -> None:
        """State lives in memory and in Kafka."""

    def fetches(self, topic: str) -> faust.TopicT:
        return self.topic(topic, schema=_AsItIs(), acks=False)

    async def deliver(self, place: tuple[str, int], offset: int, delivery: Any) -> None:
        """Queue a delivery for its topic's agent."""
        generation = self.consumer_generation_id
        fields = (*place, offset, 0.0, 0, None, None, delivery, None, 0, 0)
        await self.topics.on_message(Message(*fields, generation_id=generation))

    async def revoke(self, partitions: set[TP]) -> None:
        self.on_rebalance_start()
        await self.consumer.on_partitions_revoked(partitions)

    async def assign(self, partitions: set[TP], generation: int) -> None:
        self.consumer_generation_id = generation
        await self.consumer.on_partitions_assigned(partitions, generation)


class Table(faust.Table[Any, Any]):
    """A Faust table over a store that is given, not looked up by URL."""

    def use_store(self, store: Any) -> None:
        self._data = store
