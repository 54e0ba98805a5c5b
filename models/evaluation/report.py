"""The tables and charts of a report, which `terminal` prints and `page` writes as HTML."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Table:
    """Formatted cells. The first column labels the rows."""

    title: str
    columns: list[str]
    rows: list[list[str]]
    note: str = ""


@dataclass(frozen=True)
class Series:
    """A line, with a band from `low` to `high` where they are given."""

    name: str
    x: Sequence[Any]
    y: Sequence[float]
    low: Sequence[float] | None = None
    high: Sequence[float] | None = None


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    series: list[Series]
    diagonal: bool = False  # draw y = x, the line of perfect calibration


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    parts: Sequence[Table | Chart] = field(default_factory=list)
