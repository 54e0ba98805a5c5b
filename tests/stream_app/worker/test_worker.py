import asyncio
import signal
import subprocess
import time
from dataclasses import replace
from itertools import repeat
from types import SimpleNamespace

import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.producer.sender import EndTxnHandler
from kafka import TopicPartition

from nextcast.models.errors import NextcastError
from nextcast.models.events import AppEvent
from nextcast.producers.partitioning import partition_of
from nextcast.producers.sender.sender import send_events
from nextcast.stream_app.kafka.broker import Broker
from nextcast.stream_app.worker import member
from nextcast.stream_app.worker import worker as worker_module
from nextcast.stream_app.worker.changelog import Changelog
from nextcast.stream_app.worker.layout import prepare_topics
from tests.conftest import NEXTCAST
from tests.faults.verifier import problems, saved_states, topic_records, verify
from tests.stream_app.worker.running import (
    LAST_YEAR,
    batch_of,
    halves,
    predictions,
    process,
    running,
    simulated,
)

UNKNOWN_ERROR, INVALID_TRANSACTION_STATE = -1, 48


def assert_equals_replay_once(connection, batches):
    found = verify(connection, batches)
    assert found["predictions"] > 0
    assert not problems(found)
    assert found["repeated predictions"] == 0


def test_a_restart_changes_no_prediction_and_repeats_none(connection):
    batches = halves(simulated(users=60))
    for batch in batches:
        send_events(connection, [batch])
        process(connection)
    assert_equals_replay_once(connection, batches)
    for record in topic_records(connection, connection.predictions_topic("app")):
        assert b'"user":"%s"' % record.key in record.value


def test_a_stop_with_no_time_to_save_repeats_nothing(connection, monkeypatch):
    first, second = halves(simulated())
    send_events(connection, [first])
    with monkeypatch.context() as patch:
        patch.setattr(Changelog, "commit", lambda _: asyncio.sleep(3600))
        patch.setattr(worker_module, "_SAVE_SECONDS", 0.5)
        process(connection)
    assert not any(saved_states(connection, "app"))
    send_events(connection, [second])
    process(connection)
    assert_equals_replay_once(connection, [first, second])


def answer_commits_with(monkeypatch, codes):
    """Kafka gives these codes in a race that is too narrow to arrange."""
    handle = EndTxnHandler.handle_response

    def altered(handler, response):
        if handler._sender._txn_manager.transactional_id.endswith("app-state-0"):
            response.error_code = next(codes, 0) or response.error_code
        return handle(handler, response)

    monkeypatch.setattr(EndTxnHandler, "handle_response", altered)


def test_an_unclear_refusal_of_a_checkpoint_counts_as_fencing(connection, monkeypatch):
    answer_commits_with(monkeypatch, iter([UNKNOWN_ERROR, 0, INVALID_TRANSACTION_STATE]))
    whole, batches = simulated(users=40), []
    with running(connection) as worker:
        for start in range(0, len(whole), 50):
            batches.append(whole.take(slice(start, start + 50)))
            send_events(connection, batches[-1:])
            worker.drain()
            if worker.counts["fenced", ""] == 2:
                break
        worker.wait(lambda: worker.ready)
    assert worker.counts["fenced", ""] == 2
    assert not problems(verify(connection, batches))


def test_an_unclear_refusal_that_comes_again_stops_the_worker(connection, monkeypatch):
    answer_commits_with(monkeypatch, repeat(UNKNOWN_ERROR))
    why = r"app-state partition 0 \(UnknownError\)"
    with pytest.raises(NextcastError, match=why), running(connection) as worker:
        for batch in halves(simulated(users=40)):
            worker.wait(lambda: worker.ready)
            send_events(connection, [batch])
            worker.wait(lambda: worker.counts["fenced", ""])
        worker.wait(lambda: False)


def test_two_workers_share_the_users_and_know_each_others_share(connection):
    first, second = halves(simulated())
    send_events(connection, [first])
    with running(connection, lambda worker: setattr(worker, "url", "http://one:1")) as one:
        one.drain()
        with running(connection, lambda worker: setattr(worker, "url", "http://two:2")) as two:
            one.wait(lambda: one.ready and len(one.lag()) == len(two.lag()) == 4)
            send_events(connection, [second])
            two.drain()
            for user in set(first.users):
                owner, other = (one, two) if one.owner_of(user) == one.url else (two, one)
                assert two.owner_of(user) == owner.url
                assert owner.engine_of("app", user).ask(user, LAST_YEAR) is not None
                assert other.engine_of("app", user) is None
        one.wait(lambda: one.ready and len(one.lag()) == 8)
    assert_equals_replay_once(connection, [first, second])


def test_a_failing_agent_stops_the_worker_and_saves_nothing_half_done(connection):
    def fail(applied):
        raise ZeroDivisionError

    batch = simulated()
    with (
        pytest.raises(ZeroDivisionError),
        running(connection, lambda worker: worker.observers.append(fail)) as worker,
    ):
        send_events(connection, [batch])
        worker.wait(lambda: False)
    assert not any(saved_states(connection, "app") + saved_states(connection, "contact"))
    process(connection)
    assert not problems(verify(connection, [batch]))


def test_an_agent_that_hangs_stops_the_worker(connection):
    async def hang(values):
        await asyncio.sleep(3600)

    with pytest.raises(NextcastError, match="no progress"), running(connection) as worker:
        worker.decode, worker.settings = hang, replace(worker.settings, stall_timeout=1)
        send_events(connection, [simulated(users=1)])
        worker.wait(lambda: False)


def test_an_idle_worker_stops_when_its_broker_is_gone(connection):
    with Broker() as broker:
        own = replace(connection, broker=broker.address, partitions=1)
        with pytest.raises(NextcastError, match="no progress for 1 s"), running(own) as worker:
            broker.kill()
            worker.settings = replace(worker.settings, stall_timeout=1)
            worker.wait(lambda: False)


def test_events_deleted_unread_are_reported_and_the_rest_go_on(connection, caplog):
    events = [AppEvent("u", LAST_YEAR + n * 1000, f"app{n}") for n in range(6)]
    send_events(connection, [batch_of(*events[:2])])
    process(connection)
    send_events(connection, [batch_of(*events[2:])])
    with connection.admin() as admin:
        place = TopicPartition(connection.events_topic("app"), partition_of("u", 4))
        admin.delete_records({place: 5})
    process(connection)
    assert "3 records of" in caplog.text
    assert len(predictions(connection)) == 3


def test_only_the_committed_events_of_a_transactional_producer_count(connection):
    async def produce():
        settings = connection.aiokafka() | {"transactional_id": connection.topic("phone")}
        async with AIOKafkaProducer(**settings) as producer:
            for second, end in enumerate([producer.commit_transaction, producer.abort_transaction]):
                await producer.begin_transaction()
                event = b'{"type":"app","user":"u","time":%d,"app":"a"}' % second
                await producer.send_and_wait(connection.events_topic("app"), event, b"u")
                await end()

    prepare_topics(connection)
    asyncio.run(produce())
    process(connection)
    assert [p.time.microsecond for p in predictions(connection)] == [0]


def test_the_command_stops_on_sigterm_and_leaves_no_file(connection, environment, tmp_path):
    batch, folder = simulated(users=200), tmp_path / "empty"
    folder.mkdir()
    command = [*NEXTCAST, "worker"]
    with subprocess.Popen(
        command, env=environment, cwd=folder, stderr=subprocess.PIPE, text=True
    ) as worker:
        try:
            assert any("Ready" in line for line in worker.stderr)
            send_events(connection, [batch])
            time.sleep(0.05)  # so that the signal is likely to fall among the events
            worker.send_signal(signal.SIGTERM)
            assert "Traceback" not in worker.stderr.read()
            assert worker.wait(60) == 0
        finally:
            worker.kill()
    assert not list(folder.iterdir())
    process(connection)
    assert_equals_replay_once(connection, [batch])


def test_a_slow_start_is_not_a_stall(connection, monkeypatch):
    def compile_for_an_hour(worker):
        clock = time.time
        monkeypatch.setattr(member, "time", SimpleNamespace(time=lambda: clock() + 3600))

    with running(connection, compile_for_an_hour) as worker:
        assert worker.ready
