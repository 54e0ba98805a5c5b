import pytest

from nextcast.models.errors import NextcastError


def times(*texts):
    return "app;time\n" + "".join(f"a{index};{text}\n" for index, text in enumerate(texts))


def calls(column, *values, separator=";"):
    fields = {"time": "2020-01-01 10:00", "contact": "c", "direction": "out", "duration": "1"}
    rows = [fields, *({**fields, column: f'"{value}"'}.values() for value in values)]
    return "\n".join(separator.join(row) for row in rows)


@pytest.mark.parametrize(
    "text",
    [
        *("2024-01-31T15:04:05", "2024-01-31 15:04:05Z", "2024-01-31t15:04:05.000z"),
        *("2024/1/31 15:04:05", "31/01/2024 15:04:05", "1/31/24 3:04:05 PM", "20240131150405"),
        *("31.01.2024, 15.04.05", "Jan 31, 2024 at 3:04:05\u202fp.m.", "31-Jan-24 15:04:05"),
        *("mercredi 31 janvier 2024 à 15:04:05", "31 de enero de 2024 15:04:05"),
        *("Wed Jan 31 15:04:05 UTC 2024", "2024. 1. 31. 오후 3:04:05", "2024年1月31日 下午3:04:05"),
        *("٣١/١/٢٠٢٤ ٣:٠٤:٠٥ م", "20240131T150405Z", " 2024-01-31 15:04:05 "),  # noqa: RUF001
        *("1706713445", "1706713445000", "1706713445000000", "1706713445,0", "1.706713445E+12"),
        *("45322.62783565", "45322,62783565"),
    ],
)
def test_spellings_of_one_time_agree(read, text):
    assert read(times(text)).column("time") == ["2024-01-31T15:04:05Z"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2024-01-31T15:04:05.25+05:30", "2024-01-31T15:04:05.250+05:30"),
        ("2024-01-31 15:04:05,999999 -0800", "2024-01-31T15:04:05.999-08:00"),
        ("31/01/2024 15:04 GMT+1", "2024-01-31T15:04:00+01:00"),
        ("1/31/2024 12:04 AM", "2024-01-31T00:04:00-05:00"),
        ("1/31/2024 12:04 PM", "2024-01-31T12:04:00-05:00"),
        ("1706713445.123", "2024-01-31T10:04:05.123-05:00"),
        ("2024-03-10 02:30:00", "2024-03-10T03:30:00-04:00"),  # the clocks skipped this hour
    ],
)
def test_offsets_fractions_and_half_days(read, text, expected):
    assert read(times(text), timezone="America/New_York").column("time") == [expected]


@pytest.mark.parametrize(
    "text",
    ["2024-02-30 10:00:00", "2024-01-31 25:00", "2024-01-31 10:00 IST", "1.70671E+12", "0", "soon"],
)
def test_a_time_that_cannot_be_trusted_is_a_named_bad_row(read, text):
    log = read(times("2024-01-01 10:00:00", text, "2024-01-01 11:00:00"))
    assert log.column("app") == ["a0", "a2"]
    assert log.notes[0].endswith(f'line 3: unreadable time "{text}"')


@pytest.mark.parametrize("column", ["Time (UTC)", "timestamp_utc", "Date (GMT)"])
def test_a_column_that_is_named_utc_holds_no_local_times(read, column):
    log = read(f"app,{column}\na,2024-01-31 15:04\n", timezone="america/new york")
    assert log.column("time") == ["2024-01-31T10:04:00-05:00"]


@pytest.mark.parametrize("step", [1, -1])
def test_the_hour_that_comes_twice_is_told_apart_by_row_order(read, step):
    clocks = ["01:10", "01:50", "02:10", "02:50", "02:05", "02:40", "03:10", "03:20", "03:30"]
    log = read(times(*[f"2023-10-29 {c}" for c in clocks][::step]), timezone="Europe/Paris")
    offsets = ["+02:00"] * 4 + ["+01:00"] * 5
    assert log.column("time") == [
        f"2023-10-29T{c}:00{o}" for c, o in zip(clocks, offsets, strict=True)
    ]


def test_day_and_month_order_is_settled_by_the_last_line_of_a_long_file(read, monkeypatch):
    monkeypatch.setattr("nextcast.producers.logs.tables.text.BLOCK_BYTES", 512)
    log = read(times(*["03/04/19 10:00"] * 60, "04/13/19 10:00"))
    assert log.column("time")[0] == "2019-03-04T10:00:00Z"


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["03/04/19 10:00", "04/04/19 10:00"], r'line 2: "03/04/19" .* --date-order dmy or mdy'),
        (["13/04/19 10:00", "04/13/19 10:00"], r"line 2: .* day first, but .*line 3"),
        (["24/01/15 10:00", "24/01/28 10:00"], r"--date-order dmy or ymd"),
    ],
)
def test_day_and_month_order_is_never_guessed(read, texts, message):
    with pytest.raises(NextcastError, match=message):
        read(times(*texts))


def test_the_user_can_settle_the_order(read):
    assert read(times("03/04/19 10:00"), date_order="dmy").column("time") == [
        "2019-04-03T10:00:00Z"
    ]


def test_dates_that_a_spreadsheet_turned_around_are_turned_back(read):
    log = read(times("2019-11-05 10:00:00", "2019-12-05 10:00:00", "5/13/2019 10:00"))
    assert [time[:10] for time in log.column("time")] == ["2019-05-11", "2019-05-12", "2019-05-13"]


def test_elapsed_seconds_need_a_start(read):
    with pytest.raises(NextcastError, match=r'line 2: the time "184" .* --start'):
        read(times("184", "90000"))
    for spelling in ("90000", "90,000", "90.000", "90\xa0000"):
        log = read(times("184", spelling), start="2020-01-01")
        assert log.column("time") == ["2020-01-01T00:03:04Z", "2020-01-02T01:00:00Z"]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["12,5", "1.234", "1 234,5"], [12.5, 1234, 1234.5]),
        (["12.5", "1.234", "1,234.5"], [12.5, 1.234, 1234.5]),
        (["12", "1,234"], [12, 1234]),
        (["1:02:03", "02:03", "1m 5s", "NA", "-1"], [3723, 123, 65, None, None]),
    ],
)
def test_durations_are_read_by_the_marks_of_their_column(read, texts, expected):
    assert read(calls("duration", *texts)).column("duration") == expected


def test_an_ambiguous_duration_is_not_guessed(read):
    with pytest.raises(NextcastError, match="line 2: unreadable or ambiguous duration"):
        read(calls("duration", "1,234"))


def test_ids_keep_their_zeros_and_lose_what_spreadsheets_add(read):
    log = read(calls("contact", "007", "0012345678", " 7 ", "7.0", "12e45", "Zoe\u0308", "Zoë"))
    assert log.column("contact") == ["007", "0012345678", "7", "7", "12e45", "Zoë", "Zoë"]


def test_a_number_loses_the_apostrophe_that_kept_it_from_being_a_formula(read):
    log = read(calls("contact", "'+33 6 39 98 00 01", "'90s club"))
    assert log.column("contact") == ["+33639980001", "'90s club"]


@pytest.mark.parametrize("blank", ["NA", "None"])
def test_the_blanks_of_r_and_python_name_nothing_but_a_user(read, blank):
    header = "user,app,cell,event_id,time,contact,direction\n"
    log = read(header + f"{blank}," * 4 + "2020-01-01 10:00,5,out")
    assert log.column("user", "type", "cell", "event_id") == [(blank, "call", None, None)]


def test_an_id_that_a_spreadsheet_rounded_is_refused(read):
    assert "rounded by a spreadsheet" in read(calls("contact", "a", "3.36123E+10")).notes[0]


def test_numbers_are_merged_under_the_region_that_is_given_or_shown(read):
    national = ["(202) 555-0143", "202-555-0143", "2025550143"]
    assert set(read(calls("contact", *national)).column("contact")) == {"2025550143"}
    assert set(read(calls("contact", *national), region="us").column("contact")) == {"+12025550143"}
    shown = read(calls("contact", *national, "12025550143", "+1 202 555 0143", "Private"))
    assert set(shown.column("contact")) == {"+12025550143"}
