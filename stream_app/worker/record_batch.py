"""Kafka's record batch, version 2, as laid out under "Message Format" in its documentation.

aiokafka's builder needs an object for each value and checksums in software, which together cost
a checkpoint more than all else.
"""

import struct
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import google_crc32c
import numpy as np

from nextcast.models.compiled import Array, compiled, compiled_in_place, copy_into
from nextcast.models.texts import Texts

BATCH_BYTES = 900_000  # under the 1 MB that Kafka takes by default
Values = Sequence[bytes | None] | Texts  # None is a tombstone

# Base offset, length of what follows it, leader epoch, version, checksum of what follows it.
_FRAME = struct.Struct(">qiibI")
# Attributes, last offset, first and last timestamp, producer id and epoch, sequence, records.
_HEADER = struct.Struct(">hiqqqhii")
_RECORDS_START = _FRAME.size + _HEADER.size
_UNCOUNTED = 12  # bytes of the frame that its length leaves out
_VERSION, _NO_LEADER_EPOCH, _TRANSACTIONAL = 2, -1, 0x10
_RECORD_OVERHEAD = 23  # at most: four varints and three bytes


class RecordBatch(NamedTuple):
    """Uncompressed records with no headers, behind room for what `seal` writes."""

    data: Array
    records: int

    def seal(self, timestamp: int, transactional: bool, producer: tuple[int, int, int]) -> None:
        """`producer` is its id, its epoch and the first record's sequence number."""
        data, attributes = self.data, _TRANSACTIONAL if transactional else 0
        header = (attributes, self.records - 1, timestamp, timestamp, *producer, self.records)
        _HEADER.pack_into(data.data, _FRAME.size, *header)
        checksum = google_crc32c.value(data[_FRAME.size :])
        frame = (0, len(data) - _UNCOUNTED, _NO_LEADER_EPOCH, _VERSION, checksum)
        _FRAME.pack_into(data.data, 0, *frame)


def record_batches(keys: Sequence[bytes], values: Values) -> Iterator[RecordBatch]:
    """The records in order, as batches that Kafka will take."""
    columns, first = (*_packed(keys), *_packed(values)), 0
    while first < len(keys):
        batch = RecordBatch(*_fill(*columns, first))
        first += batch.records
        yield batch


def _packed(values: Values) -> Texts:
    """A tombstone gets no room even for a separator, and so has Kafka's length for it, -1."""
    if isinstance(values, Texts):
        return values
    data = bytearray(1).join([value for value in values if value is not None])
    starts = accumulate([0 if value is None else len(value) + 1 for value in values], initial=0)
    return Texts(np.frombuffer(data, np.uint8), np.fromiter(starts, np.int64, len(values) + 1))


@compiled
def _fill(
    keys: Array, key_starts: Array, values: Array, value_starts: Array, first: int
) -> tuple[Array, int]:
    """As many records from `first` on as fit, and at least one."""
    stop, size = first, _RECORDS_START
    while stop + 1 < len(key_starts):
        more = key_starts[stop + 1] - key_starts[stop] + value_starts[stop + 1] - value_starts[stop]
        if stop > first and size + more + _RECORD_OVERHEAD > BATCH_BYTES:
            break
        stop, size = stop + 1, size + more + _RECORD_OVERHEAD
    out, end = np.empty(size, np.uint8), _RECORDS_START
    for row in range(first, stop):
        key_size = key_starts[row + 1] - key_starts[row] - 1
        value_size = value_starts[row + 1] - value_starts[row] - 1
        varints = _varint_size(row - first) + _varint_size(key_size) + _varint_size(value_size)
        end = _put_varint(out, end, 3 + varints + key_size + max(value_size, 0))
        out[end] = out[end + 1] = 0  # no attributes, and the batch's timestamp
        end = _put_varint(out, end + 2, row - first)
        end = _put_bytes(out, end, keys, key_starts[row], key_size)
        end = _put_bytes(out, end, values, value_starts[row], value_size)
        end = _put_varint(out, end, 0)  # no headers
    return out[:end], stop - first


@compiled_in_place
def _put_bytes(out: Array, end: int, data: Array, start: int, size: int) -> int:
    end, size = _put_varint(out, end, size), max(size, 0)
    copy_into(data[start : start + size], out[end:])
    return end + size


@compiled_in_place
def _put_varint(out: Array, end: int, number: int) -> int:
    rest = number << 1 ^ number >> 63  # zigzag, then seven bits at a time
    while rest > 0x7F:
        out[end], rest, end = rest & 0x7F | 0x80, rest >> 7, end + 1
    out[end] = rest
    return end + 1


@compiled_in_place
def _varint_size(number: int) -> int:
    size = 1
    while number >> 7 * size - 1 > 0:
        size += 1
    return size
