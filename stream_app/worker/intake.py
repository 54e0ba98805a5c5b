"""Sorts a fetch into events that the engine can take and records that it cannot."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np

from nextcast.models.batch import EventBatch
from nextcast.models.compiled import Array
from nextcast.models.events import Event, Kind, decode_events
from nextcast.producers.partitioning import partitions_of
from nextcast.producers.topics import BACKFILL_HEADER
from nextcast.stream_app.worker.delivery import Fetch
from nextcast.stream_app.worker.internals import Record
from nextcast.stream_app.worker.rejected import Rejected

Decode = Callable[[Sequence[bytes | None]], Awaitable[tuple[list[Event], dict[int, str]]]]
_KEY_CURE = "key each event by its user id's UTF-8 bytes, with no quotes"


async def decode_json(values: Sequence[bytes | None]) -> tuple[list[Event], dict[int, str]]:
    return decode_events(values)


@dataclass(frozen=True, slots=True)
class Run:
    """Usable events that are all live or all backfill, and the record that each came in."""

    batch: EventBatch
    records: list[Record]
    backfill: bool


async def sort_out(
    fetch: Fetch[Any], kind: Kind, partitions: int, decode: Decode
) -> tuple[list[Run], list[Rejected]]:
    events, reasons = await decode(fetch.values)
    refused = [(fetch.records[row], reason) for row, reason in reasons.items()]
    records = _without(fetch.records, reasons)
    batch = EventBatch.from_events(events, list(map(attrgetter("timestamp"), records)))
    checks: list[Callable[[], dict[int, str]]] = [
        lambda: batch.faults(),
        lambda: _strays(batch, kind) | _misplaced(batch, records, fetch.partition, partitions),
    ]
    for check in checks:
        if reasons := check():
            refused += [(records[row], reason) for row, reason in reasons.items()]
            batch = batch.take(np.delete(np.arange(len(batch)), list(reasons)))
            records = _without(records, reasons)
    refused.sort(key=lambda pair: pair[0].offset)
    return list(_runs(batch, records)), [_rejected(fetch, *pair) for pair in refused]


def _without(records: list[Record], rows: dict[int, str]) -> list[Record]:
    return [record for row, record in enumerate(records) if row not in rows] if rows else records


def _rows(mask: Array) -> list[int]:
    rows: list[int] = mask.nonzero()[0].tolist()
    return rows


def _strays(batch: EventBatch, kind: Kind) -> dict[int, str]:
    home = "calls go on the call" if kind == "app" else "app and idle events go on the app"
    return dict.fromkeys(_rows(~batch.belongs_to(kind)), f"{home}-events topic")


def _misplaced(
    batch: EventBatch, records: list[Record], partition: int, partitions: int
) -> dict[int, str]:
    """Events that would start a second history of their user, on another partition."""
    homes = partitions_of(batch.users, partitions)
    reasons = {
        row: f"its user belongs on partition {homes[row]} of {partitions}; use Kafka's Java "
        "partitioner (in librdkafka, partitioner=murmur2_random)"
        for row in _rows(homes != partition)
    }
    keys = list(map(attrgetter("key"), records))
    if keys != list(map(str.encode, batch.users)):
        for row, (key, user) in enumerate(zip(keys, batch.users, strict=True)):
            if key != user.encode():
                reasons[row] = f"its key is {'not its user' if key else 'missing'}; {_KEY_CURE}"
    return reasons


def _is_backfill(record: Record) -> bool:
    return any(name == BACKFILL_HEADER for name, _ in record.headers)


def _runs(batch: EventBatch, records: list[Record]) -> Iterator[Run]:
    if any(map(attrgetter("headers"), records)):
        start = 0
        for backfill, group in groupby(records, _is_backfill):
            run = list(group)
            yield Run(batch.take(slice(start, start + len(run))), run, backfill)
            start += len(run)
    elif records:
        yield Run(batch, records, backfill=False)


def _rejected(fetch: Fetch[Any], record: Record, reason: str) -> Rejected:
    origin = (fetch.topic, fetch.partition, record.offset)
    return Rejected.of(
        reason, origin, record.key, record.value, record.timestamp, _is_backfill(record)
    )
