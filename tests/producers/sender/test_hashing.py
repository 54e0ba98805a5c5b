import subprocess

import pytest

from nextcast.models.errors import NextcastError
from nextcast.producers.sender.hashing import NumberHasher, is_phone_number
from tests.conftest import NEXTCAST
from tests.producers.sender.sent import sent_events, sent_records

CALLS = """user,time,contact,direction
+12025550143,2026-03-01T08:00:00Z,+12025550199,out
+12025550199,2026-03-01T08:00:01Z,+12025550143,in
u1,2026-03-01T08:00:02Z,c9,out
"""


@pytest.mark.parametrize(
    "text",
    [
        "+12025550143",
        "(202) 555-0143",
        "02.01.55.50.14",
        "5550143",
        "tel:+1-202-555-0143;ext=4",
        "sip:2025550143@example.org",
        "*67 2025550143",
        "202\u00a0555\u20110143 x12",
    ],
)
def test_usual_spellings_count_as_phone_numbers(text):
    assert is_phone_number(text)


@pytest.mark.parametrize("text", ["c9", "4711", "Mum", "u1234567", "1234567deadbeef", "h:12345678"])
def test_other_names_do_not(text):
    assert not is_phone_number(text)


def test_the_default_key_is_made_once_and_is_private(monkeypatch, tmp_path):
    monkeypatch.setattr("platformdirs.user_config_path", lambda _: tmp_path / "new")
    assert NumberHasher().hash("+12025550143") == NumberHasher().hash("+12025550143")
    [key] = (tmp_path / "new").iterdir()
    assert key.stat().st_mode & 0o077 == 0


def test_a_missing_or_short_key_is_refused_rather_than_replaced(tmp_path):
    with pytest.raises(NextcastError, match="No such file"):
        NumberHasher(tmp_path / "key").hash("+12025550143")
    (tmp_path / "key").write_text("short")
    with pytest.raises(NextcastError, match="at least 16"):
        NumberHasher(tmp_path / "key").hash("+12025550143")


def test_no_number_reaches_kafka_from_send_or_erase(connection, environment, tmp_path):
    def run(*arguments):
        return subprocess.run([*NEXTCAST, *arguments], env=environment, capture_output=True)

    assert b"there is no key" in run("erase", "+12025550143").stderr
    (tmp_path / "calls.csv").write_text(CALLS)
    assert run("send", tmp_path / "calls.csv").returncode == 0
    assert run("erase", "+1 (202) 555-0143").returncode == 0
    records = sent_records(connection, "contact")
    assert len(records) == 5  # the number is erased as typed, and as logs spell it
    assert not any(b"555" + end in r.key + r.value for r in records for end in (b"0143", b"0199"))
    streams = sent_events(connection)
    callers = {user for user, calls in streams if calls}
    [erased] = callers & {user for user, calls in streams if not calls}
    callee = streams[erased, True][0].contact
    assert streams[callee, True][0].contact == erased
    assert streams["u1", True][0].contact == "c9"


def test_numbers_pass_unchanged_on_request(connection, environment, tmp_path):
    (tmp_path / "calls.csv").write_text(CALLS)
    command = [*NEXTCAST, "send", tmp_path / "calls.csv", "--keep-numbers"]
    subprocess.run(command, env=environment, check=True)
    assert sent_events(connection)["+12025550143", True][0].contact == "+12025550199"
