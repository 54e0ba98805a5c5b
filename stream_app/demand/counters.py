"""Checks the operator's byte counters, and passes them on to the reducer."""

import msgspec

from nextcast.models.batch import split_time
from nextcast.models.demand.records import CellCounter, decode_counter
from nextcast.models.demand.reducer import CLOCK_TOLERANCE_MS
from nextcast.models.demand.reports import reports_of
from nextcast.models.demand.usage import usage_of_counters
from nextcast.models.events import MAX_RECORD_BYTES
from nextcast.models.wall_clock import now_ms
from nextcast.stream_app.demand.relay import send_reports
from nextcast.stream_app.worker.changelog import Change
from nextcast.stream_app.worker.delivery import Fetch
from nextcast.stream_app.worker.rejected import Rejected
from nextcast.stream_app.worker.worker import Worker


class Stateless:
    """Its checkpoints hold only how far the counters have been read."""

    def restore(self, key: bytes, value: bytes | None) -> None:
        pass

    def take_changes(self) -> list[Change]:
        return []

    async def tick(self, caught_up: bool) -> None:
        pass


async def relay_counters(worker: Worker, fetch: Fetch[Stateless]) -> None:
    counters, accepted, rejected = [], [], []
    for record in fetch.records:
        counter = _counter_or_reason(record.value or b"", record.timestamp)
        if isinstance(counter, str):
            origin = fetch.topic, fetch.partition, record.offset
            rejected.append(
                Rejected.of(counter, origin, record.key, record.value, record.timestamp)
            )
        else:
            counters.append(counter)
            accepted.append(record)
    usage = usage_of_counters(counters, [record.timestamp for record in accepted])
    offsets = [record.offset for record in accepted]
    await send_reports(worker, list(reports_of("counters", now_ms(), usage, offsets)))
    if rejected:
        await worker.reject(rejected)


def _counter_or_reason(value: bytes, arrival: int) -> CellCounter | str:
    if len(value) > MAX_RECORD_BYTES:
        return f"the record is larger than {MAX_RECORD_BYTES} bytes"
    try:
        counter = decode_counter(value)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        return str(error)
    if split_time(counter.time)[0] > arrival + CLOCK_TOLERANCE_MS:
        return "time is in the future; it is the end of the counted period"
    return counter
