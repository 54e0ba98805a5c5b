"""From an event's moment of sending to its prediction's receipt, and recovery of state."""

import asyncio
import gc
import time
from collections import defaultdict, deque
from itertools import islice

import numpy as np
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from nextcast.models.batch import EventBatch
from nextcast.models.events import KINDS
from nextcast.models.predictions import decode_prediction
from nextcast.models.ranker.training import train
from nextcast.models.store import records
from nextcast.models.store.store import ModelStore
from nextcast.producers.logs.event_json import event_records
from nextcast.producers.partitioning import partitions_of
from nextcast.producers.simulator import simulate
from nextcast.producers.topics import DEFAULT_PARTITIONS
from nextcast.stream_app.worker.layout import prepare_topics
from nextcast.stream_app.worker.member import group_name
from tests.benchmarks import serving
from tests.benchmarks.bench import Figure, wait_for
from tests.benchmarks.population import Population
from tests.benchmarks.throughput import USERS

_WARM_UP_SECONDS = 1
_POLL_SECONDS = 1


def latency_with_demand(bench):
    """The same with demand on, over 10,000 cells."""
    return latency(bench, demand=True)


def _second_model(bench):
    return train("app", simulate(10, 3), epochs=1).data


def latency(bench, demand=False):
    """Open loop at 100 and 5,000 events a second, with checkpoints and a model swap in each."""
    store = ModelStore(str(bench.new_folder()))
    other = store.add(bench.once(_second_model), "simulated users").version
    population = Population(bench.scaled(USERS))
    options = ["--models", store, "--model-poll", _POLL_SECONDS]
    with bench.topics() as connection:
        serving.seed_state(connection, population)
        with serving.start_worker(bench, connection, *options, demand=demand) as worker:
            serving.wait_until_ready(worker)
            for rate, promotions in ((100, (other,)), (5000, ())):
                pointer = records.encode(records.Promotions(promotions))

                def swap(pointer=pointer):  # `promote` would load the model in the timed process
                    store.files.write("app/current.json", pointer)

                sink = connection.predictions_topic("app")
                (p50, p99, most), seen = _delays(bench, connection, sink, population, rate, swap)
                if len({p.model for p in map(decode_prediction, seen) if p.source == "lstm"}) < 2:
                    raise RuntimeError("the worker did not swap its model during the run")
                name = f"latency at {rate:,}/s{' with demand' if demand else ''}"
                yield Figure(f"{name}, median", p50, "ms")
                yield Figure(f"{name}, p99", p99, "ms", at_most=25)
                yield Figure(f"{name}, worst", most, "ms", at_most=100)


def kafka_alone(bench):
    """The same load read straight back, with no worker. A prediction makes two such trips."""
    population = Population(bench.scaled(USERS))
    with bench.topics() as connection:
        prepare_topics(connection)
        sink = connection.events_topic("app")
        for rate in (100, 5000):
            (p50, p99, _), _ = _delays(bench, connection, sink, population, rate, lambda: None)
            yield Figure(f"one trip through Kafka at {rate:,}/s, median", p50, "ms")
            yield Figure(f"one trip through Kafka at {rate:,}/s, p99", p99, "ms")


def _delays(bench, connection, sink, population, rate, midway):
    """The median, p99 and worst in milliseconds, and a sample of what came on `sink`."""
    count = round(rate * (_WARM_UP_SECONDS + bench.options.interval))
    batch = EventBatch.concatenate(list(population.traffic(count, live=True)))
    gc.disable()
    delays, sampled = asyncio.run(_open_loop(connection, sink, batch, rate, midway))
    gc.enable()
    return np.percentile(delays[rate * _WARM_UP_SECONDS :] * 1000, [50, 99, 100]), sampled


async def _open_loop(connection, sink, batch, rate, midway):
    """A delay counts from when its event was due, so a stalled sender hides nothing."""
    keys, values = [user.encode() for user in batch.users], event_records(batch)
    homes = partitions_of(batch.users, DEFAULT_PARTITIONS).tolist()
    awaited = defaultdict(deque)  # a partition's predictions come in the order of its events
    for row, partition in enumerate(homes):
        awaited[partition].append(row)
    received, sampled = np.zeros(len(batch)), []
    source = connection.events_topic("app")

    async def send(producer, started):
        rows, sent = iter(range(len(batch))), 0
        while sent < len(batch):
            due = min(len(batch), int((time.perf_counter() - started) * rate) + 1)
            for row in islice(rows, due - sent):
                await producer.send(source, values[row], keys[row], homes[row])
            sent = due
            await asyncio.sleep(max(0.001, started + sent / rate - time.perf_counter()))

    async def receive(consumer):
        while any(awaited.values()):
            for place, fetched in (await consumer.getmany(timeout_ms=1000)).items():
                rows = [awaited[place.partition].popleft() for _ in fetched]
                received[rows] = time.perf_counter()
                if fetched[-1].key != keys[rows[-1]]:
                    raise RuntimeError("a prediction is missing, repeated or out of order")
                sampled.append(fetched[-1].value)

    client = {"bootstrap_servers": connection.broker}
    async with (
        asyncio.timeout(len(batch) / rate + 120),
        AIOKafkaProducer(**client, acks="all") as producer,
        AIOKafkaConsumer(**client) as consumer,
    ):
        places = [TopicPartition(sink, number) for number in range(DEFAULT_PARTITIONS)]
        consumer.assign(places)
        await consumer.seek_to_end()
        await producer.partitions_for(source)
        asyncio.get_running_loop().call_later(len(batch) / rate / 3, midway)
        started = time.perf_counter()
        await asyncio.gather(send(producer, started), receive(consumer))
    return received - started - np.arange(len(batch)) / rate, sampled


def recovery(bench):
    """From joining the group to serving, with 100,000 users on both streams in the changelog."""
    with bench.topics() as connection:
        for kind in KINDS:
            serving.seed_state(connection, Population(bench.scaled(USERS), kind))
        group = group_name(connection)
        with serving.start_worker(bench, connection) as worker:
            wait_for(lambda: any(g["group_id"] == group for g in bench.admin.list_groups()), worker)
            joined = time.monotonic()
            serving.wait_until_ready(worker)
            yield Figure("recovery, both streams", time.monotonic() - joined, "s", at_most=10)
