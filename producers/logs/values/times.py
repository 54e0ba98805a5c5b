"""A file's times to moments and local offsets."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import polars as pl

from nextcast.models.errors import NextcastError
from nextcast.models.events import LAST_MILLISECOND
from nextcast.producers.logs.account import quoted
from nextcast.producers.logs.options import DateOrder, LogOptions
from nextcast.producers.logs.values import spellings
from nextcast.producers.logs.values.date_order import DateReading, settle_order
from nextcast.producers.logs.values.spellings import LOCAL, MOMENT, Counting
from nextcast.producers.logs.values.written_dates import SERIAL_EPOCH, read_date
from nextcast.producers.logs.values.zones import DAY, MINUTE, Zone

_SURVEYED_DATES = 100_000
_SERIALS = (SERIAL_EPOCH + 20 * 365, SERIAL_EPOCH + 100 * 365)


@dataclass(frozen=True)
class Calendar:
    """What the user said about times."""

    zone: Zone
    date_order: DateOrder | None
    start: int | None = None

    @classmethod
    def of(cls, options: LogOptions) -> Self:
        bare = cls(Zone(options.timezone), options.date_order)
        return cls(bare.zone, bare.date_order, bare.moment("--start", options.start))

    def moment(self, flag: str, text: str | None) -> int | None:
        if text is None:
            return None
        rows = pl.DataFrame({"line": [1], "time": [text]})
        with suppress(NextcastError):
            calendar = Calendar(self.zone, self.date_order)
            times = TimeReader(calendar, lambda: iter([rows]), str).read(rows)
            if (moment := times["time"].item()) is not None:
                return int(moment)
        raise NextcastError(
            f"{flag}: {quoted(text)} is not a clear time; write 2026-03-01 or 2026-03-01T08:15"
        )


class TimeReader:
    """Reads the times of one file, chunk by chunk. Frames hold `line` and the text `time`."""

    def __init__(
        self,
        calendar: Calendar,
        whole_file: Callable[[], Iterator[pl.DataFrame]],
        place: Callable[[int], str],
        decimal_mark: str = ".",
        wire_format: bool = False,
    ) -> None:
        self._calendar = calendar
        self._whole_file = whole_file
        self._place = place
        self._decimal_mark = decimal_mark
        self._wire_format = wire_format  # where a number is milliseconds, however small
        self._counting: Counting | None = None
        self._dates: DateReading | None = None

    def read(self, rows: pl.DataFrame, utc: bool = False) -> pl.DataFrame:
        """`time` (null where unreadable), `utc_offset`, and `fold`: for a local time that came
        twice, the milliseconds to its second coming. With `utc`, a time with no offset or one
        of zero is in UTC and says nothing of the local hour.
        """
        written, offset, zone = pl.col("written"), pl.col("offset"), self._calendar.zone
        in_range = written.is_between(-DAY, LAST_MILLISECOND + DAY)
        parts = self._parts(rows).with_columns(
            pl.when(in_range).then(written), offset.replace([0, LOCAL], MOMENT) if utc else offset
        )
        local = pl.when(offset == LOCAL).then(written)
        parts = parts.with_columns(
            first=zone.moment_of(local), last=zone.moment_of(local, latest=True)
        )
        moment = pl.col("first").fill_null(written - offset.replace(MOMENT, 0) * MINUTE)
        parts = parts.with_columns(
            time=pl.when(moment.is_between(0, LAST_MILLISECOND)).then(moment)
        )
        minutes = pl.when(offset < LOCAL).then(offset).otherwise(zone.offset_at(pl.col("time")))
        return parts.select(
            "time",
            utc_offset=minutes.cast(pl.Int32),
            fold=(pl.col("last") - pl.col("first")).fill_null(0),
        )

    def _parts(self, rows: pl.DataFrame) -> pl.DataFrame:
        readers = [self._read_iso, self._read_numbers, self._read_written]
        if self._counting or str(rows["time"].first(ignore_nulls=True)).isdigit():
            readers[:2] = self._read_numbers, self._read_iso
        parts, swapped = readers[0](rows), self._is_swapped()
        for reader in readers[1:]:
            unread = (parts["written"].is_null() & rows["time"].is_not_null()).arg_true()
            if len(unread):
                more = reader(rows[unread])
                parts = pl.DataFrame([c.clone().scatter(unread, more[c.name]) for c in parts])
        return parts if swapped == self._is_swapped() else self._parts(rows)

    def _is_swapped(self) -> bool:
        return self._dates is not None and self._dates.swapped

    def _read_iso(self, rows: pl.DataFrame) -> pl.DataFrame:
        return self._read_written(rows) if self._is_swapped() else spellings.read_iso(rows["time"])

    def _read_numbers(self, rows: pl.DataFrame) -> pl.DataFrame:
        start = self._calendar.start
        dates_too = start is None and not self._wire_format
        numbers = spellings.as_numbers(rows["time"], self._decimal_mark, dates_too)
        # A stray number among dates is a bad row; it does not decide how the file counts.
        if not self._counting and numbers.count():
            self._counting = self._choose_counting(rows, numbers)
        return spellings.read_numbers(numbers, self._counting or "epoch", start or 0)

    def _choose_counting(self, rows: pl.DataFrame, numbers: pl.Series) -> Counting | None:
        known = numbers.drop_nulls().sort()
        typical = known[len(known) // 2]
        if self._calendar.start is not None and typical < 1e9:
            return "elapsed"
        if self._wire_format and not 1e9 <= typical < 1e10 and typical < 1e14:
            return "milliseconds"
        if typical >= 1e8:
            return "epoch"
        if known.is_between(*_SERIALS).all() and (known % 1 != 0).any():
            return "serial"
        if 2 * len(known) <= next(self._whole_file())["time"].count():
            return None
        line, text = rows.filter(numbers.is_not_null()).select("line", "time").row(0)
        raise NextcastError(
            f"{self._place(line)}: the time {quoted(text)} is not a date; if it counts seconds "
            "from the start of the log, say when that was, as in --start 2026-03-01"
        )

    def _read_written(self, rows: pl.DataFrame) -> pl.DataFrame:
        parts = spellings.split_clock(rows["time"])
        if self._dates is None:
            dates = map(read_date, parts["date"].drop_nulls().unique())
            if any(date and len(date.orders) > 1 for date in dates):
                self._dates = settle_order(self._survey(), self._calendar.date_order, self._place)
        return spellings.read_written(parts, (self._dates or DateReading("ymd")).day)

    def _survey(self) -> dict[str, int]:
        lines: dict[str, int] = {}
        for rows in self._whole_file():
            dates = rows.select("line", spellings.split_clock(rows["time"])["date"]).drop_nulls()
            for line, date in dates.unique("date", keep="first", maintain_order=True).iter_rows():
                lines.setdefault(date, line)
            if len(lines) > _SURVEYED_DATES:
                break
        return lines
