import zlib

import msgspec
import pytest

from nextcast.models.events import AppEvent, CallEvent, encode_event
from nextcast.models.wall_clock import now_ms
from nextcast.producers.partitioning import partition_of
from nextcast.producers.sender.sender import Sender, send_events
from nextcast.stream_app.worker.rejected import KEPT_BYTES
from tests.faults.verifier import problems, saved_states, verify
from tests.stream_app.worker.running import (
    LAST_YEAR,
    batch_of,
    halves,
    predictions,
    process,
    rejections,
    simulated,
)

YEAR = 365 * 86_400_000


def opens(user, minute, app=None, start=LAST_YEAR):
    return AppEvent(user, start + minute * 60_000, app or f"app{minute % 3}")


def send_raw(connection, partition, keys, values):
    with Sender(connection) as sender:
        sender.send_records(connection.events_topic("app"), partition, keys, values)


def test_an_event_sent_twice_counts_once_even_across_a_restart(connection):
    events = [opens("u", minute) for minute in range(10)]
    send_events(connection, [batch_of(*events, events[3])])
    process(connection)
    send_events(connection, [batch_of(*events[-2:])])
    assert process(connection).counts["ignored", "app"] == 2
    assert len(predictions(connection)) == 10
    assert not problems(verify(connection, [batch_of(*events)]))


def test_late_events_wrong_clocks_and_uploads_come_out_as_in_replay(connection):
    usual = [opens("u", minute) for minute in range(40)]
    odd = [
        opens("u", 5, "late"),
        opens("u", 0, start=10 * YEAR),
        opens("u", 0, start=now_ms() + YEAR),
    ]
    upload = [opens("offline", minute) for minute in range(1440)]
    many_apps = [opens("collector", minute, f"app{minute}") for minute in range(5000)]
    batch = batch_of(*usual[:20], *odd, *upload, *usual[20:], *many_apps)
    send_events(connection, [batch])
    process(connection)
    found = verify(connection, [batch])
    assert found["predictions"] == len(batch)
    assert not problems(found)
    assert [p for p in predictions(connection) if p.user == "u"][-1].next[0].item == "app1"
    states = [state for saved in saved_states(connection, "app") for state in saved.values()]
    assert len(states) == 3
    assert max(map(len, states)) <= 4096


def test_unusable_records_are_rejected_with_their_bytes_and_the_stream_goes_on(connection):
    good = msgspec.to_builtins(opens("u", 0))
    nested = b'{"type":"app","x":' + b"[" * 8000 + b"]" * 8000 + b"}"
    bad = [
        (None, "empty"),
        (b"", "empty"),
        (b"\xff\xfe{", "malformed"),
        (b"[]", "Expected `object`"),
        (nested, "missing required field"),
        (b"\x01" * 400_000, "larger than"),
        (encode_event(good | {"app": " "}), "app is empty"),
        (encode_event(good | {"user": ""}), "user is empty"),
        (encode_event(good | {"user": "u\0"}), "NUL"),
        (encode_event(good | {"time": "yesterday"}), "$.time"),
        (encode_event(CallEvent("u", LAST_YEAR, "c", "out")), "call-events topic"),
    ]
    values = [encode_event(good), *(value for value, _ in bad), encode_event(opens("u", 1))]
    send_raw(connection, partition_of("u", 4), [b"u"] * len(values), values)
    process(connection)
    assert len(predictions(connection)) == 2
    for offset, (rejected, (value, why)) in enumerate(
        zip(rejections(connection), bad, strict=True)
    ):
        assert why in rejected.reason
        assert (
            rejected.id == f"{connection.events_topic('app')}:{partition_of('u', 4)}:{offset + 1}"
        )
        assert rejected.original() == (b"u", value and value[:KEPT_BYTES])


@pytest.mark.parametrize(("key", "why"), [(None, "missing"), (b'"u"', "not its user")])
def test_an_event_not_keyed_by_its_user_is_rejected_on_every_partition(connection, key, why):
    for partition in range(4):
        send_raw(connection, partition, [key], [encode_event(opens("u", partition))])
    process(connection)
    assert [why in rejected.reason for rejected in rejections(connection)] == [True] * 4
    assert not any(saved_states(connection, "app"))


def test_librdkafkas_default_partitioner_cannot_split_a_history(connection):
    users = [f"u{number}" for number in range(12)]
    crc_of = {user: zlib.crc32(user.encode()) % 4 for user in users}
    for partition in range(4):
        events = [opens(user, 0) for user in users if crc_of[user] == partition]
        keys = [event.user.encode() for event in events]
        send_raw(connection, partition, keys, list(map(encode_event, events)))
    send_events(connection, [batch_of(*(opens(user, 1) for user in users))])
    process(connection)
    astray = {user for user in users if crc_of[user] != partition_of(user, 4)}
    assert (
        {r.key for r in rejections(connection) if "murmur2_random" in r.reason} == astray != set()
    )
    assert sum(map(len, saved_states(connection, "app"))) == len(users)


def test_backfill_warms_the_state_and_sends_subscribers_nothing(connection):
    history, live = halves(simulated())
    send_events(connection, [history], backfill=True)
    send_events(connection, [live])
    worker = process(connection)
    assert worker.counts["backfilled", "app"] + worker.counts["backfilled", "contact"] == len(
        history
    )
    silent = verify(connection, [history])["predictions"]
    assert problems(verify(connection, [history, live])) == {"lost predictions": silent}
