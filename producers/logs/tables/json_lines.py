"""JSON Lines."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
import polars as pl

from nextcast.models.events import MAX_RECORD_BYTES
from nextcast.producers.logs.account import Tally
from nextcast.producers.logs.tables.table import (
    NOT_A_ROW,
    Chunks,
    Picks,
    Record,
    Table,
    frame_of,
    line_numbers,
)
from nextcast.producers.logs.tables.text import Block, Text

_KEY = re.compile(r'"([^"\\]{1,64})"\s*:')
_SAMPLED_LINES = 1000
_decode_object = msgspec.json.Decoder(dict[str, Any]).decode


def json_lines_table(text: Text) -> Table | None:
    """None for text that is not JSON Lines. The columns are the keys of its first lines."""
    lines = text.head.lstrip().split("\n")[:_SAMPLED_LINES]
    rows = [row for line in lines if (row := _object(line)) is not None]
    if not lines[0].startswith("{") and 2 * len(rows) < sum(bool(line.strip()) for line in lines):
        return None
    keys = [key for row in rows for key in row] or _KEY.findall(text.head[:MAX_RECORD_BYTES])

    def read(picks: Picks, tally: Tally) -> Chunks:
        for block in text.blocks():
            yield _frame(block, picks, tally), block.done

    return Table(list(dict.fromkeys(keys)), read)


def _frame(block: Block, picks: Picks, tally: Tally) -> pl.DataFrame:
    with suppress(pl.exceptions.PolarsError):
        schema = dict.fromkeys(picks.values(), pl.String)
        rows = pl.read_ndjson(block.text.encode(), schema=schema)
        # polars gives a nested value as its JSON text.
        maybe_nested = pl.all().str.starts_with("{") | pl.all().str.starts_with("[")
        if len(rows) == block.lines and not any(rows.select(maybe_nested.any()).row(0)):
            tally.rows += len(rows)
            fields = {field: pl.col(_exactly(column)) for field, column in picks.items()}
            return rows.select(line_numbers(block.first_line), **fields)
    return frame_of(_records_one_by_one(block, picks, tally), picks, tally)


def _exactly(column: str) -> str:
    """A selector for this one column, whatever characters its name holds."""
    return f"^{pl.escape_regex(column)}$"


def _records_one_by_one(block: Block, picks: Picks, tally: Tally) -> Iterator[Record]:
    for number, line in block.numbered_lines():
        if (row := _object(line)) is not None:
            if any(isinstance(row.get(column), dict | list) for column in picks.values()):
                tally.reject_line(number, "a list or object in place of a value")
            else:
                yield number, row
        elif line.startswith(("#", "//", "```")):
            tally.skip_lines(1, NOT_A_ROW)
        elif line.strip():
            tally.reject_line(number, "not a JSON object")


def _object(line: str) -> dict[str, Any] | None:
    try:
        return _decode_object(line.strip("\ufeff ,"))
    except msgspec.DecodeError, RecursionError:
        return None
