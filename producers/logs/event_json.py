"""Batches of events as JSON, in the wire format."""

from typing import Any

import msgspec
import numpy as np

from nextcast.models.batch import ABSENT, APP, CALL_IN, CALL_MISSED, CALL_OUT, EventBatch
from nextcast.models.compiled import Array

# By the code in a batch's `type` column.
_TYPES = np.array(["app", "idle", "call", "call", "call", "erase"], object)
_DIRECTIONS = np.array(["", "", "out", "in", "missed", ""], object)
_encoder = msgspec.json.Encoder()


class _Record(msgspec.Struct, omit_defaults=True, gc=False):
    """The fields of every type of event, so that a mixed batch is built without a branch."""

    type: str
    user: str
    time: str
    app: str = ""
    contact: str = ""
    direction: str = ""
    duration: float = ABSENT
    cell: str = ""
    event_id: str = ""
    bytes_down: int = ABSENT
    bytes_up: int = ABSENT


def event_lines(batch: EventBatch) -> bytes:
    """JSON Lines that read back as this batch."""
    return _encoder.encode_lines(_records(batch))


def event_records(batch: EventBatch) -> list[bytes]:
    """One JSON object per event."""
    return event_lines(batch).splitlines()


def _records(batch: EventBatch) -> list[_Record]:
    numbers, types = batch.numbers, batch.numbers["type"]
    items = np.array(batch.items, object)
    is_call = np.isin(types, (CALL_OUT, CALL_IN, CALL_MISSED))
    durations = np.where(is_call, numbers["duration"], ABSENT)
    seconds = durations.astype(np.int64).astype(object)
    fractional = durations % 1 != 0
    seconds[fractional] = durations[fractional]
    columns: tuple[Any, ...] = (
        _TYPES[types].tolist(),
        batch.users,
        _rfc3339(numbers["time"], numbers["utc_offset"]),
        np.where(types == APP, items, "").tolist(),
        np.where(is_call, items, "").tolist(),
        _DIRECTIONS[types].tolist(),
        seconds.tolist(),
        batch.cells,
        batch.event_ids,
        numbers["bytes_down"].tolist(),
        numbers["bytes_up"].tolist(),
    )
    return list(map(_Record, *columns, strict=True))


def _rfc3339(milliseconds: Array, utc_offsets: Array) -> list[str]:
    local = (milliseconds + utc_offsets.astype(np.int64) * 60_000).astype("datetime64[ms]")
    clock = local.astype("S23")
    clock = np.where(milliseconds % 1000 == 0, clock.astype("S19"), clock)
    offsets, which = np.unique(utc_offsets, return_inverse=True)
    zones = np.array([_zone(offset) + "\n" for offset in offsets.tolist()], "S7")
    padded: bytes = np.strings.add(clock, zones[which]).tobytes()
    return padded.replace(b"\0", b"").decode().split()


def _zone(minutes: int) -> str:
    hours, rest = divmod(abs(minutes), 60)
    return f"{'-' if minutes < 0 else '+'}{hours:02}:{rest:02}" if minutes else "Z"
