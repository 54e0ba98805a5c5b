"""Spreadsheets: xlsx, xls and ods."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import fastexcel
import polars as pl

from nextcast.producers.logs.account import Tally
from nextcast.producers.logs.source import Source
from nextcast.producers.logs.tables.grid import HEADER_SEARCH_ROWS, HeaderSearch, pick_from_grid
from nextcast.producers.logs.tables.table import (
    NOT_A_ROW,
    Chunks,
    NotALog,
    Picks,
    Table,
    line_numbers,
)

_DAY_ZERO = r"^1899-12-3[01] "  # a time of day or a duration is stored as a moment of this day
MAX_CELLS = 100_000_000  # from A1 to the last value; the reader sets memory aside for each
_FAR_CELL = re.compile(rb' r="[A-Z](?:[A-Z]|\d{7})')  # with none, a sheet is well within that
_FILLED_CELL = re.compile(rb' r="([A-Z]+)(\d+)"[^>/]*>')


def workbook_tables(source: Source, search: HeaderSearch) -> Iterator[tuple[str, Table]]:
    """Each sheet that is not empty, with its name."""
    source.require_fits_in_memory()
    data = source.read(0, source.size)
    _refuse_vast_sheets(source.name, data)
    try:
        book = fastexcel.read_excel(data)
        for name in book.sheet_names:
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if not sheet.height or not sheet.width:
                continue
            cells = pl.DataFrame(sheet).select(
                pl.all().str.replace(_DAY_ZERO, "").replace("", None)
            )
            top = enumerate(cells.head(HEADER_SEARCH_ROWS).fill_null("").iter_rows(), 1)
            _, line, header = search.find(top)
            grid = cells.with_columns(pl.lit(None, pl.String).alias("spare"), line_numbers(1))
            yield name, Table(header, partial(_read, grid, line, header), "row", decimal_mark="?")
    except fastexcel.FastExcelError as error:
        cause = str(error).partition("\n")[0]
        raise NotALog(
            f"{source.name}: cannot be read as a spreadsheet ({cause}); save it again as xlsx"
        ) from error


def _refuse_vast_sheets(name: str, data: bytes) -> None:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(data)) as book:
        for path in (path for path in book.namelist() if path.startswith("xl/worksheets/")):
            # The corner that a sheet states can be absent or wrong, so its cells are looked at.
            if not any(map(_FAR_CELL.search, _parts(book, path))):
                continue
            column, row = _corner([_corner(_FILLED_CELL.findall(p)) for p in _parts(book, path)])
            if _area(column, row) > MAX_CELLS:
                raise NotALog(
                    f"{name}: a sheet's values reach to column {column.decode()} and row "
                    f"{int(row)}, over {MAX_CELLS:,} cells; delete the stray ones, or save as CSV"
                )


def _parts(book: zipfile.ZipFile, path: str) -> Iterator[bytes]:
    """They overlap, so that each tag is whole in one."""
    with book.open(path) as sheet:
        part = b""
        while more := sheet.read(2**20):
            yield (part := part[-256:] + more)


def _corner(cells: list[tuple[bytes, bytes]]) -> tuple[bytes, bytes]:
    """The last column and the last row."""
    parts = zip((b"A", b"1"), *cells, strict=True)
    column, row = (max(set(part), key=lambda text: (len(text), text)) for part in parts)
    return column, row


def _area(column: bytes, row: bytes) -> int:
    return int(row) * sum((letter - 64) * 26**place for place, letter in enumerate(column[::-1]))


def _read(grid: pl.DataFrame, line: int, header: list[str], picks: Picks, tally: Tally) -> Chunks:
    above = grid.head(max(line - 1, 0)).drop("line")
    tally.skip_lines(len(above.filter(pl.any_horizontal(pl.all().is_not_null()))), NOT_A_ROW)
    yield pick_from_grid(grid.slice(line), header, picks, tally), 1
