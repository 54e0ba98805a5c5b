import time

import pytest
from aiokafka import TopicPartition

from nextcast.models.batch import EventBatch
from nextcast.models.engine.engine import Engine
from nextcast.models.events import AppEvent
from nextcast.stream_app.worker import shard as module
from nextcast.stream_app.worker.settings import Settings
from nextcast.stream_app.worker.shard import Shard
from nextcast.stream_app.worker.state import Users

BACKLOG = 5001


def after(monkeypatch, seconds, users, events):
    """A partition with a 5 s interval, so long after a checkpoint."""
    engine = Engine("app")
    shard = Shard(TopicPartition("events", 0), 1, Users(engine, 0, [], Settings()), None, 5)
    launches = [AppEvent(f"u{n % users}", n, "mail") for n in range(events)]
    engine.step(EventBatch.from_events(launches, 0))
    shard.offset = events
    monkeypatch.setattr(time, "monotonic", lambda: seconds - 5)
    return shard


@pytest.mark.parametrize(
    ("seconds", "lag", "events", "overdue"),
    [
        (4, 0, 300, False),
        (5, 0, 100, True),
        (29, BACKLOG, 300, False),
        (30, BACKLOG, 300, True),
        (300, BACKLOG, 299, False),
        (300, BACKLOG, 0, True),
    ],
)
def test_a_backlog_waits_longer_and_for_three_events_to_a_changed_user(
    monkeypatch, seconds, lag, events, overdue
):
    assert after(monkeypatch, seconds, 100, events).overdue(lag) == overdue


def test_a_backlog_of_users_who_never_return_is_still_checkpointed(monkeypatch):
    monkeypatch.setattr(module, "_MOST_RECORDS_AWAITED", 200)
    assert not after(monkeypatch, 30, 1000, 199).overdue(BACKLOG)
    assert after(monkeypatch, 30, 1000, 200).overdue(BACKLOG)
