"""Prints a report's texts and tables."""

from collections.abc import Sequence

import rich.box
import rich.console
import rich.table

from nextcast.models.evaluation.report import Section, Table

_PIPED_WIDTH = 160


def print_report(sections: Sequence[Section]) -> None:
    console = rich.console.Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _PIPED_WIDTH
    for section in sections:
        console.print(f"\n{section.title}", style="bold")
        if section.text:
            console.print(section.text)
        for table in (part for part in section.parts if isinstance(part, Table)):
            console.print(f"\n{table.title}", style="italic")
            console.print(_grid(table, console.width))
            if table.note:
                console.print(table.note, style="dim")


def _grid(table: Table, width: int) -> rich.table.Table:
    """In a narrow terminal the gaps shrink and the labels wrap, so that numbers stay whole."""
    columns = list(zip(table.columns, *table.rows, strict=True))
    roomy = sum(max(map(len, column)) + 3 for column in columns) <= width
    grid = rich.table.Table(
        box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, int(roomy))
    )
    grid.add_column(table.columns[0], overflow="fold")
    for name in table.columns[1:]:
        grid.add_column(name, justify="right", no_wrap=True)
    for row in table.rows:
        grid.add_row(*row)
    return grid
