"""What every reader gives."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import polars as pl

from nextcast.models.errors import NextcastError
from nextcast.producers.logs.account import Tally

CHUNK_ROWS = 200_000
NOT_A_ROW = "title or footer"

Picks = Mapping[str, str]  # each wanted field, and the column that holds it
Chunks = Iterator[tuple[pl.DataFrame, float]]  # rows, and the share of the file read so far
Record = tuple[int, Mapping[str, object]]  # a row's line, and its values by column


class NotALog(NextcastError):
    """A file that holds no known format and no table of events."""


@dataclass(frozen=True)
class Table:
    """`read` can be called again. Its frames hold `line` and the picked fields, as text."""

    columns: Sequence[str]
    read: Callable[[Picks, Tally], Chunks]
    unit: str = "line"  # what `line` counts
    decimal_mark: str = "."  # of the locale that the file was saved under; "?" if it does not show


def frame_of(records: Iterable[Record], picks: Picks, tally: Tally) -> pl.DataFrame:
    rows = [
        (line, *(_text(values.get(column)) for column in picks.values()))
        for line, values in records
    ]
    tally.rows += len(rows)
    schema = {"line": pl.Int64, **dict.fromkeys(picks, pl.String)}
    return pl.DataFrame(rows, schema=schema, orient="row")


def table_of(columns: Sequence[str], records: Sequence[Record], unit: str) -> Table:
    """A table of records that are already in memory."""

    def read(picks: Picks, tally: Tally) -> Chunks:
        remaining = iter(records)
        for start in range(0, len(records), CHUNK_ROWS):
            frame = frame_of(islice(remaining, CHUNK_ROWS), picks, tally)
            yield frame, (start + len(frame)) / len(records)

    return Table(columns, read, unit)


def line_numbers(first: int) -> pl.Expr:
    return (pl.int_range(pl.len(), dtype=pl.Int64) + first).alias("line")


def _text(value: object) -> str | None:
    return None if value is None else str(value)
