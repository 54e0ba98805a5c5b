"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from nextcast.models.errors import NextcastError
from nextcast.producers.logs.account import Tally
from nextcast.producers.logs.source import Source
from nextcast.producers.logs.tables.table import CHUNK_ROWS, Chunks, Picks, Table, line_numbers

MAGIC = b"PAR1"


def parquet_table(source: Source) -> Table:
    with _naming_damage(source):
        source.file.seek(0)
        scan = pl.scan_parquet(source.file)
        schema = scan.collect_schema()
        total = scan.select(pl.len()).collect().item()

    def read(picks: Picks, tally: Tally) -> Chunks:
        names = schema.names()
        fields = {f: _as_text(pl.nth(names.index(c)), schema[c]) for f, c in picks.items()}
        done = 0
        with _naming_damage(source):
            for rows in scan.select(**fields).collect_batches(chunk_size=CHUNK_ROWS):
                tally.rows += len(rows)
                yield rows.with_columns(line_numbers(done + 1)), (done + len(rows)) / total
                done += len(rows)

    return Table([name for name, dtype in schema.items() if not dtype.is_nested()], read, "row")


def _as_text(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype == pl.Duration:
        column = column.dt.total_milliseconds() / 1000
    elif dtype.is_temporal():
        return column.dt.to_string("iso")
    return column.cast(pl.String)


@contextmanager
def _naming_damage(source: Source) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0]
        raise NextcastError(
            f"{source.name}: cannot be read as Parquet ({cause}); check that it is whole"
        ) from error
