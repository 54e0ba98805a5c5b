"""The argument and options of every command that reads logs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from nextcast.models.errors import NextcastError
from nextcast.stream_app.cli.option import option

if TYPE_CHECKING:
    from nextcast.models.batch import EventBatch
    from nextcast.producers.logs.options import LogOptions
    from nextcast.producers.logs.reading import SortedLogs

LOGS_HELP = "Log files or folders, merged by time; - is standard input."
Logs = Annotated[list[Path], typer.Argument(metavar="LOG...", help=LOGS_HELP)]


@dataclass(frozen=True)
class LogFlags:
    """How to read logs, and which of their events to keep."""

    format: Annotated[
        str | None,
        option("format", "The logs' format, where it is not recognised.", metavar="NAME"),
    ] = None
    columns: Annotated[
        list[str] | None,
        option(
            "columns", "Name the columns, as in user=imei,time=seen.", metavar="FIELD=COLUMN,..."
        ),
    ] = None
    encoding: Annotated[
        str, option("encoding", "The text encoding, such as cp1252 or utf-16.", metavar="NAME")
    ] = "utf-8"
    timezone: Annotated[
        str,
        option(
            "timezone", "The phones' time zone, such as Europe/Paris or +01:00.", metavar="ZONE"
        ),
    ] = "UTC"
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None,
        option("date-order", "Settles dates such as 03/04/19.", metavar="dmy|mdy|ymd"),
    ] = None
    start: Annotated[
        str | None, option("start", "What a log's elapsed seconds count from.", metavar="TIME")
    ] = None
    region: Annotated[
        str | None,
        option("region", "The country of national phone numbers, such as FR.", metavar="CC"),
    ] = None
    since: Annotated[
        str | None, option("since", "Keep events from this time on.", metavar="TIME")
    ] = None
    until: Annotated[
        str | None, option("until", "Keep events before this time.", metavar="TIME")
    ] = None
    user: Annotated[
        list[str] | None, option("user", "Keep only this user's events; repeatable.", metavar="ID")
    ] = None
    ignore_app: Annotated[
        list[str] | None, option("ignore-app", "Leave this app out; repeatable.", metavar="APP")
    ] = None

    def options(self) -> LogOptions:
        from nextcast.producers.logs.options import LogOptions

        pairs = [pair.partition("=") for text in self.columns or () for pair in text.split(",")]
        for name, _, column in pairs:
            if not column.strip():
                raise NextcastError(
                    f'--columns: "{name}" names no column; write it as in user=imei,time=seen'
                )
        return LogOptions(
            format=self.format and self.format.lower(),
            columns={name.strip().lower(): column.strip() for name, _, column in pairs},
            encoding=self.encoding,
            timezone=self.timezone,
            date_order=self.date_order,
            start=self.start,
            region=self.region,
            since=self.since,
            until=self.until,
            users=tuple(self.user or ()),
            ignore_apps=tuple(self.ignore_app or ()),
        )


@contextmanager
def sorted_logs(
    paths: Sequence[Path], flags: LogFlags, show_progress: bool = True
) -> Iterator[SortedLogs]:
    """The logs, ready for any number of passes. Progress and the account go to standard error."""
    from nextcast.producers.logs.account import Account
    from nextcast.producers.logs.reading import SortedLogs
    from nextcast.stream_app.cli.progress_line import ProgressLine

    with (
        ProgressLine() as line,
        SortedLogs(paths, flags.options(), Account(note=line.say), line.show) as logs,
    ):
        line.clear()
        line.is_muted = not show_progress
        try:
            yield logs
        finally:
            line.say(str(logs.account))


def open_logs(
    paths: Sequence[Path], flags: LogFlags, show_progress: bool = True
) -> Iterator[EventBatch]:
    """The logs' events in time order, in one pass."""
    with sorted_logs(paths, flags, show_progress) as logs:
        yield from logs.batches()
