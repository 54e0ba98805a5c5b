import io
import json
import tarfile

import pytest

from nextcast.models.errors import NextcastError

APP_USAGE = """\
"App name","Date","Time","Duration"
"Screen off (locked)","3/13/21","9:05:00 PM","1:00:00"
"Notification posted (Mail)","3/13/21","9:04:00 PM","0:00:00"
"Play\xa0Store","3/13/21","9:00:10 PM","0:04:50"
"Maps","3/13/21","9:00:10 PM","0:00:00"
"Pixel Launcher","3/13/21","9:00:05 PM","0:00:05"
"Screen on (unlocked)","3/13/21","9:00:04 PM","0:00:01"
"Screen Time","3/2/21","12:10:00 AM","00:08"
"Device boot","3/2/21","12:09:00 AM","0:00:00"
""
"Activity history, March 2, 2021 - March 13, 2021"
"Created by App Usage (PRO) on Saturday, March 13, 2021, 10:05 PM"
"""


def test_app_usage_gives_launches_and_idles_in_their_true_order(read):
    log = read(APP_USAGE, "my phone.csv")
    assert log.column("time", "type", "app") == [
        ("2021-03-02T00:10:00Z", "app", "Screen Time"),
        ("2021-03-13T21:00:10Z", "app", "Maps"),
        ("2021-03-13T21:00:10Z", "app", "Play Store"),
        ("2021-03-13T21:05:00Z", "idle", None),
    ]
    assert set(log.column("user")) == {"my phone"}
    assert log.account.rows == 10
    assert log.account.skipped == {
        "notification": 1,
        "screen on": 2,
        "home screen or overlay": 1,
        "title or footer": 2,
    }


@pytest.mark.parametrize(
    ("off", "on", "notification"),
    [
        ("Écran éteint (verrouillé)", "Écran allumé (déverrouillé)", "Notifications envoyées"),
        ("Bildschirm aus (gesperrt)", "Bildschirm an (entsperrt)", "Benachrichtigung gesendet"),
        ("Näyttö pois (lukittu)", "Näyttö päällä (avattu)", "Ilmoitus"),  # found by behaviour
    ],
)
def test_app_usage_is_understood_in_other_languages(read, off, on, notification):
    rows = ["App,Date,Time,Duration"]
    for hour in range(10, 16):
        rows += [
            f"{on},14.03.21,{hour}:00:00,0:00:01",
            f"Maps,14.03.21,{hour}:00:01,0:01:00",
            f"{notification} (App {hour}),14.03.21,{hour}:00:30,0:00:00",
            f"{off},14.03.21,{hour}:01:01,0:58:59",
        ]
    assert read("\n".join(rows)).column("type", "app") == [("app", "Maps"), ("idle", None)] * 6


LSAPP = """\
user_id\tsession_id\ttimestamp\tapp_name\tevent_type
0\t1\t2018-01-16 06:01:05\tChess\tOpened
0\t1\t2018-01-16 06:01:05\tChess\tClosed
0\t1\t2018-01-16 06:01:07\tChess\tOpened
0\t1\t2018-01-16 06:01:09\tMail\tUser Interaction
0\t1\t2018-01-16 06:02:00\tMaps\tOpened
0\t2\t2018-01-16 09:00:00\tMaps\tOpened
1\t3\t2018-01-16 10:00:00\tMaps\tBroken
"""


def test_lsapp_is_read_from_its_gzipped_tar(read):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, data in {"._lsapp.tsv": b"\0\5", "lsapp.tsv": LSAPP.encode()}.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    log = read(packed.getvalue(), "lsapp.tsv.gz")
    assert log.column("user", "app") == [("0", "Chess"), ("0", "Maps"), ("0", "Maps")]
    assert log.account.skipped == {"not a launch": 3, "app already in front": 1}


def test_lsapp_records_follow_the_published_rule(read):
    log = read(LSAPP, format="lsapp-records")
    assert log.column("app") == ["Chess", "Mail", "Maps", "Maps", "Maps"]


def test_aware_apps_leave_out_overlays_and_keep_the_local_hour(read):
    log = read(
        "_id,timestamp,device_id,package_name,application_name,is_system_app\n"
        "1,1600000000123,d1,com.android.chrome,Chrome,1\n"
        "2,1600000001000,d1,com.sec.android.app.launcher,One UI Home,1\n"
        "3,1600000002000,d1,com.google.android.inputmethod.latin,Gboard,1\n",
        timezone="Europe/Paris",
    )
    assert log.column("user", "time", "app") == [
        ("d1", "2020-09-13T14:26:40.123+02:00", "com.android.chrome")
    ]


def test_aware_screen_rows_give_idles(read):
    log = read("timestamp,device_id,screen_status\n1600000000000,d,0\n1600000009000,d,1\n")
    assert log.column("type") == ["idle"]


def test_aware_joins_the_rows_of_an_ios_call_and_leaves_android_rows_alone(read):
    ios = [
        (3, 0),
        (2, 5),
        (4, 60),
        (1, 0),
        (4, 9),
        (1, 0),
        (2, 3),
        (4, 30),
        (3, 0),
        (4, 20),
        (4, 1),
    ]
    rows = [f"{1600000000000 + i * 1000},i,{step},{s},t" for i, (step, s) in enumerate(ios)]
    rows += [f"{1600000100000 + kind},a,{kind},7,t" for kind in (1, 2, 3)]
    log = read("timestamp,device_id,call_type,call_duration,trace\n" + "\n".join(rows))
    assert log.column("user", "direction", "duration") == [
        *[("i", "out", 60), ("i", "missed", 0), ("i", "in", 30), ("i", "out", 0)],
        *[("a", "in", 7), ("a", "out", 7), ("a", "missed", 7)],
    ]
    assert log.account.skipped == {"later step of an iOS call": 6, "incomplete iOS call": 1}


@pytest.mark.parametrize(("indent", "title"), [(None, ""), (2, ""), (2, "HTTP/1.1 200 OK\n\n")])
def test_activitywatch_gives_the_launches_of_window_buckets(read, indent, title):
    def event(time, package):
        return {"timestamp": time, "duration": 0, "data": {"app": "Label", "package": package}}

    windows = [
        event("2024-01-05T10:00:09.250000+00:00", "com.miui.home"),
        event("2024-01-05T10:00:00Z", "second"),
        event("2024-01-05T10:00:00Z", "first"),
    ]
    unlocks = [{"timestamp": "2024-01-05T09:59:00Z", "duration": 0, "data": {}}]
    buckets = {
        "w": {"events": windows, "type": "currentwindow", "hostname": "unknown"},
        "u": {"events": unlocks, "type": "os.lockscreen.unlocks", "hostname": "unknown"},
    }
    log = read(
        title + json.dumps({"buckets": buckets}, indent=indent), "aw.json", timezone="+01:00"
    )
    time = "2024-01-05T11:00:00+01:00"
    assert log.column("user", "time", "app") == [("aw", time, "first"), ("aw", time, "second")]


def dump_lines(*events):
    return "".join(
        f'    time="{t}" type={k} package={p} class={p}.Main flags=0x0 \n' for t, k, p in events
    )


def test_dumpsys_counts_an_app_once_across_activities_and_blocks(read):
    resumed = "ACTIVITY_RESUMED"
    events = dump_lines(
        ("2026-06-10 09:00:00", resumed, "mail"),
        ("2026-06-10 09:00:04", "ACTIVITY_PAUSED", "mail"),
        ("2026-06-10 09:00:05", resumed, "mail"),
        ("2026-06-10 09:01:00", resumed, "com.android.launcher3"),
        ("2026-06-10 09:02:00", resumed, "mail"),
        ("2026-06-10 09:03:00", "SCREEN_NON_INTERACTIVE", "android"),
    )
    earlier = dump_lines(("2026-06-09 08:00:00", resumed, "maps"))
    work = dump_lines(("2026-06-10 10:00:00", resumed, "chat"))
    log = read(
        f'user=0 \n  Last 24 hour events (timeRange="x" )\n{events}  In-memory daily stats\n'
        f'    packages\n      package=mail totalTimeUsed="03:00"\n    events\n{earlier}{events}'
        f"user=10 \n  Last 24 hour events\n{work}",
        "dump.txt",
    )
    assert log.column("user", "app") == [
        *[("dump", "maps"), ("dump", "mail"), ("dump", "mail"), ("dump", None)],
        ("dump-user10", "chat"),
    ]


def test_old_dumpsys_keeps_returns_to_an_app_within_a_minute(read):
    events = dump_lines(*[("23/09/2017 21:18", "MOVE_TO_FOREGROUND", app) for app in "abab"])
    log = read(f"user=0\n  In-memory daily stats\n    events\n{events}")
    assert log.column("time", "app") == [("2017-09-23T21:18:00Z", app) for app in "abab"]


def backup(*calls, end="</calls>"):
    rows = "".join(
        f'  <call number="{number}" duration="null" date="{1600000000000 + index}" type="{kind}" '
        'presentation="1" contact_name="A &amp; B &#55357;&#56832;" />\n'
        for index, (number, kind) in enumerate(calls)
    )
    return f"<?xml version='1.0' encoding='UTF-8' ?>\n<!-- made by an app -->\n<calls>\n{rows}{end}"


def test_sms_backup_merges_spellings_and_drops_withheld_numbers(read):
    numbers = ["+33639980001", "06 39 98 00 01", "0033639980001", "0639980001", "+33 6 39 98 00 01"]
    calls = [*zip(numbers, "12357", strict=True), ("-2", 1), ("", 3), ("null", 3), ("112", 2)]
    log = read(backup(*calls, ("0639980002", 6), ("0639980002", 1000)), "calls.xml")
    assert log.column("contact") == ["+33639980001"] * 5 + ["112"]
    assert log.column("direction") == ["in", "out", "missed", "missed", "in", "out"]
    assert log.account.skipped == {"withheld number": 3, "blocked call": 1, "unknown type": 1}
    assert log.notes[0].endswith('calls.xml line 14: unknown type "1000"')


def test_a_backup_that_is_cut_short_says_so(read):
    log = read(backup(("1", 1), ("2", 2), end='<call number="3'), "calls.xml")
    assert len(log.events) == 2
    assert "cut short" in log.notes[0]


def test_a_backup_is_read_below_a_title(read):
    assert read("Saved on Friday\n" + backup(("1", 2))).column("direction") == ["out"]


@pytest.mark.parametrize("outcome", ["type", "status"])
def test_an_unanswered_call_is_missed_only_if_it_came_in(read, outcome):
    rows = ["in,no answer", "out,no answer", "out,busy", "in,answered"]
    table = "".join(f"2020-01-01 10:00,5,{row}\n" for row in rows)
    log = read(f"time,number,direction,{outcome}\n{table}")
    assert log.column("direction") == ["missed", "out", "out", "in"]


def test_bandicoot_gives_calls_but_not_texts(read):
    log = read(
        "interaction,direction,correspondent_id,datetime,call_duration,antenna_id\n"
        "text,in,A,2014-03-02 07:13:30,,1\ncall,out,B,2014-03-02 08:00:00,12,007\n",
        "ego.csv",
    )
    assert log.column("user", "contact", "direction", "cell") == [("ego", "B", "out", "007")]


@pytest.mark.parametrize(
    "header",
    [
        "caller,callee,timestamp,duration,cell",
        "Calling Number,Called Number,Start Time,Duration (s),Cell ID",
        "A_PARTY,B_PARTY,CALL_DATE,call_duration,a_cell",
        "caller_id,recipient_id,datetime,dur,caller_antenna",
    ],
)
def test_a_call_record_is_an_event_for_both_ends(read, header):
    log = read(f"{header}\n007,0042,2020-01-01 10:00:00,5,c1\n0042,007,2020-01-01 11:00:00,-1,c2\n")
    assert log.column("user", "contact", "direction", "duration", "cell") == [
        ("007", "0042", "out", 5, "c1"),
        ("0042", "007", "in", 5, None),
        ("0042", "007", "out", 0, "c2"),
        ("007", "0042", "missed", 0, None),
    ]


def test_plain_tables_keep_home_screens_less_the_apps_that_the_user_lists(read):
    table = "time,app\n2020-01-01 10:00,com.android.launcher3\n2020-01-01 10:01,Clock\n"
    log = read(table, ignore_apps=("clock",))
    assert log.column("app") == ["com.android.launcher3"]
    assert log.account.left_out == {"ignored app": 1}


def test_a_named_format_overrides_recognition(read):
    assert "Pixel Launcher" in read(APP_USAGE, format="table").column("app")
    with pytest.raises(NextcastError, match="no column for user and session"):
        read(APP_USAGE, format="lsapp")


def test_an_unquoted_footer_is_no_launch(read):
    log = read(APP_USAGE + "Created by App Usage on Saturday, March 13, 2021, 10:05 PM")
    assert len(log.events) == 4
