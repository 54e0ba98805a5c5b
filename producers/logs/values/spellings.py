"""The ways that a time is spelled. Each reader leaves `written` null where it does not apply.

`written` is the time as it stands, in milliseconds since 1970, and `offset` is its minutes east
of UTC, or LOCAL or MOMENT.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Literal

import polars as pl

from nextcast.producers.logs.values.distinct import by_value
from nextcast.producers.logs.values.quantities import read_quantities
from nextcast.producers.logs.values.written_dates import SERIAL_EPOCH, WrittenDate, read_date
from nextcast.producers.logs.values.zones import DAY, read_offset

LOCAL = 10_000  # a clock's reading in the log's zone
MOMENT = 10_001  # an epoch time, which says nothing of the local hour
_YEAR_1000 = -970 * 365 * DAY
Counting = Literal["epoch", "milliseconds", "serial", "elapsed"]

_NUMBER = r"^\s*(?:\d+|\d{1,3}(?:[.,\s]\d{3})+)(?:[.,]\d+)?(?:[eE]\+?\d+)?\s*$"
_COMPACT = r"^((?:19|20)\d{6})[T_ -]?([0-2]\d)([0-5]\d)([0-5]\d)?([.,]\d+)?(Z|[+-]\d{4})?$"
_PARTS = r"(?<hour>[0-9]{1,2})%(?<minute>[0-9]{2})(?:%(?<second>[0-9]{2})(?<fraction>[.,]\d+)?)?"
_COLON_CLOCK = rf"^(?<before>(?:.*?\D)??){_PARTS.replace('%', ':')}(?<after>(?:[^\d:].*)?)$"
_OTHER_CLOCK = rf"^(?<before>.*\d.*\s){_PARTS.replace('%', '[.h-]')}(?<after>\D*)$"
_DIGITS = {chr(zero + n): str(n) for zero in (0x660, 0x6F0, 0x966, 0x9E6) for n in range(10)}


def read_iso(texts: pl.Series) -> pl.DataFrame:
    """The fast way, for 2026-03-01T08:15:00.250+01:00 and its shorter forms."""
    spaced = (texts.first(ignore_nulls=True) or "")[10:11] == " "  # type: ignore[index]
    layout = "%Y-%m-%d %H:%M:%S" if spaced else "%Y-%m-%dT%H:%M:%S"
    seconds = texts.str.head(19).str.to_datetime(layout, time_unit="ms", strict=False, cache=False)
    tails = texts.str.slice(19)
    if (tails.str.len_bytes() > len(".000+00:00")).any() or len(tails.head(2000).unique()) > 1500:
        tails = tails.str.replace(r"^(\.\d{3})\d+", "$1")  # so that few are distinct
    tail = pl.lit(by_value(tails, _read_tail, pl.Int64))
    whole = pl.lit(seconds.dt.epoch("ms"))
    # A year of two digits is not ISO 8601: it may be a day or a month.
    return pl.select(
        written=pl.when(whole > _YEAR_1000).then(whole + tail % 1000), offset=tail // 1000
    )


@lru_cache(maxsize=2**16)
def _read_tail(text: str) -> int | None:
    """What follows the seconds, as the offset times 1000 plus the milliseconds."""
    zone = re.sub(r"^\.[0-9]+", "", text)
    offset = read_offset(zone) if zone else LOCAL
    fraction = text[1 : len(text) - len(zone)]
    return None if offset is None else offset * 1000 + int(fraction.ljust(3, "0")[:3])


def as_numbers(texts: pl.Series, decimal_mark: str, dates_too: bool) -> pl.Series:
    """The times that are numbers. 20260301081500 is none, nor is a rounded 1.58348E+12."""
    texts = pl.select(pl.when(texts.str.contains(_NUMBER)).then(texts)).to_series()
    numbers = read_quantities(texts, decimal_mark).fill_nan(None)
    others = [
        r"^(?:19|20)\d\d[01]\d[0-3]\d[0-2]\d[0-5]\d(?:\d\d)?$",
        r"^\d[.,]\d{1,5}[eE]\+(?:09|1\d)$",
    ]
    others += [r"^(?:19|20)\d\d[01]\d[0-3]\d$"] if dates_too else []
    return pl.select(pl.when(~texts.str.contains("|".join(others))).then(numbers)).to_series()


def read_numbers(numbers: pl.Series, counting: Counting, start: int = 0) -> pl.DataFrame:
    number = pl.col(numbers.name)
    if counting == "serial":  # days are kept to a few decimals, so only whole seconds are sound
        written = ((number - SERIAL_EPOCH) * 86_400).round() * 1000
    elif counting == "elapsed":
        written = start + number * 1000
    elif counting == "milliseconds":
        written = number
    else:  # since 1973, seconds and their thousandths cannot be mistaken for each other
        written = (
            pl.when(number >= 1e17)
            .then(number / 1e6)
            .when(number >= 1e14)
            .then(number / 1e3)
            .when(number >= 1e11)
            .then(number)
            .when(number >= 1e8)
            .then(number * 1e3)
        )
    return numbers.to_frame().select(
        written=(written + 1e-3).floor().cast(pl.Int64, strict=False),
        offset=pl.lit(LOCAL if counting == "serial" else MOMENT, pl.Int64),
    )


def split_clock(texts: pl.Series) -> pl.DataFrame:
    """The clock's numbers, and under `date` whatever else each text holds."""
    texts = texts.str.head(100).str.strip_chars()
    if texts.str.contains(r"[^ -~]").any():
        texts = texts.str.normalize("NFKC").str.replace_many(_DIGITS).str.replace_all(r"\p{Cf}", "")
    compact = texts.str.contains(_COMPACT).fill_null(False)
    if compact.any():
        spaced = texts.str.replace(_COMPACT, "$1 $2:$3:$4$5 $6").str.replace(": ", " ")
        texts = spaced.zip_with(compact, texts)
    parts = texts.str.extract_groups(_COLON_CLOCK)
    no_colon = ~texts.str.contains(":", literal=True).fill_null(True)
    if no_colon.any():
        parts = texts.str.extract_groups(_OTHER_CLOCK).zip_with(no_colon, parts)
    around = pl.concat_str("before", "after", separator=" ")
    return parts.struct.unnest().select(
        pl.col("hour", "minute", "second").cast(pl.Int64).fill_null(0),
        millisecond=_milliseconds(pl.col("fraction").str.replace(",", ".")).fill_null(0),
        date=around.fill_null(pl.when(no_colon).then(texts)),
    )


def read_written(parts: pl.DataFrame, day_of: Callable[[WrittenDate], int | None]) -> pl.DataFrame:
    """Any other spelling, from the parts that `split_clock` gives."""

    def column(read: Callable[[WrittenDate], object], dtype: type[pl.DataType]) -> pl.Series:
        return by_value(parts["date"], lambda text: (d := read_date(text)) and read(d), dtype)

    hour, half_day = pl.col("hour"), pl.lit(column(lambda date: date.half_day, pl.String))
    hour = (
        pl.when(half_day == "")
        .then(hour)
        .when(half_day == "pm")
        .then(pl.when(hour < 24).then(hour % 12 + 12))
        .when(hour <= 12)
        .then(hour % 12)
    )
    seconds = (hour * 60 + pl.col("minute")) * 60 + pl.col("second")
    sound = (pl.col("minute") < 60) & (pl.col("second") <= 60) & (seconds <= 86_400)
    day = pl.lit(column(day_of, pl.Int64))
    return parts.select(
        written=pl.when(sound).then(day * DAY + seconds * 1000 + pl.col("millisecond")),
        offset=column(lambda date: LOCAL if date.offset is None else date.offset, pl.Int64),
    )


def _milliseconds(fraction: pl.Expr) -> pl.Expr:
    """Of a fraction such as .25; digits past the third are dropped."""
    thousandths = fraction.str.head(4).cast(pl.Float64, strict=False) * 1000
    return pl.when(fraction.str.starts_with(".")).then(thousandths.round().cast(pl.Int64))
