"""Kafka's record batch, version 2, as laid out under "Message Format" in its documentation.

aiokafka's builder needs an object for each value and checksums in software, which together cost
a checkpoint more than all else.
"""

import struct
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import google_crc32c
import numpy as np

from nextcast.models.compiled import Array, compiled, compiled_in_place, copy_into
from nextcast.models.texts import Texts

BATCH_BYTES = 900_000  # under the 1 MB that Kafka takes by default
Values = Sequence[bytes | None] | Texts  # None is a tombstone, or a missing key
Headers = Sequence[tuple[str, bytes]]

# Base offset, length of what follows it, leader epoch, version, checksum of what follows it.
_FRAME = struct.Struct(">qiibI")
# Attributes, last offset, first and last timestamp, producer id and epoch, sequence, records.
_HEADER = struct.Struct(">hiqqqhii")
_RECORDS_START = _FRAME.size + _HEADER.size
_UNCOUNTED = 12  # bytes of the frame that its length leaves out
_VERSION, _NO_LEADER_EPOCH, _TRANSACTIONAL = 2, -1, 0x10
_LONGEST_VARINT = 5
_RECORD_OVERHEAD = 4 * _LONGEST_VARINT + 2


class RecordBatch(NamedTuple):
    """Uncompressed records, behind room for what `seal` writes."""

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


def record_batches(keys: Values, values: Values, headers: Headers = ()) -> Iterator[RecordBatch]:
    """The records in order, each with these headers, as batches that Kafka will take."""
    key_starts, value_starts, tail = _starts(keys), _starts(values), _tail(tuple(headers))
    first, count = 0, len(key_starts) - 1
    if len(value_starts) - 1 != count:
        raise ValueError(f"{count} keys do not match {len(value_starts) - 1} values")
    while first < count:
        stop = _fitting(key_starts, value_starts, len(tail), first)
        columns = (*_part(keys, key_starts, first, stop), *_part(values, value_starts, first, stop))
        yield RecordBatch(_fill(*columns, tail), stop - first)
        first = stop


def _starts(values: Values) -> Array:
    """A None gets no room even for a separator, and so has Kafka's length for it, -1."""
    if isinstance(values, Texts):
        return values.starts
    starts = accumulate([0 if value is None else len(value) + 1 for value in values], initial=0)
    return np.fromiter(starts, np.int64, len(values) + 1)


def _part(values: Values, starts: Array, first: int, stop: int) -> tuple[Array, Array]:
    """The bytes from the first of these values on, and their starts among all values."""
    if isinstance(values, Texts):
        return values.data[starts[first] :], starts[first : stop + 1]
    data = bytearray(1).join([value for value in values[first:stop] if value is not None])
    return np.frombuffer(data, np.uint8), starts[first : stop + 1]


@lru_cache(8)
def _tail(headers: Headers) -> Array:
    """How each record ends: the number of its headers, then their names and values."""
    texts = [np.frombuffer(text, np.uint8) for n, v in headers for text in (n.encode(), v)]
    out = np.empty(sum(map(len, texts)) + (len(texts) + 1) * _LONGEST_VARINT, np.uint8)
    end = _put_varint(out, 0, len(headers))
    for text in texts:
        end = _put_bytes(out, end, text, 0, len(text))
    return out[:end]


@compiled_in_place
def _fitting(key_starts: Array, value_starts: Array, tail: int, first: int) -> int:
    """The end of as many records from `first` on as fit in a batch, and at least one."""
    stop = first + 1
    while stop + 1 < len(key_starts):
        if _room(key_starts, value_starts, tail, first, stop + 1) > BATCH_BYTES:
            break
        stop += 1
    return stop


@compiled_in_place
def _room(key_starts: Array, value_starts: Array, tail: int, first: int, stop: int) -> int:
    texts: int = key_starts[stop] - key_starts[first] + value_starts[stop] - value_starts[first]
    return _RECORDS_START + texts + (stop - first) * (_RECORD_OVERHEAD + tail)


@compiled
def _fill(keys: Array, key_starts: Array, values: Array, value_starts: Array, tail: Array) -> Array:
    count, end = len(key_starts) - 1, _RECORDS_START
    out = np.empty(_room(key_starts, value_starts, len(tail), 0, count), np.uint8)
    for row in range(count):
        key_size = key_starts[row + 1] - key_starts[row] - 1
        value_size = value_starts[row + 1] - value_starts[row] - 1
        varints = _varint_size(row) + _varint_size(key_size) + _varint_size(value_size)
        end = _put_varint(out, end, 2 + varints + max(key_size, 0) + max(value_size, 0) + len(tail))
        out[end] = out[end + 1] = 0  # no attributes, and the batch's timestamp
        end = _put_varint(out, end + 2, row)
        end = _put_bytes(out, end, keys, key_starts[row] - key_starts[0], key_size)
        end = _put_bytes(out, end, values, value_starts[row] - value_starts[0], value_size)
        copy_into(tail, out[end:])
        end += len(tail)
    return out[:end]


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
