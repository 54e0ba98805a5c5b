"""Spreadsheets: xlsx, xls and ods."""

from collections.abc import Iterator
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


def workbook_tables(source: Source, search: HeaderSearch) -> Iterator[tuple[str, Table]]:
    """Each sheet that is not empty, with its name."""
    source.require_fits_in_memory()
    try:
        book = fastexcel.read_excel(source.read(0, source.size))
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


def _read(grid: pl.DataFrame, line: int, header: list[str], picks: Picks, tally: Tally) -> Chunks:
    above = grid.head(max(line - 1, 0)).drop("line")
    tally.skip_lines(len(above.filter(pl.any_horizontal(pl.all().is_not_null()))), NOT_A_ROW)
    yield pick_from_grid(grid.slice(line), header, picks, tally), 1
