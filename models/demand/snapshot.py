"""The reducer's whole state as bytes: a version, then NumPy arrays in a compressed archive."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any

import cramjam
import msgspec
import numpy as np
from numpy.lib import format as npy

from nextcast.models.demand.congestion import Alarm
from nextcast.models.demand.reducer import Ledger, Reducer
from nextcast.models.demand.usage import USAGE
from nextcast.models.errors import NextcastError, newer_format

SNAPSHOT_VERSION = 1
_PART_BYTES = 512 * 1024  # before compression


class _Notes(msgspec.Struct):
    ledger: Ledger
    alarms: list[Alarm]
    cells: list[str]
    apps: list[str]


class _Parts(io.RawIOBase):
    """Compresses what is written in small parts, so that no copy holds the GIL for long."""

    def __init__(self, parts: list[bytes]) -> None:
        self._parts = parts

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        piece = np.frombuffer(data, np.uint8)[:_PART_BYTES].tobytes()
        self._parts.append(bytes(cramjam.zstd.compress(piece, level=1)))
        return len(piece)


def _arrays(reducer: Reducer) -> Iterator[tuple[str, object, str]]:
    """Each public array of the timeline and of the forecaster's parts: its key, owner and name."""
    owners = {"timeline": reducer.timeline} | vars(reducer.timeline.forecaster)
    for label, owner in owners.items():
        for name, value in getattr(owner, "__dict__", {}).items():
            if isinstance(value, np.ndarray) and not name.startswith("_"):
                yield f"{label}.{name}", owner, name


def save(reducer: Reducer) -> list[bytes]:
    """Parts that each fit a Kafka record. `load` takes them joined."""
    catalogue = reducer.timeline.forecaster.catalogue
    names = list(catalogue.cell_numbers), list(catalogue.app_numbers)
    notes = _Notes(reducer.ledger, list(reducer.watch.alarms.values()), *names)
    arrays = {key: getattr(owner, name) for key, owner, name in _arrays(reducer)}
    arrays["notes"] = np.frombuffer(msgspec.msgpack.encode(notes), np.uint8)
    arrays["backlog"] = reducer.timeline.backlog.rows()
    parts = [bytes([SNAPSHOT_VERSION])]
    with io.BufferedWriter(_Parts(parts), _PART_BYTES) as out, zipfile.ZipFile(out, "w") as archive:
        for key, array in arrays.items():
            # As plain bytes, since NumPy copies records field by field and leaves padding unset.
            plain = array.view(np.uint8)
            with archive.open(f"{key}.npy", "w", force_zip64=True) as file:
                npy.write_array_header_1_0(file, npy.header_data_from_array_1_0(plain))
                file.write(plain.ravel().data)
    return parts


def load(reducer: Reducer, data: bytes) -> None:
    """Fill a new reducer, which keeps its own settings and sources."""
    if data[:1] > bytes([SNAPSHOT_VERSION]):
        raise newer_format("the stored demand state", data[0], SNAPSHOT_VERSION)
    try:
        with np.load(io.BytesIO(cramjam.zstd.decompress(data[1:])), allow_pickle=False) as arrays:
            notes = msgspec.msgpack.decode(arrays["notes"].tobytes(), type=_Notes)
            for key, owner, name in list(_arrays(reducer)):
                setattr(owner, name, arrays[key].view(getattr(owner, name).dtype))
            reducer.timeline.backlog.add(arrays["backlog"].view(USAGE))
    except cramjam.DecompressionError, zipfile.BadZipFile, KeyError, ValueError, EOFError:
        raise NextcastError(
            "the stored demand state is damaged; delete its topic, and demand starts afresh"
        ) from None
    notes.ledger.clock.expect(list(reducer.ledger.clock.sources))
    reducer.ledger = notes.ledger
    reducer.watch.alarms = {(alarm.cell, alarm.link): alarm for alarm in notes.alarms}
    reducer.timeline.forecaster.catalogue.rename(notes.cells, notes.apps)
    reducer.timeline.forecaster.phones.index()
