"""The formats that Nextcast reads."""

from nextcast.models.errors import NextcastError
from nextcast.producers.logs.account import quoted
from nextcast.producers.logs.formats.activitywatch import ACTIVITYWATCH
from nextcast.producers.logs.formats.android_calls import SMS_BACKUP
from nextcast.producers.logs.formats.app_usage import APP_USAGE
from nextcast.producers.logs.formats.aware import AWARE_APPS, AWARE_CALLS, AWARE_SCREEN
from nextcast.producers.logs.formats.call_records import CALL_RECORDS
from nextcast.producers.logs.formats.dumpsys import DUMPSYS
from nextcast.producers.logs.formats.lsapp import LSAPP, LSAPP_RECORDS
from nextcast.producers.logs.formats.plain import BANDICOOT, EVENTS, TABLE
from nextcast.producers.logs.options import LogOptions

# A header is tried against these in order, so the more particular come first.
FORMATS = {
    format.name: format
    for format in (
        *(APP_USAGE, LSAPP, AWARE_APPS, AWARE_CALLS, AWARE_SCREEN, ACTIVITYWATCH, DUMPSYS),
        *(SMS_BACKUP, BANDICOOT, CALL_RECORDS, TABLE, EVENTS, LSAPP_RECORDS),
    )
}


def check_names(options: LogOptions) -> None:
    if options.format and options.format not in FORMATS:
        raise NextcastError(
            f"--format: {quoted(options.format)} is not known; use one of {', '.join(FORMATS)}"
        )
    formats = [FORMATS[options.format]] if options.format else [TABLE, CALL_RECORDS]
    fields = dict.fromkeys(field for format in formats for field in format.columns)
    for field in options.columns.keys() - fields:
        raise NextcastError(
            f"--columns: {quoted(field)} is not a field; write FIELD=COLUMN, "
            f"where FIELD is one of {', '.join(fields)}"
        )
