"""Predictions and demand forecasts from Kafka, as typed objects, each id once."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Generator, Iterator
from typing import Self

import msgspec

from nextcast.models.demand.records import DemandRecord, decode_demand
from nextcast.models.errors import NextcastError
from nextcast.models.events import KINDS, Kind
from nextcast.models.predictions import Prediction, decode_prediction
from nextcast.producers.connection import Connection
from nextcast.stream_app.kafka.reader import Record, TopicReader
from nextcast.stream_app.kafka.recent_ids import RecentIds

_CHUNK = 250  # objects that die young spare the garbage collector's passes
log = logging.getLogger(__name__)
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError, TypeError)


class _Identified(msgspec.Struct, gc=False):
    id: str


_identify = msgspec.json.Decoder(_Identified).decode


class Subscription[Item]:
    """Iterate with `for` or `async for`. As a context manager it disconnects at the end."""

    def __init__(self, reader: TopicReader, decode: Callable[[bytes], Item]) -> None:
        self._lists = self._read(reader, decode)
        self._pending: Iterator[Item] = iter(())

    def __iter__(self) -> Iterator[Item]:
        yield from self._pending  # left by a loop that broke off
        for items in self._lists:
            self._pending = iter(items)
            yield from self._pending

    async def __aiter__(self) -> AsyncIterator[Item]:
        while True:
            for item in self._pending:
                yield item
            poll = asyncio.ensure_future(asyncio.to_thread(next, self._lists, None))
            try:
                await asyncio.shield(poll)
            finally:  # even when cancelled: a thread cannot be stopped, and its records count
                items = await poll
                self._pending = iter(items or ())
            if items is None:
                return

    def batches(self) -> Iterator[list[Item]]:
        """Lists of items, and an empty one five times a second while nothing comes."""
        return self._lists

    def close(self) -> None:
        self._lists.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @staticmethod
    def _read(reader: TopicReader, decode: Callable[[bytes], Item]) -> Generator[list[Item]]:
        seen: dict[int, RecentIds] = defaultdict(RecentIds)
        for partition, records in reader.fetches():
            source = f"{reader.topic} partition {partition}"
            identities, records = _decode_all(_identify, records, source)
            ids = [identity.id for identity in identities]
            records = [records[position] for position in seen[partition].admit(ids)]
            if not ids:
                yield []
            for start in range(0, len(records), _CHUNK):
                if items := _decode_all(decode, records[start : start + _CHUNK], source)[0]:
                    yield items


def _decode_all[Item](
    decode: Callable[[bytes], Item], records: list[Record], source: str
) -> tuple[list[Item], list[Record]]:
    """The items, and the records that held one."""
    try:
        return [decode(record.value) for record in records], records
    except _UNREADABLE:
        items, readable = [], []
    for record in records:
        try:
            items.append(decode(record.value))
            readable.append(record)
        except _UNREADABLE:
            log.warning("%s offset %d: skipped a record in another format", source, record.offset)
    return items, readable


def subscribe(
    kind: Kind,
    connection: Connection | None = None,
    from_start: bool = False,
    idle_exit: float | None = None,
) -> Subscription[Prediction]:
    """The `app` or `contact` predictions made from now on, or all that Kafka still holds.

    It ends once `idle_exit` seconds pass without one.
    """
    if kind not in KINDS:
        raise NextcastError(f'cannot subscribe to {kind!r}; the kinds are "app" and "contact"')
    connection = connection or Connection()
    reader = TopicReader(connection, connection.predictions_topic(kind), from_start, idle_exit)
    return Subscription(reader, decode_prediction)


def subscribe_demand(
    connection: Connection | None = None, from_start: bool = False, idle_exit: float | None = None
) -> Subscription[DemandRecord]:
    """Forecasts and congestion warnings, in the way of `subscribe`."""
    connection = connection or Connection()
    reader = TopicReader(connection, connection.topic("demand"), from_start, idle_exit)
    return Subscription(reader, decode_demand)
