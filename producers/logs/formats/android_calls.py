"""Android's call log, as SMS Backup & Restore writes it or as a table of the same columns."""

from html.parser import HTMLParser

import polars as pl

from nextcast.models.batch import CALL_IN, CALL_MISSED, CALL_OUT
from nextcast.producers.logs.account import Tally
from nextcast.producers.logs.formats import vocabulary
from nextcast.producers.logs.formats.declaration import Format
from nextcast.producers.logs.formats.vocabulary import WORDS, Meaning, classify
from nextcast.producers.logs.tables.table import Chunks, Picks, Record, Table, frame_of
from nextcast.producers.logs.tables.text import Text

# CallLog.Calls: 4 is voicemail, 5 rejected and 7 answered on another device.
_TYPES: dict[str, Meaning] = {
    **WORDS,
    "1": CALL_IN,
    "2": CALL_OUT,
    "3": CALL_MISSED,
    "4": CALL_MISSED,
    "5": CALL_MISSED,
    "6": "blocked call",
    "7": CALL_IN,
}


def interpret_android_calls(rows: pl.DataFrame, tally: Tally) -> pl.DataFrame:
    rows = classify(rows, tally, "type", _TYPES)
    known = pl.col("code").is_in([CALL_IN, CALL_OUT, CALL_MISSED]).fill_null(False)
    rows = tally.reject(rows, ~known, "unknown type", "type")
    return rows.with_columns(type="code", item="contact")


def _interpret(rows: pl.DataFrame, tally: Tally) -> pl.DataFrame:
    hidden = pl.col("presentation").is_in(["2", "3", "4", "5"])
    return interpret_android_calls(tally.skip(rows, hidden, "withheld number"), tally)


class _Backup(HTMLParser):
    """XML parsers refuse these files, which write an emoji as two surrogate references.
    This one also expands no entity that a file declares.
    """

    def __init__(self) -> None:
        super().__init__()
        self.records: list[Record] = []
        self.is_open = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.is_open |= tag in ("calls", "alllogs", "smses")
        if tag in ("call", "log"):
            values = dict(attrs)
            older = {"date": values.get("time"), "duration": values.get("dur")}
            self.records.append((self.getpos()[0], older | values))
        elif tag in ("sms", "mms"):
            self.records.append((self.getpos()[0], {"date": dict(attrs).get("date"), "type": tag}))

    def handle_endtag(self, tag: str) -> None:
        self.is_open &= tag not in ("calls", "alllogs", "smses")


def _read_backup(text: Text) -> Table:
    def read(picks: Picks, tally: Tally) -> Chunks:
        backup, last_line = _Backup(), 0
        for block in text.blocks():
            backup.feed(block.text)
            last_line += block.lines
            yield frame_of(backup.records, picks, tally), block.done
            backup.records.clear()
        if backup.is_open:
            tally.reject_line(last_line, "the file is cut short")

    return Table(["number", "date", "type", "duration", "presentation"], read)


SMS_BACKUP = Format(
    "sms-backup",
    {
        "contact": "number",
        "date": "date",
        "type": "type",
        "duration": "duration",
        "presentation": "presentation",
        "time": "time",
        "direction": "direction",
        "user": vocabulary.USER,
    },
    requires="contact date type duration",
    unless="direction",
    interpret=_interpret,
    structure=(r"(?m)(?:^|>)[ \t]*<(?:call\s|(?:calls|alllogs|smses)\b)", _read_backup),
)
