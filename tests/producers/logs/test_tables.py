import bz2
import gzip
import io
import json
import lzma
import re
import zipfile
from datetime import date, datetime, time

import polars as pl
import pytest
import xlsxwriter

from nextcast.models.errors import NextcastError
from nextcast.producers.logs.unpacking import zstd

CLEAN = "user,time,app\n007,2020-01-31 10:00:00,Mail\n008,2020-01-31 10:00:01,Maps\n"
EVENTS = [
    {"type": "app", "user": "007", "time": "2020-01-31T10:00:00Z", "app": "Mail"},
    {"type": "app", "user": "008", "time": "2020-01-31T10:00:01Z", "app": "Maps"},
]
ROWS = [{"UID": e["user"], "Timestamp": e["time"], "Package": e["app"]} for e in EVENTS]


def zipped(data):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a/log.csv", data)
        archive.writestr("README.txt", "Some logs.")
    return packed.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", ", ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",\n", "\n,,\n  \n")),
        "\ufeff" + CLEAN.rstrip(),
        CLEAN.replace("user,time,app", "User ID , DateTime,APP_NAME"),
        CLEAN.replace(",Ma", ', "Ma').replace("il\n", 'il"\n').replace("ps\n", 'ps"\n'),
        f"Usage report, January\nExported: 2020-02-01\n\n{CLEAN}End of report\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("Mail\n", "Mail\nuser,time,app\n"),
        "Time,App,Date,User\n10:00:00,Mail,31/1/20,007\n10:00:01,Maps,31/1/20,008\n",
        "\n\n".join(map(json.dumps, ROWS)),
        json.dumps(ROWS),
        json.dumps({"rows": ROWS}, indent=1),
        json.dumps({"exported": "Friday", "rows": ROWS}),
        f"[info] Exporting\n```json\n{json.dumps(ROWS, indent=1)}\n```\n",
        "\n" * 1200 + "\n".join(map(json.dumps, ROWS)),
        "\n".join(map(json.dumps, EVENTS)).replace('"app":', '"package":'),
        "".join(f"'{line}'\n".replace(",", "','") for line in CLEAN.splitlines()),
        CLEAN.replace("\n0", "\n'0"),
        *(pack(CLEAN.encode()) for pack in (gzip.compress, bz2.compress, lzma.compress)),
        *(pack(CLEAN.encode()) for pack in (zstd.compress, zipped)),
    ],
    ids=lambda content: "",
)
def test_ordinary_variations_give_the_same_events(read, content):
    log = read(content)
    assert log.events == EVENTS
    assert log.account.rows - log.account.skipped.total() == 2
    assert not [note for note in log.notes if "README" not in note]


def test_parquet_keeps_its_types(read):
    moments = pl.Series([datetime(2020, 1, 31, 10)]).dt.replace_time_zone("Asia/Kolkata")
    data = io.BytesIO()
    pl.DataFrame({"user": [7], "time": moments, "app": ["Mail"], "tags": [[1]]}).write_parquet(data)
    for content in (data.getvalue(), gzip.compress(data.getvalue())):
        assert read(content).column("user", "time") == [("7", "2020-01-31T10:00:00+05:30")]
    with pytest.raises(NextcastError, match="cannot be read as Parquet"):
        read(data.getvalue()[:-20])


def test_a_workbook_is_read_below_its_title_with_date_and_time_cells(read):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        book.add_worksheet("About").write(0, 0, "Nothing here")
        sheet = book.add_worksheet("Calls")
        sheet.write(1, 1, "Calls in January")
        sheet.write_row(3, 1, ["Number", "Direction", "Date", "Time", "Duration"])
        for row, direction in enumerate(["Outgoing", "Incoming", "?"], 4):
            sheet.write_row(row, 1, [33639980001, direction])
            sheet.write_datetime(row, 3, date(2020, 1, 2), book.add_format({"num_format": 14}))
            sheet.write_datetime(row, 4, time(10, 0, row), book.add_format({"num_format": 21}))
            sheet.write_datetime(row, 5, time(0, 1, 5), book.add_format({"num_format": 46}))
    log = read(data.getvalue(), "bill.xlsx")
    assert log.column("time", "contact", "direction", "duration") == [
        ("2020-01-02T10:00:04Z", "33639980001", "out", 65),
        ("2020-01-02T10:00:05Z", "33639980001", "in", 65),
    ]
    assert log.notes[-1].endswith('sheet "Calls" row 7: unknown direction "?"')


def test_columns_can_be_named_or_numbered(read):
    odd = CLEAN.replace("user,time,app", "Who,Seen at,What")
    assert read(odd, columns={"user": "who", "time": "Seen at", "app": "What"}).events == EVENTS
    bare = CLEAN.partition("\n")[2]
    assert read(bare, columns={"user": "1", "time": "2", "app": "3"}).events == EVENTS
    dialled = read("time,number\n2020-01-31 10:00,5\n", columns={"direction": "out"})
    assert dialled.column("direction") == ["out"]


@pytest.mark.parametrize("block_bytes", [40, 2**20])
def test_bad_rows_are_named_by_their_line_and_cost_no_other_row(read, monkeypatch, block_bytes):
    monkeypatch.setattr("nextcast.producers.logs.tables.text.BLOCK_BYTES", block_bytes)
    when = "2020-01-31 10:00"
    rows = ['"two\nlines"', '"unclosed', "a", "one,too many", "", "x" * 300, '5" screen', "b", "c"]
    log = read("time,app\n" + "".join(f"{when},{row}\n" for row in rows))
    assert log.column("app") == ["two\nlines", "a", '5" screen', "b", "c"]
    assert [note.split(" line ")[1] for note in log.notes] == [
        "4: unclosed quote or overlong value",
        "6: more values than columns",
        "7: no app or contact",
        "8: app or contact over 255 bytes",
    ]


def test_a_broken_json_line_is_named(read):
    good = [json.dumps(event) for event in EVENTS]
    log = read("\n".join([good[0], "", '{"type":"app","us', '{"a":' + "[" * 99_999, good[1]]))
    assert log.events == EVENTS
    assert [note.split(" line ")[1][:2] for note in log.notes] == ["3:", "4:"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "the file is empty"),
        ("a,b\n1,2\n", {}, 'no column for time and app or contact among "a", "b"'),
        ("time,contact\n1,2\n", {}, "no column for direction"),
        (CLEAN, {"columns": {"user": "who"}}, 'no column "who" for user'),
        (CLEAN, {"columns": {"usr": "user"}}, '"usr" is not a field'),
        (CLEAN.replace("user", "app"), {}, 'two columns are called "app"'),
        (CLEAN.replace("2020-01-31", "later"), {}, "line 2: unreadable time .* 2 of 2 rows"),
        (CLEAN.replace("Maps", "Météo").encode("cp1252"), {}, "line 3: not utf-8 .* --encoding"),
        (CLEAN.encode("utf-16"), {}, "--encoding utf-16"),
        ("Date;Numéro;Sens\n".encode("cp1252"), {}, "not utf-8 .* --encoding"),
        ("".join(f'"{line}"\n' for line in CLEAN.splitlines()), {}, "each row is in one cell"),
        (CLEAN + "app,time,user\n", {}, "line 4: a second header"),
        (gzip.compress(CLEAN.encode())[:-9], {}, "cannot be unpacked"),
        ("time,type,app\n2020-01-31,sms,a\n", {}, "holds no launch or call"),
        (CLEAN, {"timezone": "Paris"}, "--timezone"),
        (CLEAN, {"format": "csv?"}, "--format"),
        (CLEAN, {"region": "France"}, "--region"),
        (CLEAN, {"encoding": "hex"}, "--encoding"),
        (CLEAN, {"since": "01/02/2020"}, "--since"),
    ],
    ids=lambda value: "",
)
def test_what_cannot_be_read_is_refused_with_its_cause(read, content, options, message):
    with pytest.raises(NextcastError, match=message):
        read(content, **options)


def test_another_encoding_can_be_named(read):
    assert read(CLEAN.encode("utf-16"), encoding="utf-16").events == EVENTS


def test_packing_has_limits(read, monkeypatch):
    nested = CLEAN.encode()
    for _ in range(5):
        nested = gzip.compress(nested)
    with pytest.raises(NextcastError, match="packed over 4 deep"):
        read(nested)
    monkeypatch.setattr("nextcast.producers.logs.unpacking._ALWAYS_UNPACKED", 1000)
    with pytest.raises(NextcastError, match="over 1000 times its size"):
        read(bz2.compress(b"\n" * 2_000_000))


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(ROWS),
        '{"buckets": {}}',
        "time=x type=1 package=a\n",
        "timestamp,call_type,trace\n",
        b"\xd0\xcf\x11\xe0 is how an xls file begins",
    ],
    ids=["json", "activitywatch", "dumpsys", "aware-calls", "spreadsheet"],
)
def test_what_is_read_whole_has_a_size_limit(read, monkeypatch, content):
    monkeypatch.setattr("nextcast.producers.logs.source.MAX_WHOLE_BYTES", 10)
    with pytest.raises(NextcastError, match=r"is read whole, up to .* split it"):
        read(content)


def test_an_event_with_a_list_in_an_unknown_field_is_no_document(read):
    assert read(json.dumps(EVENTS[0] | {"tags": [{"a": 1}]})).events == EVENTS[:1]


@pytest.mark.parametrize(
    ("content", "caution"),
    [
        ("user,date,app\nu,2020-01-30,a\nu,2020-01-31,b\n", "every event is at midnight"),
        ("user,time,app,Time zone\nu,2020-01-31 10:00,a,+01:00\n", '"Time zone" is not read'),
    ],
)
def test_a_reading_that_may_lack_the_hour_says_so(read, content, caution):
    [note] = read(content).notes
    assert caution in note


def test_a_value_or_column_that_only_looks_special_is_taken_as_it_is(read):
    assert read("time,app,from,to\n2020-01-31 10:00,app,a,b\n").column("type", "app") == [
        ("app", "app")
    ]


def test_a_nested_value_is_no_name(read):
    rows = [{**EVENTS[0], "app": app} for app in ("[Beta] Mail", {"name": "Mail"}, "Maps")]
    log = read("\n".join(map(json.dumps, rows)))
    assert log.column("app") == ["[Beta] Mail", "Maps"]
    assert "line 2: a list or object" in log.notes[0]


@pytest.mark.parametrize("stray", ["note", None], ids=["a value", "only a format"])
@pytest.mark.parametrize("stated", [rb"\g<0>", b"", b'<dimension ref="A1:B2"/>'])
def test_a_far_corner_refuses_a_workbook_only_if_it_holds_a_value(read, stray, stated):
    written, data = io.BytesIO(), io.BytesIO()
    with xlsxwriter.Workbook(written) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["time", "app"])
        sheet.write_row(1, 0, ["2020-01-02 10:00:00", "maps"])
        sheet.write("XFD1048576", stray, book.add_format({"bold": True}))
    with zipfile.ZipFile(written) as parts, zipfile.ZipFile(data, "w") as edited:
        for name in parts.namelist():
            edited.writestr(name, re.sub(rb"<dimension [^>]*>", stated, parts.read(name)))
    if stray:
        with pytest.raises(NextcastError, match="column XFD and row 1048576"):
            read(data.getvalue(), "log.xlsx")
    else:
        assert read(data.getvalue(), "log.xlsx").column("app") == ["maps"]


@pytest.mark.parametrize(("unit", "seconds"), [("hh:mm", 4500), ("mm:ss", 75), ("hh:mm:ss", 75)])
def test_a_header_says_what_a_duration_s_two_parts_are(read, unit, seconds):
    log = read(f"time,contact,direction,Duration ({unit})\n2020-01-02 10:00:00,ann,out,1:15\n")
    assert log.column("duration") == [seconds]
