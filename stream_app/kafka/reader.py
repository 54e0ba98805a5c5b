"""Reading a whole topic, a fetch at a time, outside any consumer group."""

import math
import time
from collections.abc import Generator, Iterator
from typing import Any

from aiokafka.errors import CorruptRecordException
from aiokafka.record.memory_records import MemoryRecords
from kafka import TopicPartition
from kafka.errors import KafkaError, OffsetOutOfRangeError

from nextcast.models.errors import NextcastError
from nextcast.producers.cluster import Cluster
from nextcast.producers.connection import Connection
from nextcast.producers.topics import topic_offsets

Record = Any  # aiokafka's compiled record: .key, .value, .offset, .timestamp, .headers
_POLL_MS = 200


class TopicReader:
    """Its place is fixed when it is made, so nothing that is sent after that is missed.

    It waits for a topic that does not exist yet. It ends after `idle_exit` seconds without a
    record or, with `to_end`, where the topic ended when the reader was made.
    """

    def __init__(
        self,
        connection: Connection,
        topic: str,
        from_start: bool = False,
        idle_exit: float | None = None,
        to_end: bool = False,
    ) -> None:
        self._connection, self.topic = connection, topic
        self._patience = math.inf if idle_exit is None else idle_exit
        self._offsets = topic_offsets(connection, [topic], "start" if from_start else "end")
        self._ends = topic_offsets(connection, [topic], "end") if to_end else None

    @property
    def topic_exists(self) -> bool:
        return bool(self._offsets)

    def fetches(self) -> Generator[tuple[int, list[Record]]]:
        """Partition numbers with their next records. While there are none, the list is empty."""
        heard = time.monotonic()
        try:
            with Cluster(self._connection) as cluster:
                cluster.follow([self.topic])
                while self._ends is None or self._unread(self._ends):
                    quiet = True
                    for fetched in self._poll(cluster):
                        yield fetched
                        quiet, heard = False, time.monotonic()
                    if quiet:
                        if time.monotonic() - heard > self._patience:
                            return
                        yield 0, []
        except (KafkaError, CorruptRecordException) as error:
            raise self._connection.explain(error) from None

    def _unread(self, ends: dict[TopicPartition, int]) -> bool:
        return any(self._offsets.get(partition, 0) < end for partition, end in ends.items())

    def _poll(self, cluster: Cluster) -> Iterator[tuple[int, list[Record]]]:
        for partition in cluster.partitions(self.topic):
            self._offsets.setdefault(partition, 0)  # one that is newer than this reader
        if not self._offsets:
            time.sleep(_POLL_MS / 1000)
            cluster.refresh()
            return
        try:
            answers = cluster.retry(lambda: cluster.fetch(self._offsets, _POLL_MS))
        except OffsetOutOfRangeError:
            self._move_into_range()
            yield 0, []
            return
        for number, answer in answers.items():
            if answer.records:
                yield number, self._unpack(TopicPartition(self.topic, number), answer.records)

    def _unpack(self, partition: TopicPartition, data: bytes) -> list[Record]:
        first, records, batches = self._offsets[partition], [], MemoryRecords(bytes(data))
        while batches.has_next():
            batch = batches.next_batch()
            if not batch.validate_crc():
                raise NextcastError(f"{self.topic}: the records at offset {first} are damaged")
            if not batch.is_control_batch:
                records += list(batch)
            self._offsets[partition] = batch.next_offset
        if records and records[0].offset < first:  # a fetch starts with a whole batch
            records = [record for record in records if record.offset >= first]
        if self._ends is not None:
            records = [record for record in records if record.offset < self._ends.get(partition, 0)]
        return records

    def _move_into_range(self) -> None:
        """Go on from the oldest record, after retention overtook us or the topic was made anew."""
        ends = topic_offsets(self._connection, [self.topic], "end")
        for partition, start in topic_offsets(self._connection, [self.topic], "start").items():
            if not start <= self._offsets.get(partition, -1) <= ends.get(partition, 0):
                self._offsets[partition] = start
