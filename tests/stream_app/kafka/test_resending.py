import subprocess

import msgspec
import pytest

from nextcast.models.errors import NextcastError
from nextcast.producers.sender import Sender
from nextcast.producers.topics import BACKFILL_HEADER
from nextcast.stream_app.kafka.resending import Resending
from nextcast.stream_app.worker.rejected import Rejected
from tests.conftest import NEXTCAST, produce
from tests.producers.sender.sent import sent_records

EVENT = b'{"type":"app","user":"u1","time":"2026-03-01T08:15:00Z","app":"mail"}'


def rejected(offset, value, backfill=False):
    record = Rejected.of("a reason", ("events", 0, offset), None, value, 0, backfill)
    return msgspec.json.encode(record)


def publish(connection, *records):
    produce(connection, connection.topic("rejected"), records)


def resend(connection):
    with Sender(connection) as sender:
        (job := Resending(sender)).from_topic(connection)
    return job


def test_usable_events_are_sent_again_once_under_their_users_key(connection):
    empty_user = EVENT.replace(b"u1", b"")
    publish(connection, rejected(0, EVENT, True), rejected(1, b"\xff"), rejected(2, empty_user))
    (trial := Resending(None)).from_topic(connection)
    assert (trial.usable, trial.unusable.total()) == (1, 2)
    assert not sent_records(connection, "app")
    assert resend(connection).unusable["user is empty"] == 1
    publish(connection, rejected(0, EVENT, True))  # as a worker repeats it after a crash
    assert resend(connection).usable == 0
    [record] = sent_records(connection, "app")
    assert (record.key, record.value, record.headers) == (b"u1", EVENT, [(BACKFILL_HEADER, b"1")])


def test_the_output_of_tail_can_be_mended_and_sent(connection, environment):
    publish(connection, rejected(0, EVENT.replace(b'"time"', b'"when"')))
    command = [*NEXTCAST, "tail", "rejected", "--from-start", "--idle-exit", "0"]
    lines = subprocess.run(command, env=environment, capture_output=True, check=True).stdout
    mended = lines.replace(b"when", b"time")
    subprocess.run([*NEXTCAST, "resend", "-"], env=environment, input=mended, check=True)
    assert [record.value for record in sent_records(connection, "app")] == [EVENT]


def test_a_bad_line_is_named_before_anything_is_sent():
    job = Resending(None)
    with pytest.raises(NextcastError, match=r"mended\.jsonl line 3"):
        job.from_lines([rejected(0, EVENT), b"\r\n", EVENT], "mended.jsonl")
    assert job.usable == 0
