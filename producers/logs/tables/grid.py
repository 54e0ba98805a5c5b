"""Rows of cells, from a CSV file or a sheet: their header, and the lines that are no rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from nextcast.models.errors import NextcastError
from nextcast.producers.logs.account import Tally
from nextcast.producers.logs.tables.table import NOT_A_ROW, Picks

HEADER_SEARCH_ROWS = 100
CERTAIN = 100  # the score of a header that a format recognises


@dataclass(frozen=True)
class HeaderSearch:
    """Finds the header among the first rows of a grid, below any titles."""

    score: Callable[[Sequence[str]], int]
    headerless: bool = False  # columns are then named 1, 2, 3 and so on

    def find(self, rows: Iterable[tuple[int, Sequence[str]]]) -> tuple[int, int, list[str]]:
        """Which of these (line, cells) is the header: its position, its line and its names."""
        candidates = list(rows)
        if self.headerless:
            widths = [len(cells) for _, cells in candidates]
            best = widths.index(max(widths))
            return best, 0, [str(number + 1) for number in range(widths[best])]
        merits = []
        for line, cells in candidates:
            merits.append((self.score(cells), -line, len(cells)))
            if merits[-1][0] == CERTAIN:
                break
        best = merits.index(max(merits))
        line, cells = candidates[best]
        return best, line, [cell.strip() for cell in cells]


def pick_from_grid(
    grid: pl.DataFrame, header: Sequence[str], picks: Picks, tally: Tally
) -> pl.DataFrame:
    """Take the picked fields from rows of cells and a last column, `line`."""
    cells = [pl.col(name) for name in grid.columns[:-1]]
    grid = _without_headers(_without_notes(grid, cells, tally), cells, header, tally)
    if len(cells) > len(header):
        overflow = cells[len(header)].str.strip_chars() != ""
        grid = tally.reject(grid, overflow, "more values than columns")
    return grid.select("line", **{field: cells[header.index(c)] for field, c in picks.items()})


def _without_notes(grid: pl.DataFrame, cells: list[pl.Expr], tally: Tally) -> pl.DataFrame:
    """Count the rows, less blank lines, and skip those that hold only words in the first cell."""
    first, second, *_ = cells
    if not grid.select(second.is_null().any()).item():
        tally.rows += len(grid)
        return grid
    only_first = grid.select(pl.all_horizontal(c.is_null() for c in cells[1:])).to_series()
    text = grid.select(pl.when(only_first).then(first.str.strip_chars()).fill_null("")).to_series()
    blank, prose = only_first & (text == ""), text.str.contains(r"\p{L}.*[\s:]|^[^\p{N}]+$")
    grid, prose = grid.filter(~blank), prose.filter(~blank)
    tally.rows += len(grid)
    # More than a few such lines are not notes, but rows that were not understood.
    return tally.skip(grid, prose, NOT_A_ROW) if prose.sum() <= max(10, len(grid) // 10) else grid


def _without_headers(
    grid: pl.DataFrame, cells: list[pl.Expr], header: Sequence[str], tally: Tally
) -> pl.DataFrame:
    """Skip the headers of files that were joined, so long as their columns lie alike."""
    names = [name for name in header if name]
    if len(names) < 2 or names[0].isdigit():
        return grid
    found = [c.str.strip_chars(" \ufeff") for c, name in zip(cells, header, strict=False) if name]
    headers = grid.filter(found[0].is_in(names)).filter(found[1].is_in(names), found[0] != found[1])
    if headers.is_empty():
        return grid
    moved = (cell.is_in(names) & (cell != name) for cell, name in zip(found, names, strict=True))
    for line in headers.filter(pl.any_horizontal(moved))["line"]:
        raise NextcastError(
            f"{tally.place(line)}: a second header puts the columns in another order; "
            "give each part its own file"
        )
    return tally.skip(grid, pl.col("line").is_in(headers["line"].implode()), "repeated header")
