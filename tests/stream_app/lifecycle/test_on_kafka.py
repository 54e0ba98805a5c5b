"""The trainer and a worker's model swaps, on the real broker."""

import asyncio
from collections import Counter

from nextcast.models.batch import APP, EventBatch
from nextcast.models.engine.engine import Engine
from nextcast.models.events import EraseEvent
from nextcast.models.model_file import base_model
from nextcast.models.wall_clock import now_ms
from nextcast.producers.partitioning import partition_of
from nextcast.producers.sender import Sender, send_events
from nextcast.producers.simulator import simulate
from nextcast.stream_app.kafka.subscriber import subscribe
from nextcast.stream_app.lifecycle.extension import Lifecycle
from nextcast.stream_app.lifecycle.trainer import Trainer
from nextcast.stream_app.worker.changelog import Changelog, changelog_topic
from nextcast.stream_app.worker.layout import prepare_topics
from nextcast.stream_app.worker.worker import Worker
from tests.conftest import wait_until
from tests.models.store.test_store import publish
from tests.models.store.variants import variant
from tests.stream_app.lifecycle.habit_change import CHANGE_DAY, live_through_a_change


def app_events(users, days):
    events = EventBatch.concatenate(list(simulate(users, days)))
    return events.take(events.numbers["type"] == APP)


def erasure(user):
    now = now_ms()
    return EventBatch.from_events([EraseEvent(user, now)], now)


def users_trained_on(connection, store, recent=3600, max_events=10**6):
    seen = Counter()

    def fit(kind, batches, current):
        seen.update(user for batch in batches for user in batch.users)
        return variant(1)

    trainer = Trainer(connection, store, fit, recent, max_events, seed=0)
    trainer.round("app")
    assert trainer.round("app") is None  # nothing new has come
    return seen


def test_erased_users_and_rejected_records_are_left_out_of_training(connection, store):
    count, markers = prepare_topics(connection), Engine("app")
    markers.step(erasure("u1"))  # its erase event has left the topic; only the marker remains

    async def save_marker():
        topic = changelog_topic(connection, "app")
        changelog = Changelog(connection, topic, partition_of("u1", count), 60)
        await changelog.open()
        await changelog.write(markers.take_changes())
        await changelog.commit()
        await changelog.close()

    asyncio.run(save_marker())
    stray = b'{"type":"app","user":"stray","time":1,"app":"mail"}'
    with Sender(connection) as sender:
        for partition in range(count):
            values = [stray, b"{", None]
            sender.send_records(connection.events_topic("app"), partition, [b"x"] * 3, values)
        sender.send(app_events(8, 2))
        sender.send(erasure("u2"))
    assert users_trained_on(connection, store).keys() == {f"u{n}" for n in (0, 3, 4, 5, 6, 7)}


def test_training_reads_only_recent_events_and_a_bounded_number(connection, store):
    send_events(connection, [app_events(100, 1)])
    assert 700 < users_trained_on(connection, store, max_events=1000).total() < 1300
    assert not users_trained_on(connection, store, recent=0)


def test_worker_swaps_under_load_and_outlasts_a_damaged_model(connection, store):
    events, sent = app_events(300, 1), 0
    lifecycle = Lifecycle(store, poll_seconds=0.05)

    def status():
        return lifecycle.status()["app"]

    async def send_until(condition, sender):
        nonlocal sent
        async with asyncio.timeout(120):
            while not condition():
                await asyncio.to_thread(sender.send, part := events.take(slice(sent, sent + 50)))
                sent += len(part)
                await asyncio.sleep(0.01)

    async def scenario(sender):
        worker = Worker(connection, lifecycle.models)
        lifecycle.attach(worker)
        running = asyncio.create_task(worker.run())
        await asyncio.to_thread(wait_until, lambda: worker.ready or running.done())
        await send_until(lambda: any(row.source == "lstm" for row in status().recall), sender)
        good = publish(store, 1)
        await send_until(lambda: good in [row.model for row in status().recall], sender)
        store.files.write(f"app/versions/{publish(store, 2)}.safetensors", variant(2)[:999])
        await send_until(lambda: status().refused, sender)
        await send_until(lambda at=sent: sent > at + 500, sender)
        await asyncio.to_thread(wait_until, lambda: worker.counts["predictions", "app"] >= sent)
        worker.stop()
        await running
        return good

    with Sender(connection) as sender:
        good = asyncio.run(scenario(sender))
    assert (status().version, status().swaps, status().refusals) == (good, 1, 1)
    assert "checksum" in status().refused
    predictions = list(subscribe("app", connection, from_start=True, idle_exit=1))
    expected = Engine("app").step(events.take(slice(sent))).predictions()
    assert {p.id for p in predictions} == {p.id for p in expected}
    assert {p.model for p in predictions if p.source == "lstm"} == {base_model("app").version, good}


def test_change_of_habits_is_detected_retrained_on_and_recovered_from(connection, tmp_path):
    days, store = live_through_a_change(connection, tmp_path, users=80, days=5, epochs=4)
    before, change, last = days[CHANGE_DAY - 1], days[CHANGE_DAY], days[-1]
    assert (before.drift, change.drift) == (False, True)
    assert change.recall < before.recall - 0.1
    assert store.entry("app", last.model).origin.endswith("after drift")
    assert last.recall > max(before.recall, last.unretrained_recall + 0.01)
