"""What a log format declares."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import polars as pl

from nextcast.producers.logs.account import Tally
from nextcast.producers.logs.tables.table import Table
from nextcast.producers.logs.tables.text import Text
from nextcast.producers.logs.values.names import keyword

_UNIT = re.compile(r"(?i)[(\[](s|secs?|seconds|utc|gmt|local|bytes|[hms:]{5,})[)\]]")


@dataclass(frozen=True)
class Format:
    """A format's columns and their meaning.

    `interpret` gets a chunk of rows, oldest first, with one column of text for each field; `time`
    is already in milliseconds, `duration` in seconds, and `user` is filled in. It returns one row
    for each event, with `type` (a batch's code) and `item`, and tells the tally of all other rows.
    """

    name: str
    columns: Mapping[str, str]  # each field, and the names that its column goes by, likeliest first
    requires: str  # fields, with "|" between alternatives and "+" between partners
    interpret: Callable[[pl.DataFrame, Tally], pl.DataFrame]
    unless: str = ""  # fields whose presence shows another format
    structure: tuple[str, Callable[[Text], Table]] | None = None  # a pattern to spot, and a reader
    order: Literal["either", "newest first", "as written"] = "either"
    whole: bool = False  # `interpret` needs all rows at once
    from_phone: bool = False  # home screens and overlays are not launches
    utc: bool = False  # times are in UTC whatever the phone's zone
    verbatim: bool = False  # names are taken as a worker would take them
    merge_repeats: tuple[str, ...] = ()  # launches in a row are one if they share these fields

    def pick(self, header: Sequence[str], named: Mapping[str, str]) -> dict[str, str]:
        """The column of each field that has one. `named` is the user's own mapping."""
        by_key = {_key(column): column for column in reversed(header)}
        picks = {
            field: column if column in header else by_key[_key(column)]
            for field, column in named.items()
            if field in self.columns and column != "-" and _key(column) in by_key
        }
        for field, names in self.columns.items():
            found = (by_key[key] for key in _keys(names) if key in by_key)
            column = next((column for column in found if column not in picks.values()), None)
            if column and field not in named:
                picks[field] = column
        return picks

    def missing(self, fields: set[str]) -> list[str]:
        return [
            need
            for need in self.requires.split()
            if not any(set(option.split("+")) <= fields for option in need.split("|"))
        ]


@cache
def _keys(names: str) -> list[str]:
    return [keyword(name) for name in names.split()]


def _key(column: str) -> str:
    return keyword(_UNIT.sub("", column))
