from dataclasses import replace

from kafka import KafkaProducer

from nextcast.models.events import AppEvent, CallEvent, EraseEvent, encode_event
from nextcast.models.wall_clock import now_ms
from nextcast.producers.sender.sender import send_events
from nextcast.stream_app.worker import shard
from nextcast.stream_app.worker.changelog import changelog_topic
from nextcast.stream_app.worker.layout import prepare_topics
from tests.faults.faults import configure
from tests.faults.verifier import saved_states, topic_records
from tests.stream_app.worker.running import (
    LAST_YEAR,
    batch_of,
    predictions,
    process,
    running,
)

HISTORY = [
    *(AppEvent(user, LAST_YEAR, f"{user}-private-app") for user in ("ann", "bob")),
    CallEvent("ann", LAST_YEAR, "ann-private-contact", "out"),
]


def saved_users(connection, kind="app"):
    keys = (key for saved in saved_states(connection, kind) for key in saved)
    return {key.decode() for key in keys if not key.startswith(b"\0")}


def test_an_erased_user_stays_gone_after_a_restart_and_the_expiry_of_everyone(connection):
    send_events(connection, [batch_of(*HISTORY)])
    process(connection)
    send_events(connection, [batch_of(EraseEvent("ann", now_ms()))])
    process(connection)
    assert (saved_users(connection), saved_users(connection, "contact")) == ({"bob"}, set())
    with running(connection, expire_after=0.1) as worker:
        worker.wait(lambda: worker.users()["app"] == 0)
    assert saved_users(connection) == set()
    send_events(connection, [batch_of(*HISTORY)])
    process(connection)
    assert saved_users(connection) == {"bob"}
    assert [prediction.user for prediction in predictions(connection)].count("ann") == 1


def test_erased_state_leaves_the_changelog_with_no_further_events(connection, monkeypatch):
    """The topic's own compaction rules, with days and minutes shortened to a second."""
    monkeypatch.setattr(shard, "_IDLE_CHECKPOINT_SECONDS", 0.5)
    prepare_topics(connection)
    topic = changelog_topic(connection, "app")
    configure(connection, topic, {"max.compaction.lag.ms": "1000", "delete.retention.ms": "1000"})

    def stored():
        return b"".join(r.key + (r.value or b"") for r in topic_records(connection, topic))

    with running(connection) as worker:
        send_events(connection, [batch_of(*HISTORY)])
        worker.wait(lambda: b"ann-private-app" in stored())
        send_events(connection, [batch_of(EraseEvent("ann", now_ms()))])
        worker.wait(lambda: b"ann-private-app" not in stored())
        worker.wait(
            lambda: b"ann" not in {record.key for record in topic_records(connection, topic)}
        )
    assert saved_users(connection) == {"bob"}


def test_a_timestamp_far_ahead_expires_nobody(connection):
    connection = replace(connection, partitions=1)
    send_events(connection, [batch_of(*HISTORY)])
    topic, future = connection.events_topic("app"), now_ms() + 10 * 365 * 86_400_000
    trusting = {
        "message.timestamp.type": "CreateTime",
        "message.timestamp.after.max.ms": str(2**62),
    }
    configure(connection, topic, trusting)
    producer = KafkaProducer(**connection.kafka_python())
    event = encode_event(AppEvent("eve", future, "clock"))
    producer.send(topic, event, b"eve", timestamp_ms=future).get(60)
    producer.close()
    ticks = []

    class Watch:
        async def apply(self, applied):
            pass

        async def tick(self, caught_up):
            ticks.append(caught_up)

    with running(
        connection, lambda worker: worker.accompany("watch", lambda *_: Watch())
    ) as worker:
        worker.wait(lambda: ticks.count(True) >= 2)
    assert saved_users(connection) == {"ann", "bob", "eve"}
