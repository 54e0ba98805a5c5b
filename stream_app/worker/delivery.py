"""What an agent is handed: fetches, several to a Faust message while they are small."""

import asyncio
from bisect import bisect_left
from collections.abc import AsyncIterator, Iterable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from nextcast.stream_app.worker.internals import Record
from nextcast.stream_app.worker.shard import Shard, State

MOST_RECORDS = 1024  # in a delivery, which bounds how long an agent holds the event loop


@dataclass
class Fetch[S: State]:
    """Consecutive records of one partition, with the state that they apply to."""

    state: S
    topic: str
    partition: int
    records: list[Record]
    repeat: bool  # an earlier owner's outputs for these records were acknowledged

    @property
    def values(self) -> list[bytes | None]:
        return list(map(attrgetter("value"), self.records))


@dataclass
class Delivery:
    """Fetches of one topic. Nothing runs between them, so their outputs leave in one request."""

    fetches: list[tuple[Shard[Any], Fetch[Any]]] = field(default_factory=list)
    done: asyncio.Event = field(default_factory=asyncio.Event)


def deliveries(fetched: Iterable[tuple[Shard[Any], list[Record]]]) -> list[Delivery]:
    made: list[Delivery] = []
    topic, room = None, 0
    for shard, records in sorted(fetched, key=lambda pair: pair[0].source.topic):
        for fetch in _fetches(shard, records):
            if fetch.topic != topic or len(fetch.records) > room:
                made.append(Delivery())
                topic, room = fetch.topic, MOST_RECORDS
            made[-1].fetches.append((shard, fetch))
            room -= len(fetch.records)
    return made


async def fetches_in(stream: AsyncIterator[Delivery]) -> AsyncIterator[Fetch[Any]]:
    async for delivery in stream:
        for _, fetch in delivery.fetches:
            yield fetch
        delivery.done.set()


def _fetches[S: State](shard: Shard[S], records: list[Record]) -> Iterator[Fetch[S]]:
    repeats = bisect_left(records, shard.answered, key=attrgetter("offset"))
    (topic, partition), start = shard.source, 0
    while start < len(records):
        stop = min(start + MOST_RECORDS, repeats if start < repeats else len(records))
        yield Fetch(shard.state, topic, partition, records[start:stop], start < repeats)
        start = stop
