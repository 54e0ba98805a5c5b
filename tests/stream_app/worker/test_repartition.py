import asyncio
import subprocess

import pytest

from nextcast.models.errors import NextcastError
from nextcast.models.events import KINDS, EraseEvent
from nextcast.models.wall_clock import now_ms
from nextcast.producers.sender.sender import send_events
from nextcast.stream_app.worker.changelog import Changelog
from nextcast.stream_app.worker.layout import partition_counts, prepare_topics
from nextcast.stream_app.worker.repartition import repartition
from tests.conftest import NEXTCAST, wait_until
from tests.faults.verifier import problems, verify
from tests.stream_app.worker.running import batch_of, halves, process, running, simulated


def grow(connection, topics, count):
    with connection.admin() as admin:
        admin.create_partitions(dict.fromkeys(topics, count))
    wait_until(lambda: all(partition_counts(connection)[topic] == count for topic in topics))


def test_more_partitions_keep_every_history_and_erasure(connection, environment):
    first, second = halves(simulated(users=40))
    erasures = batch_of(*(EraseEvent(f"u{number}", now_ms()) for number in range(6)))
    send_events(connection, [first, erasures])
    process(connection)
    done = subprocess.run([*NEXTCAST, "repartition", "7"], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert set(partition_counts(connection).values()) == {7}
    send_events(connection, [second])
    process(connection)
    found = verify(connection, [first, erasures, second])
    assert not problems(found)
    assert found["repeated predictions"] == 0


def test_a_changed_count_is_refused_until_a_repartition_has_run_to_its_end(connection, monkeypatch):
    first, second = halves(simulated())
    send_events(connection, [first])
    process(connection)
    grow(connection, list(map(connection.events_topic, KINDS)), 6)
    with pytest.raises(NextcastError, match=r"has 6 partitions.*nextcast repartition 6"):
        prepare_topics(connection)
    commit, commits = Changelog.commit, iter(range(3))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Changelog, "commit", lambda log: 1 / (2 - next(commits)) and commit(log))
        asyncio.run(repartition(connection, 6))
    with pytest.raises(NextcastError, match="nextcast repartition 6"):
        prepare_topics(connection)
    assert asyncio.run(repartition(connection, 6)) > 0
    send_events(connection, [second])
    process(connection)
    assert not problems(verify(connection, [first, second]))


def test_growing_every_topic_by_hand_is_caught_too(connection):
    send_events(connection, [simulated()])
    process(connection)
    grow(connection, list(partition_counts(connection)), 5)
    with pytest.raises(NextcastError, match="laid out for 4"):
        process(connection)


def test_repartition_refuses_unread_events_running_workers_and_fewer_partitions(connection):
    send_events(connection, [simulated(users=3)])
    with pytest.raises(NextcastError, match="let a worker catch up"):
        asyncio.run(repartition(connection, 8))
    with running(connection), pytest.raises(NextcastError, match="still run"):
        asyncio.run(repartition(connection, 8))
    with pytest.raises(NextcastError, match="cannot take any away"):
        asyncio.run(repartition(connection, 2))
    assert prepare_topics(connection) == 4


def test_a_running_worker_stops_when_an_event_topic_grows(connection):
    with pytest.raises(NextcastError, match="repartition 5"), running(connection) as worker:
        grow(connection, [connection.events_topic("app")], 5)
        worker.wait(lambda: False)
