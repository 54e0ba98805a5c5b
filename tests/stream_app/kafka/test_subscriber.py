import asyncio
import subprocess
import sys
from datetime import UTC, datetime
from itertools import islice

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nextcast.models.errors import NextcastError
from nextcast.models.predictions import Candidate, Prediction
from nextcast.producers.topics import topic_offsets
from nextcast.stream_app.kafka.recent_ids import GENERATIONS, RecentIds
from nextcast.stream_app.kafka.subscriber import subscribe
from tests.conftest import NEXTCAST, produce


def prediction(name, model="m1"):
    time = datetime(2026, 3, 1, tzinfo=UTC)
    return Prediction(name, "app", "u1", time, "lstm", model, [Candidate("mail", 0.5)], {60: 0.25})


def publish(connection, *values):
    produce(connection, connection.predictions_topic("app"), values, b"u1", compression_type="gzip")


def test_each_id_comes_once_and_its_first_copy_wins(connection):
    publish(connection, prediction("a"), prediction("b"), prediction("a", "m2"), prediction("c"))
    received = list(subscribe("app", connection, from_start=True, idle_exit=0))
    assert received == [prediction("a"), prediction("b"), prediction("c")]


def test_a_subscription_starts_when_it_is_made_and_survives_a_break(connection):
    publish(connection, prediction("old"))
    with subscribe("app", connection) as subscription:
        publish(connection, prediction("a"), prediction("b"))
        assert [next(iter(subscription)).id for _ in range(2)] == ["a", "b"]


def test_a_subscription_waits_for_its_topic(connection):
    with subscribe("app", connection) as subscription:
        assert next(subscription.batches()) == []
        publish(connection, prediction("a"))
        assert next(iter(subscription)).id == "a"


def test_a_subscription_overtaken_by_retention_goes_on(connection):
    publish(connection, prediction("lost"))
    with subscribe("app", connection, from_start=True, idle_exit=0) as subscription:
        ends = topic_offsets(connection, [connection.predictions_topic("app")], "end")
        with connection.admin() as admin:
            admin.delete_records(ends)
        publish(connection, prediction("a"))
        assert [p.id for p in islice(subscription, 1)] == ["a"]


def test_async_iteration_can_be_cancelled_and_taken_up_again(connection):
    async def first(subscription):
        async for received in subscription:
            return received
        return None

    async def run():
        with subscribe("app", connection) as subscription:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(first(subscription), 0.1)
            publish(connection, prediction("a"))
            return await first(subscription)

    assert asyncio.run(run()) == prediction("a")


def test_tail_prints_each_id_once_and_names_what_it_skips(connection, environment):
    publish(
        connection, prediction("a"), b"\xff", None, b"[" * 9999, prediction("a"), prediction("b")
    )
    command = [*NEXTCAST, "tail", "apps", "--from-start", "--idle-exit", "0.1"]
    done = subprocess.run(command, env=environment, capture_output=True, check=True)
    assert done.stdout.splitlines() == [msgspec.json.encode(prediction(name)) for name in "ab"]
    assert done.stderr.count(b"skipped a record") == 3


def test_a_program_may_end_with_its_subscription_open(connection):
    program = f"""
from nextcast.stream_app.kafka.subscriber import Connection, subscribe
batches = subscribe("app", Connection({connection.broker!r}, {connection.prefix!r})).batches()
next(batches)"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_an_unknown_kind_is_refused():
    with pytest.raises(NextcastError, match='"app" and "contact"'):
        subscribe("apps")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(0, 30).map(str), max_size=8), max_size=20))
def test_recent_ids_admit_exactly_the_first_copies(fetches):
    recent = RecentIds(generation=3)
    admitted = [ids[position] for ids in fetches for position in recent.admit(ids)]
    assert admitted == list(dict.fromkeys(name for ids in fetches for name in ids))


def test_recent_ids_forget_the_oldest():
    recent = RecentIds(generation=1)
    for number in range(GENERATIONS + 1):
        recent.admit([str(number)])
    assert recent.admit(["0", "1"]) == [0]
