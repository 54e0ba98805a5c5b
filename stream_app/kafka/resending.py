"""Sending rejected records again, once they can be used."""

from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np
from kafka import TopicPartition
from kafka.structs import OffsetAndMetadata

from nextcast.models.batch import EventBatch
from nextcast.models.errors import NextcastError
from nextcast.models.events import decode_events
from nextcast.models.wall_clock import now_ms
from nextcast.producers.cluster import retry
from nextcast.producers.connection import Connection
from nextcast.producers.sender import Sender
from nextcast.producers.topics import EVENT_RETENTION_MS, missing_topic
from nextcast.stream_app.kafka.reader import TopicReader
from nextcast.stream_app.kafka.recent_ids import RecentIds
from nextcast.stream_app.worker.rejected import Rejected, decode_rejected

_CHUNK = 10_000


class Resending:
    """Keys each usable event by its user, and counts the rest. With no sender it only counts."""

    def __init__(self, sender: Sender | None) -> None:
        self._sender = sender
        self._seen = RecentIds()
        self.usable = 0
        self.unusable: Counter[str] = Counter()  # by reason

    def from_lines(self, lines: Iterable[bytes], name: str) -> None:
        """Take the output of `tail rejected`, perhaps mended. A bad line stops all of it."""
        records = list(_decode_lines(lines, name))
        for start in range(0, len(records), _CHUNK):
            chunk = records[start : start + _CHUNK]
            self._send([chunk[i] for i in self._seen.admit([record.id for record in chunk])])

    def from_topic(self, connection: Connection) -> None:
        """Take what no earlier run took. Our place is kept as a consumer group's offset."""
        topic, group = connection.topic("rejected"), connection.topic("resend")
        reader = TopicReader(connection, topic, from_start=True, to_end=True)
        if not reader.topic_exists:
            raise missing_topic(topic)
        # Kafka forgets a group's offset after a week, a little before it deletes the records.
        oldest = now_ms() - EVENT_RETENTION_MS
        with connection.admin() as admin:
            places = retry(lambda: admin.list_group_offsets(group))[group]
            for number, records in reader.fetches():
                if not records:
                    continue
                partition = TopicPartition(topic, number)
                done = places[partition].offset if partition in places else 0
                rejected = [decode_rejected(record.value or b"") for record in records]
                self._send(
                    [
                        rejected[i]
                        for i in self._seen.admit([record.id for record in rejected])
                        if records[i].offset >= done and records[i].timestamp > oldest
                    ]
                )
                if self._sender and (end := records[-1].offset + 1) > done:
                    place = {partition: OffsetAndMetadata(end, "", -1)}
                    for error in admin.alter_group_offsets(group, place).values():
                        if error.errno:
                            raise error()

    def _send(self, records: list[Rejected]) -> None:
        for backfill, run in groupby(records, lambda record: record.backfill):
            events, reasons = decode_events(record.original()[1] for record in run)
            batch = EventBatch.from_events(events, 0)
            faults = batch.faults()
            self.unusable.update([*reasons.values(), *faults.values()])
            batch = batch.take(np.delete(np.arange(len(batch)), list(faults)))
            if self._sender:
                self._sender.send(batch, backfill)
            self.usable += len(batch)


def _decode_lines(lines: Iterable[bytes], name: str) -> Iterator[Rejected]:
    for number, line in enumerate(lines, 1):
        if line := line.removeprefix(BOM_UTF8).strip():
            try:
                yield decode_rejected(line)
            except NextcastError as error:
                raise NextcastError(
                    f"{name} line {number}: {error}; expected a line of `nextcast tail rejected`"
                ) from None
