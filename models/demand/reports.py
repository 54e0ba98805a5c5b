"""What each partition sends to the reducer: usage rows, and how far it has read."""

from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from nextcast.models.compiled import Array
from nextcast.models.demand.usage import USAGE, Usage
from nextcast.models.versioned import decode_versioned

REPORT_VERSION = 1
_MOST_ROWS = 1400  # with the longest names, a report then stays under 900 KB


class Report(msgspec.Struct):
    """With no rows it is a heartbeat."""

    version: int
    source: str
    sent: int  # epoch milliseconds
    frontier: int  # every record that arrived before this has been reported
    offsets: bytes = b""  # of each row's record, as int64
    rows: bytes = b""
    cells: list[str] = []
    apps: list[str] = []

    def usage(self) -> tuple[Usage, Array]:
        rows = np.frombuffer(self.rows, USAGE)
        return Usage(rows, self.cells, self.apps), np.frombuffer(self.offsets, "<i8")


_encode = msgspec.msgpack.Encoder().encode


def heartbeat(source: str, sent: int, frontier: int) -> bytes:
    return _encode(Report(REPORT_VERSION, source, sent, frontier))


def reports_of(
    source: str, sent: int, usage: Usage, offsets: Sequence[int] | Array
) -> Iterator[bytes]:
    offsets = np.asarray(offsets, "<i8")
    for first in range(0, len(usage.rows), _MOST_ROWS):
        part = slice(first, first + _MOST_ROWS)
        rows, cells, apps = usage.take(part)
        frontier = min(int(rows["arrival"][-1]), sent)
        columns = offsets[part].tobytes(), rows.view(np.uint8).tobytes(), cells, apps
        yield _encode(Report(REPORT_VERSION, source, sent, frontier, *columns))


def decode_report(data: bytes) -> Report | None:
    """None for a record that no worker wrote."""
    try:
        report = decode_versioned(data, Report, "a usage report", REPORT_VERSION, msgspec.msgpack)
    except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
        return None
    count = len(report.cells)
    sizes = len(report.apps), len(report.offsets), len(report.rows)
    return report if sizes == (count, count * 8, count * USAGE.itemsize) else None
