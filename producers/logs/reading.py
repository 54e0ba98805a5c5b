"""Logs to batches of events in time order."""

import codecs
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Self

import polars as pl

from nextcast.models.batch import APP, EventBatch
from nextcast.models.errors import NextcastError
from nextcast.models.read_ahead import read_ahead
from nextcast.producers.logs.account import Account, Tally, quoted
from nextcast.producers.logs.event_rows import batch_of
from nextcast.producers.logs.formats.known import check_names
from nextcast.producers.logs.layout import Layout, layouts
from nextcast.producers.logs.log_file import FILE_ORDERS, LogFile
from nextcast.producers.logs.options import LogOptions
from nextcast.producers.logs.paths import open_sources
from nextcast.producers.logs.sorting import Sorter
from nextcast.producers.logs.source import Progress, Source
from nextcast.producers.logs.tables.table import NotALog
from nextcast.producers.logs.values.phone_numbers import check_region, spell_number
from nextcast.producers.logs.values.times import Calendar
from nextcast.producers.logs.values.zones import DAY, LOCAL_TIME, settle_repeated_hours

BATCH_SIZE = 16_384
_NO_CLOCK = "every event is at midnight; if a column holds the clock, pass --columns time=NAME"


def read_logs(
    paths: Sequence[str | Path], options: LogOptions | None = None
) -> Iterator[EventBatch]:
    """The events of these logs, merged by time. `SortedLogs` also gives the account of rows."""
    with SortedLogs(paths, options) as logs:
        yield from logs.batches()


class SortedLogs:
    """Logs that have been read, checked and sorted, on disk where they are large."""

    def __init__(
        self,
        paths: Sequence[str | Path],
        options: LogOptions | None = None,
        account: Account | None = None,
        progress: Progress = lambda stage, done, total: None,
    ) -> None:
        self.account = account or Account()
        self.files: list[str] = []  # of each table that was read; in an archive, ARCHIVE/FILE
        self._options = options = options or LogOptions()
        self._progress = progress
        _check(options)
        self._calendar = Calendar.of(options)
        self._unwanted = _unwanted(options, self._calendar)
        self._sorter = Sorter()
        try:
            for source in open_sources(paths, progress):
                self._add_source(source)
            self._require_a_log(paths)
        except BaseException:
            self._sorter.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._sorter.close()

    def __len__(self) -> int:
        return self.account.events

    def batches(self) -> Generator[EventBatch]:
        """All events, oldest first. It can be called again for another pass."""
        frames = (
            part for events in self._sorter.sorted() for part in events.iter_slices(BATCH_SIZE)
        )
        done = 0
        for batch in read_ahead(map(batch_of, frames)):
            yield batch
            done += len(batch)
            self._progress("Events", done, len(self))

    def _add_source(self, source: Source) -> None:
        try:
            found = list(layouts(source, self._options))
        except NotALog as error:
            found = [error]
        found = found or [NotALog(f"{source.name}: the workbook is empty; export it again")]
        if not source.found and all(isinstance(layout, NotALog) for layout in found):
            raise NotALog(found[0])
        for layout in found:
            if isinstance(layout, NotALog):
                self.account.note(f"not read: {layout}")
            else:
                self._add_table(layout, source)

    def _add_table(self, layout: Layout, source: Source) -> None:
        if layout.format.whole:
            source.require_fits_in_memory("split it by user")
        for caution in layout.cautions(source.owner, self._options):
            self.account.note(f"{layout.name}: {caution}")
        log = LogFile(layout, source.owner, self._calendar, self._options.region)
        repeated, size, has_clock, before = [], source.size, False, self.account.events
        for events, done in log.events():
            events = events.with_columns(pl.col("order") + len(self.files) * FILE_ORDERS)
            has_clock = has_clock or events.select((LOCAL_TIME % DAY != 0).any()).item()
            if events["fold"].max():
                repeated.append(events.filter(pl.col("fold") > 0))
                events = events.filter(pl.col("fold") == 0)
            self._add_events(events)
            self._progress(f"Reading {layout.name}", int(done * size), size)
        if repeated:
            self._add_events(settle_repeated_hours(pl.concat(repeated, how="diagonal")))
        if not has_clock and self.account.events - before > 1:
            self.account.note(f"{layout.name}: {_NO_CLOCK}")
        log.tally.close_into(self.account)
        self.files.append(source.name)

    def _add_events(self, events: pl.DataFrame) -> None:
        left_out = Tally()
        for reason, where in self._unwanted.items():
            events = left_out.skip(events, where, reason)
        self.account.left_out += left_out.skipped
        self.account.events += len(events)
        if len(events):
            self._sorter.add(events.drop("fold"))

    def _require_a_log(self, paths: Sequence[str | Path]) -> None:
        names = ", ".join(map(str, paths[:3])) + (", ..." if len(paths) > 3 else "")
        if paths and not self.files:
            raise NextcastError(f"{names}: holds no log; check the path, or pass --columns")
        if self.account.rows and not self.account.events and not self.account.left_out:
            raise NextcastError(f"{names}: holds no launch or call; check the file. {self.account}")


def _check(options: LogOptions) -> None:
    check_names(options)
    if options.region:
        check_region(options.region)
    try:
        "".encode(options.encoding)
        codecs.getincrementaldecoder(options.encoding)
    except LookupError:
        raise NextcastError(
            f"--encoding: {quoted(options.encoding)} is not known; use one such as cp1252 or utf-16"
        ) from None


def _unwanted(options: LogOptions, calendar: Calendar) -> dict[str, pl.Expr]:
    """The events that the user asked to leave out, by reason."""
    since = calendar.moment("--since", options.since)
    until = calendar.moment("--until", options.until)
    unwanted = {}
    if since is not None and until is not None and since >= until:
        raise NextcastError("--since is not before --until, so no event could be kept; swap them")
    if options.users:
        spelled = (spell_number(user, options.region) for user in options.users)
        unwanted["other user"] = ~pl.col("user").is_in([*options.users, *spelled])
    if since is not None:
        unwanted["before --since"] = pl.col("time") < since
    if until is not None:
        unwanted["from --until on"] = pl.col("time") >= until
    if apps := [app.lower() for app in options.ignore_apps]:
        listed = pl.col("item").str.to_lowercase().is_in(apps)
        unwanted["ignored app"] = (pl.col("type") == APP) & listed
    return unwanted
