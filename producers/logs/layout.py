"""Which format a file is in, and which of its columns holds each field."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from nextcast.models.batch import CALL_TYPES
from nextcast.producers.logs.account import quoted
from nextcast.producers.logs.formats.android_calls import SMS_BACKUP
from nextcast.producers.logs.formats.call_records import CALL_RECORDS
from nextcast.producers.logs.formats.declaration import Format
from nextcast.producers.logs.formats.known import FORMATS
from nextcast.producers.logs.formats.plain import EVENTS, TABLE, WIRE_FIELDS
from nextcast.producers.logs.options import LogOptions
from nextcast.producers.logs.source import Source
from nextcast.producers.logs.tables import parquet
from nextcast.producers.logs.tables.delimited import delimited_table
from nextcast.producers.logs.tables.grid import CERTAIN, HeaderSearch
from nextcast.producers.logs.tables.json_document import document_table
from nextcast.producers.logs.tables.json_lines import json_lines_table
from nextcast.producers.logs.tables.table import NotALog, Table
from nextcast.producers.logs.tables.text import Text, not_text
from nextcast.producers.logs.values.names import keyword

_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ZONE_COLUMNS = ("timezone", "tz", "utcoffset", "gmtoffset", "tzoffset", "timezoneoffset")


@dataclass(frozen=True)
class Layout:
    """A table, and how to understand it."""

    name: str
    table: Table
    format: Format
    picks: dict[str, str]
    constants: dict[str, str]  # fields that the user gave one value for

    def cautions(self, owner: str, options: LogOptions) -> Iterator[str]:
        """What the columns that go unread might have changed."""
        unused = [c for c in self.table.columns if c and c not in self.picks.values()]
        if unused and self.format is TABLE and "user" not in self.picks:
            cure = "if a column names users, pass --columns user=NAME"
            yield f"read as one user, {quoted(owner)}; {cure}"
        for column in unused:
            if keyword(column) in _ZONE_COLUMNS and options.timezone == LogOptions.timezone:
                cure = "a time that names no zone is in UTC unless you pass --timezone"
                yield f"the column {quoted(column)} is not read; {cure}"


def layouts(source: Source, options: LogOptions) -> Iterator[Layout | NotALog]:
    """The logs in a file: one, or one for each sheet of a workbook."""
    numbered = [c.isdigit() for c in options.columns.values() if c not in ("-", *CALL_TYPES)]
    search = HeaderSearch(lambda cells: _merit(cells, options), bool(numbered) and all(numbered))
    magic = source.read(0, 4)
    if magic in _WORKBOOK_MAGIC:
        from nextcast.producers.logs.tables.workbook import workbook_tables

        for sheet, table in workbook_tables(source, search):
            yield _layout(f"{source.name} sheet {quoted(sheet)}", table, options)
    elif magic == parquet.MAGIC:
        yield _layout(source.name, parquet.parquet_table(source), options)
    else:
        yield _text_layout(Text(source, options.encoding), search, options)


def _text_layout(text: Text, search: HeaderSearch, options: LogOptions) -> Layout | NotALog:
    name = text.source.name
    if not text.head.strip():
        return NotALog(f"{name}: the file is empty; export it again")
    if "\0" in text.head[:8]:
        return NotALog(f"{name}: {not_text(options.encoding)}")
    for format in _candidates(options):
        if format.structure:
            pattern, read = format.structure
            # A call log may be a table too; the others exist only in their own structure.
            if re.search(pattern, text.head) or (options.format and format is not SMS_BACKUP):
                return _layout(name, read(text), replace(options, format=format.name))
    table = document_table(text) or json_lines_table(text)
    if table and _is_wire_format(table.columns):  # whose optional keys may first appear late
        table = replace(table, columns=list(dict.fromkeys([*table.columns, *WIRE_FIELDS])))
        if not (options.format or options.columns):
            options = replace(options, format=EVENTS.name)
    layout = _layout(name, table or delimited_table(text, search), options)
    if isinstance(layout, NotALog) and re.search("[\0\ufffd]", text.head):
        return NotALog(f"{name}: {not_text(options.encoding)}")
    return layout


def _is_wire_format(keys: Sequence[str]) -> bool:
    items = {"app", "contact"}
    named_otherwise = items.isdisjoint(keys) and not items.isdisjoint(TABLE.pick(keys, {}))
    return {"type", "user", "time"} <= set(keys) and not named_otherwise


def _candidates(options: LogOptions) -> list[Format]:
    if options.format:
        return [FORMATS[options.format]]
    return [
        f
        for f in FORMATS.values()
        if f is not EVENTS and options.columns.keys() <= f.columns.keys()
    ]


def _constants(header: Sequence[str], options: LogOptions) -> dict[str, str]:
    value = options.columns.get("direction", "")
    return {"direction": value} if value in CALL_TYPES and value not in header else {}


def _match(header: Sequence[str], options: LogOptions) -> tuple[Format, dict[str, str]] | None:
    for format in _candidates(options):
        picks = format.pick(header, options.columns)
        fields = {*picks, *_constants(header, options)}
        named = {field for field, column in options.columns.items() if column != "-"}
        other = not options.format and fields & set(format.unless.split())
        if not format.missing(fields) and named <= fields and not other:
            return format, picks
    return None


def _merit(cells: Sequence[str], options: LogOptions) -> int:
    """How much a row looks like a header."""
    if len(cells) < 2:
        return 0
    return CERTAIN if _match(cells, options) else 1 + len(TABLE.pick(cells, options.columns))


def _layout(name: str, table: Table, options: LogOptions) -> Layout | NotALog:
    if not (matched := _match(table.columns, options)):
        return NotALog(f"{name}: {_why_unmatched(table.columns, options)}")
    format, picks = matched
    for column in picks.values():
        if table.columns.count(column) > 1:
            return NotALog(f"{name}: two columns are called {quoted(column)}; rename one")
    return Layout(name, table, format, picks, _constants(table.columns, options))


def _why_unmatched(header: Sequence[str], options: LogOptions) -> str:
    columns = [column for column in header if column]
    present = ", ".join(map(quoted, columns[:20])) or "none"
    if len(columns) == 1 and _match(re.split("[,;\t|]", columns[0]), options):
        return (
            f"each row is in one cell, as in {present}; split it with the spreadsheet's "
            "Text to Columns, or use the file as it was first exported"
        )
    format = FORMATS[options.format or "table"]
    format = CALL_RECORDS if options.columns.keys() - format.columns.keys() else format
    fields = {*format.pick(header, options.columns), *_constants(header, options)}
    for field, column in options.columns.items():
        if field not in fields and column != "-":
            cure = f"correct --columns (the file has {present})"
            return f"no column {quoted(column)} for {field}; {cure}"
    needs = [need.split("|")[0] for need in format.missing(fields)]
    needs = ["direction" if need == "app" and "contact" in fields else need for need in needs]
    wanted = " and ".join("app or contact" if n == "app" and format is TABLE else n for n in needs)
    return (
        f"no known format, and no column for {wanted} among {present}; name the columns, "
        f"as in --columns {','.join(f'{need}=NAME' for need in needs)}, "
        "or by number if there is no header"
    )
