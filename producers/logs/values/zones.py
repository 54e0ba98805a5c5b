"""Local times to moments, across clock changes."""

import re
from zoneinfo import ZoneInfo, available_timezones

import polars as pl

from nextcast.models.errors import NextcastError

MINUTE = 60_000  # milliseconds
DAY = 1440 * MINUTE
LOCAL_TIME = pl.col("time") + pl.col("utc_offset").cast(pl.Int64) * MINUTE  # of events
# Hours east of UTC. Abbreviations that several zones share, such as CST and IST, are left out.
_ABBREVIATIONS = {
    "z": 0,
    "utc": 0,
    "gmt": 0,
    "wet": 0,
    "west": 1,
    "cet": 1,
    "cest": 2,
    "eet": 2,
    "eest": 3,
    "msk": 3,
    "jst": 9,
    "kst": 9,
    "aest": 10,
    "aedt": 11,
    "nzst": 12,
    "nzdt": 13,
    "est": -5,
    "edt": -4,
    "mst": -7,
    "mdt": -6,
    "pst": -8,
    "pdt": -7,
}
_OFFSET = re.compile(r"(?:utc|gmt)?\s*([+-])([01]?\d|2[0-3])(?::?([0-5]\d))?(?:\s*\[.*\])?")


def read_offset(text: str) -> int | None:
    """Minutes east of UTC, from Z, +01:00, GMT-5, CET and the like."""
    text = text.strip().lower()
    if match := _OFFSET.fullmatch(text):
        return (int(match[2]) * 60 + int(match[3] or 0)) * (-1 if match[1] == "-" else 1)
    return _ABBREVIATIONS[text] * 60 if text in _ABBREVIATIONS else None


class Zone:
    """The zone that `--timezone` names. Times are milliseconds, offsets are minutes."""

    def __init__(self, name: str) -> None:
        self._name = _as_listed(name) if "/" in name else name
        try:
            ZoneInfo(self._name)
            self._fixed = 0 if self._name == "UTC" else None
            pl.Series([0], dtype=pl.Datetime("ms", "UTC")).dt.convert_time_zone(self._name)
        except KeyError, ValueError, OSError, pl.exceptions.PolarsError:
            self._fixed = read_offset(name)
            if self._fixed is None:
                raise NextcastError(
                    f'--timezone: "{name}" is not known; use a name such as Europe/Paris, or +01:00'
                ) from None

    def offset_at(self, moment: pl.Expr) -> pl.Expr:
        if self._fixed is not None:
            return pl.lit(self._fixed, pl.Int64)
        zoned = moment.cast(pl.Datetime("ms", "UTC")).dt.convert_time_zone(self._name)
        return (zoned.dt.replace_time_zone(None).dt.epoch("ms") - moment) // MINUTE

    def moment_of(self, local: pl.Expr, latest: bool = False) -> pl.Expr:
        """A time that the clocks skipped is read as if they had not yet changed."""
        if self._fixed is not None:
            return local - self._fixed * MINUTE

        def moment(time: pl.Expr) -> pl.Expr:
            zoned = time.cast(pl.Datetime("ms")).dt.replace_time_zone(
                self._name, ambiguous="latest" if latest else "earliest", non_existent="null"
            )
            return zoned.dt.epoch("ms")

        return moment(local).fill_null(moment(local - DAY) + DAY)


def _as_listed(name: str) -> str:
    """Europe/Paris for europe/paris, and America/New_York for "America/New York"."""
    wanted = name.lower().replace(" ", "_")
    return next((zone for zone in available_timezones() if zone.lower() == wanted), name)


def settle_repeated_hours(events: pl.DataFrame) -> pl.DataFrame:
    """Place events from hours that came twice: the second began where a user's times step back.

    `time` is the first of the two moments and `fold` the milliseconds to the second. A log that
    steps back more than once is not in order, so it tells nothing.
    """
    events = events.sort("order")
    night = ["user", LOCAL_TIME // DAY]
    steps_back = (pl.col("time").diff() < 0).fill_null(False)
    second = ((steps_back.cum_sum() == 1) & (steps_back.sum() == 1)).over(night)
    shift = pl.col("fold") * second
    return events.with_columns(
        pl.col("time") + shift, pl.col("utc_offset") - (shift // MINUTE).cast(pl.Int32)
    )
