"""An idempotent producer that takes whole batches.

kafka-python's own producer makes a future and takes locks for every record. Here a compiled
builder fills each record batch, and kafka-python carries it to the broker.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np
from kafka import TopicPartition
from kafka.errors import KafkaError
from kafka.protocol.producer import InitProducerIdRequest, ProduceRequest

from nextcast.models.batch import EventBatch
from nextcast.models.compiled import Array
from nextcast.models.errors import NextcastError
from nextcast.models.events import KINDS
from nextcast.models.wall_clock import now_ms
from nextcast.producers.cluster import REQUEST_MS, Cluster, check
from nextcast.producers.connection import Connection
from nextcast.producers.logs.event_json import event_records
from nextcast.producers.partitioning import partitions_of
from nextcast.producers.record_batch import Headers, Values, record_batches
from nextcast.producers.topics import BACKFILL_HEADER, EVENT_TOPICS, ensure_topics

Records = tuple[Values, Values]  # keys and values
Routes = dict[TopicPartition, Array]  # the rows of a batch that go to each partition


@dataclass
class Progress:
    """How far one producer has come in one partition."""

    count: int = 0  # of its acknowledged records; Kafka knows a repeated batch by this number
    offset: int = 0  # its further records lie at or after this


class Sender:
    """A context manager that creates the event topics if need be. Not thread-safe.

    Each call returns once all replicas have its records, or raises `NextcastError`.
    """

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.progress: dict[TopicPartition, Progress] = defaultdict(Progress)
        self._failed = False

    def __enter__(self) -> Self:
        self.partition_counts = ensure_topics(self.connection, EVENT_TOPICS)
        with ExitStack() as cleanup, self._explained():
            self.cluster = cleanup.enter_context(Cluster(self.connection))
            self.cluster.follow(self.partition_counts)
            request = InitProducerIdRequest(transactional_id=None, max_version=1)
            identity = self.cluster.retry(lambda: check(self.cluster.ask(request)))
            self.producer: tuple[int, int] = identity.producer_id, identity.producer_epoch
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def route(self, batch: EventBatch) -> Routes:
        routes = {}
        for kind in KINDS:
            topic, belongs = self.connection.events_topic(kind), batch.belongs_to(kind)
            if belongs.any():
                partitions = partitions_of(batch.users, self.partition_counts[topic])
                for partition in np.unique(partitions[belongs]).tolist():
                    rows = np.flatnonzero(belongs & (partitions == partition))
                    routes[TopicPartition(topic, partition)] = rows
        return routes

    def send(self, batch: EventBatch, backfill: bool = False, routes: Routes | None = None) -> None:
        """Send events that have no `faults()`. Backfilled ones yield no predictions."""
        keys = np.array(list(map(str.encode, batch.users)), object)
        values = np.array(event_records(batch) if len(batch) else [], object)
        records = {
            partition: (keys[rows].tolist(), values[rows].tolist())
            for partition, rows in (self.route(batch) if routes is None else routes).items()
        }
        self._write(records, [(BACKFILL_HEADER, b"1")] if backfill else [])

    def send_records(
        self,
        topic: str,
        partition: int,
        keys: Sequence[bytes | None],
        values: Sequence[bytes | None],
        headers: Headers = (),
    ) -> None:
        """Send bytes as they are, to one partition of an event topic."""
        self._write({TopicPartition(topic, partition): (keys, values)}, headers)

    def _write(self, records: Mapping[TopicPartition, Records], headers: Headers) -> None:
        if self._failed:  # the broker may hold a batch that we have not counted
            raise NextcastError("this Sender has failed or was interrupted; open a new one")
        self._failed = True
        streams = {p: self._batches(p, columns, headers) for p, columns in records.items()}
        with self._explained():
            while batches := {p: b for p, stream in streams.items() for b in islice(stream, 1)}:
                self.cluster.retry(lambda: self._produce(batches))
        self._failed = False

    def _batches(
        self, partition: TopicPartition, records: Records, headers: Headers
    ) -> Iterator[tuple[bytes, int]]:
        """Record batches with their counts. Ask for the next once the last is acknowledged."""
        now = now_ms()
        for batch in record_batches(*records, headers):
            batch.seal(now, False, (*self.producer, self.progress[partition].count % 2**31))
            yield batch.data.tobytes(), batch.records

    def _produce(self, batches: dict[TopicPartition, tuple[bytes, int]]) -> None:
        """Send one batch per partition, and strike out each that is acknowledged."""
        topic_data = ProduceRequest.TopicProduceData
        for leader, partitions in self.cluster.by_leader(batches).items():
            topics = defaultdict(list)
            for partition in partitions:
                data, _ = batches[partition]
                entry = topic_data.PartitionProduceData(index=partition.partition, records=data)
                topics[partition.topic].append(entry)
            request = ProduceRequest(
                transactional_id=None,
                acks=-1,
                timeout_ms=REQUEST_MS,
                topic_data=[topic_data(name=n, partition_data=d) for n, d in topics.items()],
                max_version=9,
            )
            for topic in self.cluster.ask(request, leader).responses:
                for answer in map(check, topic.partition_responses):
                    partition = TopicPartition(topic.name, answer.index)
                    _, count = batches.pop(partition)
                    self.progress[partition].count += count
                    self.progress[partition].offset = answer.base_offset + count

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except KafkaError as error:
            cause = self.connection.explain(error)
            raise NextcastError(f"events were not acknowledged: {cause}") from None


def send_events(
    connection: Connection, batches: Iterable[EventBatch], backfill: bool = False
) -> None:
    """Send the events as they are. `nextcast send` also hides phone numbers and can resume."""
    with Sender(connection) as sender:
        for batch in batches:
            sender.send(batch, backfill)
