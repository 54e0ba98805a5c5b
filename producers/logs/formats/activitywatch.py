"""ActivityWatch's JSON exports."""

from typing import Any

import msgspec
import polars as pl

from nextcast.models.batch import APP
from nextcast.producers.logs.account import Tally
from nextcast.producers.logs.formats.declaration import Format
from nextcast.producers.logs.tables.json_document import read_document
from nextcast.producers.logs.tables.table import Record, Table, table_of
from nextcast.producers.logs.tables.text import Text


class _Data(msgspec.Struct, gc=False):
    app: Any = None
    package: Any = None


class _Event(msgspec.Struct, gc=False):
    timestamp: Any = None
    data: _Data | None = None


class _Bucket(msgspec.Struct):
    type: str = ""
    hostname: str | None = None
    events: list[_Event] | None = None


class _Export(msgspec.Struct):
    buckets: dict[str, _Bucket] | list[_Bucket]


def _read_export(text: Text) -> Table:
    buckets = read_document(text, _Export).buckets
    records: list[Record] = []
    for bucket in buckets.values() if isinstance(buckets, dict) else buckets:
        unnamed = (bucket.hostname or "").lower() in ("", "unknown", "localhost")
        common = {
            "bucket": bucket.type,
            "hostname": text.source.owner if unnamed else bucket.hostname,
        }
        for event in bucket.events or ():
            app = event.data and (event.data.package or event.data.app)
            records.append((len(records) + 1, {**common, "timestamp": event.timestamp, "app": app}))
    return table_of(["bucket", "hostname", "timestamp", "app"], records, "event")


def _interpret(rows: pl.DataFrame, tally: Tally) -> pl.DataFrame:
    rows = tally.skip(rows, pl.col("bucket").ne_missing("currentwindow"), "not a launch")
    return rows.with_columns(type=pl.lit(APP), item="app")


ACTIVITYWATCH = Format(
    "activitywatch",
    {"bucket": "bucket", "user": "hostname", "time": "timestamp", "app": "app"},
    requires="bucket user time app",
    interpret=_interpret,
    structure=(r'(?m)^[ \t]*\{(?:[^{}]{0,1000},)?\s*"buckets"\s*:', _read_export),
    order="newest first",
    from_phone=True,
    utc=True,
)
