"""One table to events: fields, times, meaning, checks."""

import re
from collections.abc import Iterator

import polars as pl

from nextcast.models.batch import APP
from nextcast.producers.logs.account import Tally
from nextcast.producers.logs.event_rows import sound_events
from nextcast.producers.logs.layout import Layout
from nextcast.producers.logs.tables.table import Chunks
from nextcast.producers.logs.values.names import tidy
from nextcast.producers.logs.values.phone_numbers import PhoneNumbers
from nextcast.producers.logs.values.quantities import read_quantities
from nextcast.producers.logs.values.times import Calendar, TimeReader

_SECONDS_IN = {"duration": 1, "duration_ms": 0.001, "duration_min": 60}
_QUANTITIES = (*_SECONDS_IN, "bytes_down", "bytes_up")
_PARTIES = ("contact", "caller", "callee")
_HOLDS_A_DATE = r"\d+[-/]\d+[-/]\d|\d\.\d+\.\d+\D+\d|\d{4}\D+\d+\D+\d|\d{9}"
_NAMES_UTC = re.compile(r"(?i)^utc|(?:utc|gmt)\W*$")
_NAMES_HOURS = re.compile(r"(?i)\bhh?:mm?\W*$")  # otherwise 1:15 is minutes and seconds
_CHECKED_EARLY = 1_000_000  # rows, after which a file that is mostly bad is not read to its end
_CHUNK_ORDERS = 2**24  # `order` is the chunk's place, then the event's place in its chunk
_MIDDLE_CHUNK = 2**19
FILE_ORDERS = 2 * _MIDDLE_CHUNK * _CHUNK_ORDERS
_CURE = "check the file, or correct its reading with --format, --columns or --date-order"


class LogFile:
    """Reads one table. What a chunk cannot settle alone is looked up in the whole file."""

    def __init__(self, layout: Layout, owner: str, calendar: Calendar, region: str | None) -> None:
        self.tally = Tally(layout.name, layout.table.unit)
        self._layout = layout
        self._format = layout.format
        self._constants = {"user": owner, **layout.constants}
        self._times = TimeReader(
            calendar,
            self._all_times,
            self.tally.place,
            layout.table.decimal_mark,
            layout.format.verbatim,
        )
        dated_by = (layout.picks.get(field, "") for field in ("date", "time"))
        self._is_utc = layout.format.utc or any(map(_NAMES_UTC.search, dated_by))
        self._numbers = PhoneNumbers(region, self._all_numbers)
        self._newest_first: bool | None = None
        self._last_launch: pl.DataFrame | None = None

    def events(self) -> Chunks:
        """Frames of events, with an `order` that ranks those of one moment."""
        chunks = self._layout.table.read(self._layout.picks, self.tally)
        if self._format.whole and (frames := [rows for rows, _ in chunks]):
            chunks = iter([(pl.concat(frames), 1.0)])
        for number, (rows, done) in enumerate(chunks):
            if len(rows) and len(rows := self._read_fields(rows)):
                if self._newest_first is None:
                    self._newest_first = self._is_newest_first(rows)
                rows = rows.reverse() if self._newest_first else rows
                rows = self._merge_repeats(self._format.interpret(rows, self.tally))
                place = _MIDDLE_CHUNK + (-number if self._newest_first else number)
                order = pl.int_range(pl.len(), dtype=pl.Int64) + place * _CHUNK_ORDERS
                yield sound_events(rows, self._format, self.tally).with_columns(order=order), done
            if self.tally.rows > _CHECKED_EARLY:
                self.tally.require_mostly_readable(_CURE)
        self.tally.require_mostly_readable(_CURE)

    def _read_fields(self, rows: pl.DataFrame) -> pl.DataFrame:
        rows = _with_one_time(rows)
        for field in set(rows.columns) - {"line", "time"}:
            rows = rows.with_columns(self._read_field(rows[field]))
        rows = rows.with_columns(
            pl.lit(
                self._constants.get(field), pl.Float64 if field in _QUANTITIES else pl.String
            ).alias(field)
            for field in {"user", *self._format.columns} - {"date", *rows.columns}
        )
        if "duration_ms" in rows.columns:
            seconds = pl.coalesce(pl.col(name) * unit for name, unit in _SECONDS_IN.items())
            rows = rows.with_columns(duration=seconds)
        times = self._times.read(rows, self._is_utc)
        rows = rows.rename({"time": "written"}).hstack(times)
        rows = self.tally.reject(rows, pl.col("written").is_null(), "no time")
        return self.tally.reject(rows, pl.col("time").is_null(), "unreadable time", "written")

    def _read_field(self, texts: pl.Series) -> pl.Series:
        if texts.name == "duration" and _NAMES_HOURS.search(self._layout.picks["duration"]):
            texts = texts.str.replace(r"^\s*(\d+:\d+)\s*$", "$1:00")
        if texts.name in _QUANTITIES:
            mark = self._layout.table.decimal_mark
            return read_quantities(texts, mark, clock=texts.name == "duration")
        if self._format.verbatim:
            return texts
        return self._numbers.normalise(tidy(texts)) if texts.name in _PARTIES else tidy(texts)

    def _is_newest_first(self, rows: pl.DataFrame) -> bool:
        if self._format.order == "as written":
            return False
        steps = rows.head(20_000).select(pl.col("time").diff().over("user")).to_series()
        back, forward = (steps < 0).sum(), (steps > 0).sum()
        return back >= forward if self._format.order == "newest first" else back > 4 * forward

    def _merge_repeats(self, rows: pl.DataFrame) -> pl.DataFrame:
        if not self._format.merge_repeats or rows.is_empty():
            return rows
        keys = rows.select(self._format.merge_repeats)
        earlier = keys.clear(1) if self._last_launch is None else self._last_launch
        self._last_launch = None if self._newest_first else keys.tail(1)
        same = pl.all_horizontal(pl.all().eq_missing(pl.all().shift()))
        repeats = pl.concat([earlier, keys]).select(same).to_series().slice(1)
        return self.tally.skip(rows, repeats & (rows["type"] == APP), "app already in front")

    def _reread(self, fields: tuple[str, ...]) -> Iterator[pl.DataFrame]:
        picks = {field: column for field, column in self._layout.picks.items() if field in fields}
        uncounted = Tally(self._layout.name, self._layout.table.unit)
        return (rows for rows, _ in self._layout.table.read(picks, uncounted) if len(rows))

    def _all_times(self) -> Iterator[pl.DataFrame]:
        return map(_with_one_time, self._reread(("date", "time")))

    def _all_numbers(self) -> Iterator[pl.Series]:
        return (tidy(texts) for rows in self._reread(_PARTIES) for texts in rows.drop("line"))


def _with_one_time(rows: pl.DataFrame) -> pl.DataFrame:
    """Join a date column to a time column that holds only the clock."""
    if "date" not in rows.columns:
        return rows
    if "time" not in rows.columns:
        return rows.rename({"date": "time"})
    time = pl.col("time")
    date = pl.col("date").str.replace(r"[ T]0?0:00(?::00(?:\.0+)?)?\s*$", "")
    clock = time.str.replace(r"^(\d\d?)(\d\d)(\d\d)$", "$1:$2:$3")
    joined = pl.when(time.str.contains(_HOLDS_A_DATE)).then(time).otherwise(date + " " + clock)
    return rows.with_columns(time=joined).drop("date")
