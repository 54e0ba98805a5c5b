"""CSV, TSV and their kin."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import suppress

import polars as pl

from nextcast.producers.logs.account import Tally
from nextcast.producers.logs.tables.grid import HEADER_SEARCH_ROWS, HeaderSearch, pick_from_grid
from nextcast.producers.logs.tables.table import NOT_A_ROW, Chunks, Picks, Table, line_numbers
from nextcast.producers.logs.tables.text import Block, Text

SEPARATORS = ",;\t| "
MAX_LINES_IN_A_ROW = 50  # through line breaks inside quotes


def delimited_table(text: Text, search: HeaderSearch) -> Table:
    lines = text.head.split("\n")[:HEADER_SEARCH_ROWS]
    # A space separates only where nothing else does: titles and dates hold spaces too.
    others = any(separator in line for line in lines for separator in SEPARATORS[:-1])
    separators = SEPARATORS[:-1] if others else SEPARATORS
    splits = [(number, s, line) for number, line in enumerate(lines, 1) for s in separators]
    best, header_line, header = search.find((n, _cells(line, s)) for n, s, line in splits)
    separator = splits[best][1]
    titles = sum(bool(line.strip(SEPARATORS + '"')) for line in lines[: max(header_line - 1, 0)])

    def read(picks: Picks, tally: Tally) -> Chunks:
        tally.skip_lines(titles, NOT_A_ROW)
        for block in _whole_rows(text.blocks(), header_line):
            grid = _grid(block, separator, len(header) + 1, tally)
            yield pick_from_grid(grid, header, picks, tally), block.done

    return Table(header, read, decimal_mark="," if separator == ";" else ".")


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _whole_rows(blocks: Iterator[Block], skip: int) -> Iterator[Block]:
    """The blocks below the header, cut so that none ends inside quotes."""
    held = ""
    for text, first_line, lines, done in blocks:
        if dropped := min(max(skip - first_line + 1, 0), lines):
            text = text.split("\n", dropped)[-1]
        moved = held.count("\n") - dropped
        text, held = held + text, ""
        if done < 1 and '"' in text and text.count('"') % 2:
            tail = text.rsplit("\n", MAX_LINES_IN_A_ROW)[1:]
            if opening := [index for index, line in enumerate(tail) if line.count('"') % 2]:
                held = "\n".join(tail[opening[-1] :])
                text = text[: -len(held)]
        if text:
            yield Block(text, first_line - moved, lines + moved - held.count("\n"), done)


def _grid(block: Block, separator: str, width: int, tally: Tally) -> pl.DataFrame:
    schema = {f"cell {number}": pl.String for number in range(width)}
    if separator != " " and not ('"' in block.text and f'{separator} "' in block.text):
        with suppress(pl.exceptions.PolarsError):
            grid = pl.read_csv(
                block.text.encode(),
                has_header=False,
                separator=separator,
                schema=schema,
                truncate_ragged_lines=True,
                missing_columns="insert",
                extra_columns="ignore",
            )
            if len(grid) == block.lines:
                cells = pl.all().replace("", None) if '""' in block.text else pl.all()
                return grid.select(cells, line_numbers(block.first_line))
    rows = [
        (*(cell or None for cell in cells[:width]), *[None] * (width - len(cells)), line)
        for line, cells in _rows_one_by_one(block, separator, tally)
    ]
    return pl.DataFrame(rows, schema={**schema, "line": pl.Int64}, orient="row")


def _rows_one_by_one(
    block: Block, separator: str, tally: Tally
) -> Iterator[tuple[int, Sequence[str]]]:
    """The slow way, which keeps exact line numbers and loses only one row to a stray quote."""
    lines = [line.rstrip(" ") + "\n" for _, line in block.numbered_lines()]
    index = 0
    while index < len(lines):
        window = lines[index : index + MAX_LINES_IN_A_ROW]
        reader = csv.reader(window, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            yield block.first_line + index, next(reader)
            index += reader.line_num
        except csv.Error:
            if lines[index].count('"') % 2 or not (cells := _cells(lines[index], separator)):
                tally.reject_line(block.first_line + index, "unclosed quote or overlong value")
            else:
                yield block.first_line + index, cells
            index += 1
