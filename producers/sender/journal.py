"""The file that lets an interrupted send go on exactly where it stopped.

A log gives each partition the same records in the same order on every run, so a count per
partition marks a place in it. The journal holds such counts with the producer's id. Whatever
reached Kafka after the last entry is found in the partitions themselves, by that id.
"""

import fcntl
import os
import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import msgspec
from kafka import TopicPartition
from kafka.errors import KafkaError, OffsetOutOfRangeError

from nextcast.models.errors import NextcastError
from nextcast.models.versioned import decode_versioned
from nextcast.models.wall_clock import now_ms
from nextcast.producers.cluster import Cluster
from nextcast.producers.sender.sender import Progress, Sender
from nextcast.producers.topics import DAY_MS, topic_offsets

VERSION = 1
RESTART = "pass --restart to send the whole log again"
_SAVE_EVERY_MS = 10_000
# Of a record batch: first offset, length, last offset delta, arrival time, producer id, count.
_HEADER = struct.Struct(">qi11xi8xqq6xi")
_BEFORE_LENGTH_COUNTS = 12  # bytes


class Entry(msgspec.Struct):
    """One line of the journal. The last complete one counts."""

    version: int
    written: int  # epoch milliseconds
    shift: int  # milliseconds added to every event's time
    producer: tuple[int, int]
    partitions: list[tuple[str, int, Progress]]


def last_entry(path: Path) -> Entry | None:
    lines = path.read_bytes().split(b"\n")[:-1]
    if not lines:
        return None
    try:
        return decode_versioned(lines[-1], Entry, str(path), VERSION)
    except msgspec.DecodeError, UnicodeDecodeError:
        raise NextcastError(f"{path} is damaged; delete it to send the whole log again") from None


class Journal:
    """Holds the file, and with it the sole right to this send, until `close`."""

    def __init__(self, path: Path, sender: Sender) -> None:
        self.path, self._sender = path, sender
        self.shift = 0
        self._saved = 0
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._file = path.open("ab")
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise NextcastError(
                "another `nextcast send` is sending this log; wait for it"
            ) from None

    def open(self, shift: int, restart: bool) -> None:
        """Put the sender where an earlier run stopped, or else at the start with this shift."""
        entry = last_entry(self.path)
        if entry and not restart:
            self._resume(entry)
            self._file.truncate(self.path.read_bytes().rindex(b"\n") + 1)
        else:
            self._begin(shift)
            self._file.truncate(0)
        self.note()

    def note(self) -> None:
        """Call before each send. Entries are spaced out; that only lengthens the later search."""
        if now_ms() - self._saved > _SAVE_EVERY_MS:
            self._saved = now_ms()
            partitions = [(p.topic, p.partition, at) for p, at in self._sender.progress.items()]
            entry = Entry(VERSION, self._saved, self.shift, self._sender.producer, partitions)
            self._file.write(msgspec.json.encode(entry) + b"\n")
            self._file.flush()
            os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()

    def _begin(self, shift: int) -> None:
        self.shift = shift
        ends = topic_offsets(self._sender.connection, self._sender.partition_counts, "end")
        self._sender.progress |= {partition: Progress(0, end) for partition, end in ends.items()}

    def _resume(self, entry: Entry) -> None:
        sender = self._sender
        if len(entry.partitions) != sum(sender.partition_counts.values()):
            raise NextcastError(f"the partitions have changed since this send began; {RESTART}")
        # With the old id, the broker refuses us if a last batch of the old run arrives even later.
        sender.producer, self.shift = entry.producer, entry.shift
        for topic, number, progress in entry.partitions:
            partition = TopicPartition(topic, number)
            try:
                for end, arrival, producer, count in _batches(sender.cluster, partition, progress):
                    if arrival > entry.written + DAY_MS:  # more than any clock could be out
                        break
                    progress.count += count * (producer == entry.producer[0])
                    progress.offset = end
            except OffsetOutOfRangeError:
                raise NextcastError(
                    f"Kafka no longer holds the place where this send stopped; {RESTART}"
                ) from None
            except KafkaError as error:
                raise sender.connection.explain(error) from None
            sender.progress[partition] = progress


def _batches(
    cluster: Cluster, partition: TopicPartition, start: Progress
) -> Iterator[tuple[int, int, int, int]]:
    """The end offset, arrival time, producer and count of each record batch from there on."""
    offset = start.offset
    while True:
        answer = cluster.retry(partial(cluster.fetch, {partition: offset}, 0))[partition.partition]
        data = answer.records or b""
        position = 0
        while position + _HEADER.size <= len(data):
            first, length, last_delta, arrival, producer, count = _HEADER.unpack_from(
                data, position
            )
            position += _BEFORE_LENGTH_COUNTS + length
            offset = first + last_delta + 1
            yield offset, arrival, producer, count
        if offset >= answer.high_watermark:
            return
