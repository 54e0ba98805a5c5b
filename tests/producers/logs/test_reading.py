import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nextcast.models.batch import EventBatch
from nextcast.models.errors import NextcastError
from nextcast.models.events import (
    LAST_MILLISECOND,
    AppEvent,
    CallEvent,
    EraseEvent,
    IdleEvent,
    decode_events,
)
from nextcast.producers.logs.event_json import event_lines, event_records
from nextcast.producers.logs.reading import SortedLogs, read_logs

QUICK = settings(
    max_examples=30,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)


@pytest.fixture
def small_memory(monkeypatch):
    monkeypatch.setattr("nextcast.producers.logs.tables.text.BLOCK_BYTES", 2000)
    monkeypatch.setattr("nextcast.producers.logs.sorting.RUN_ROWS", 150)
    monkeypatch.setattr("nextcast.producers.logs.sorting.BLOCK_ROWS", 8)


@pytest.mark.parametrize("arrangement", ["sorted", "shuffled", "newest first", "one moment"])
def test_a_log_larger_than_memory_comes_out_in_time_order(tmp_path, small_memory, arrangement):
    chance = random.Random(1)
    span = 1 if arrangement == "one moment" else 200
    seconds = [1_600_000_000 + chance.randrange(span) for _ in range(900)]
    rows = list(enumerate(seconds if arrangement == "shuffled" else sorted(seconds)))
    written = rows[::-1] if arrangement == "newest first" else rows
    (path := tmp_path / "log.csv").write_text(
        "app,time\n" + "".join(f"{a},{t}\n" for a, t in written)
    )
    with SortedLogs([path]) as logs:
        for _ in range(2):
            batches = list(logs.batches())
            apps = [int(app) for batch in batches for app in batch.items]
            assert apps == [app for app, _ in sorted(rows, key=lambda row: row[1])]
            assert max(map(len, batches)) < 300


def test_a_folder_is_merged_by_time_and_files_of_one_name_stay_apart(tmp_path, read_paths):
    for person, minutes in {"ann": (1, 3), "bob": (2,)}.items():
        (tmp_path / person).mkdir()
        rows = "".join(f"2020-01-01 10:0{minute},a\n" for minute in minutes)
        (tmp_path / person / "apps.csv").write_text("time,app\n" + rows)
    (tmp_path / "towers.csv").write_text("antenna_id,latitude\n1,2\n")
    log = read_paths([tmp_path])
    assert log.column("user") == ["ann/apps", "bob/apps", "ann/apps"]
    assert "not read" in log.notes[0] and "towers.csv" in log.notes[0]


def test_events_can_be_chosen_by_time_and_user(read):
    rows = "".join(f"{user},2020-01-0{day} 00:00,a\n" for day in (1, 2, 3) for user in ("07", "7"))
    chosen = {"since": "2020-01-02", "until": "2020-01-03", "users": ("07",)}
    log = read("user,time,app\n" + rows, timezone="Asia/Tokyo", **chosen)
    assert log.column("user", "time") == [("07", "2020-01-02T00:00:00+09:00")]
    assert str(log.account) == (
        "Read 6 rows, made 1 event, skipped 0 rows, "
        "left out 5 events (other user: 3, before --since: 1, from --until on: 1)."
    )


def test_a_user_can_be_chosen_by_their_number_as_the_file_spells_it(read):
    table = "caller,callee,time\n06 39 98 00 01,06 39 98 00 02,2020-01-01 10:00\n"
    assert read(table, users=("06 39 98 00 01",), region="FR").column("user") == ["+33639980001"]


names = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=9)
names = names.filter(str.strip) | st.sampled_from(["null", " 7.0", "06 39 98 00 01", "unknown"])
common = {"user": names, "time": st.integers(10**10, LAST_MILLISECOND)}
optional = {
    "cell": st.none() | names,
    "event_id": st.none() | names,
    "bytes_up": st.none() | st.integers(0, 2**50),
}
events = st.one_of(
    st.builds(AppEvent, app=names, **common, **optional),
    st.builds(IdleEvent, **common, **optional),
    st.builds(EraseEvent, **common),
    st.builds(
        CallEvent,
        contact=names,
        direction=st.sampled_from(["in", "out", "missed"]),
        duration=st.none() | st.floats(0, 1e9),
        **common,
        **optional,
    ),
)


@QUICK
@given(st.lists(events, min_size=1, max_size=12), st.integers(-720, 840))
def test_written_events_read_back_the_same_here_and_on_the_wire(tmp_path, events, utc_offset):
    batch = EventBatch.from_events(sorted(events, key=lambda event: event.time), 0)
    batch.numbers["utc_offset"] = utc_offset
    (path := tmp_path / "events.jsonl").write_bytes(event_lines(batch))
    again = EventBatch.concatenate(list(read_logs([path])))
    assert again.to_events() == batch.to_events()
    assert event_lines(again) == event_lines(batch)
    assert decode_events(event_records(batch)) == (batch.to_events(), {})


@settings(QUICK, max_examples=80)
@given(st.data())
def test_damage_never_crashes_and_every_row_is_accounted_for(read, data):
    text = data.draw(
        st.sampled_from(
            [
                "user,date,time,contact,direction,duration\n"
                + "u,31/1/20,1:00 PM,+3312,in,1\n" * 3,
                '{"type":"app","user":"u","time":"2020-01-31T10:00:00Z","app":"a"}\n' * 3,
            ]
        )
    )
    for _ in range(data.draw(st.integers(1, 4))):
        at = data.draw(st.integers(0, len(text)))
        junk = data.draw(st.text('0199,;:"\n{}[./-eé\0 ', max_size=4))
        text = text[:at] + junk + text[at + data.draw(st.integers(0, 5)) :]
    try:
        account = read(text).account
    except NextcastError as error:
        assert "log.csv" in str(error)
    else:
        assert account.rows == account.events + account.skipped.total()


@pytest.mark.parametrize(
    ("name", "rows", "events"),
    [
        ("ubiqlog-apps.csv.gz", 140_039, 140_039),
        ("ubiqlog-calls.csv", 18_747, 18_747),
        ("copenhagen-calls.csv", 3_600, 7_200),
        ("app-usage/phone-1.csv", 16_414, 9_883),
        ("app-usage/phone-2.csv", 13_395, 8_062),
        ("app-usage/phone-3-fr.csv", 11_081, 5_169),
        ("formats/aware-apps.csv", 208, 114),
        ("formats/aware-calls.csv", 400, 218),
        ("formats/bandicoot.csv", 314, 75),
    ],
)
def test_real_logs_give_the_counts_found_with_grep(read_paths, shared_data, name, rows, events):
    log = read_paths([shared_data / name], start="2013-09-01" if "copenhagen" in name else None)
    assert (log.account.rows, log.account.events, log.notes) == (rows, events, [])
