"""Starts the worker or a peer on Kafka, and measures either by the same method."""

import asyncio
import json
import time
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import psutil
from kafka import KafkaConsumer, TopicPartition

from nextcast.producers.partitioning import partitions_of
from nextcast.producers.topics import DEFAULT_PARTITIONS
from nextcast.stream_app.kafka.broker import free_port
from nextcast.stream_app.kafka.child import Child
from nextcast.stream_app.worker.changelog import Changelog, Position, changelog_topic
from nextcast.stream_app.worker.layout import prepare_topics
from tests.benchmarks.bench import CACHE, ROOT, check_running, flags, wait_for
from tests.benchmarks.peers.environments import python_of
from tests.benchmarks.population import app_names
from tests.conftest import NEXTCAST

WARM_UP_SECONDS = 3
_QUIET_SECONDS = 0.5  # without a changelog record, after which a checkpoint counts as complete
_LONGEST_SECONDS = 400
_SEEDED_AT_ONCE = 20_000


def seed_state(connection, population):
    """Write a warm state for every user to the changelog, as an earlier worker would have."""
    count = prepare_topics(connection)
    states, users = population.warm_states(), population.names.tolist()
    homes = partitions_of(users, count)

    async def write(partition):
        log = Changelog(connection, changelog_topic(connection, population.kind), partition, 120)
        changes = [(users[row].encode(), states[row]) for row in np.flatnonzero(homes == partition)]
        changes.append(Position(partitions=count).as_change())
        await log.open()
        for first in range(0, len(changes), _SEEDED_AT_ONCE):
            await log.write(changes[first : first + _SEEDED_AT_ONCE])
            await log.commit()
        await log.close()

    for partition in range(count):
        asyncio.run(write(partition))
    return len(states[0])


@contextmanager
def running(bench, command, environment=None):
    log = bench.new_folder() / "log"
    child = Child([*map(str, command)], log, bench.environment | (environment or {}))
    try:
        yield child
    finally:
        child.stop(patience=0)


def start_worker(bench, connection, *options, demand=False):
    switches = ["--demand" if demand else "--no-demand", *options]
    port = {"NEXTCAST_HTTP_PORT": str(free_port())}
    return running(bench, [*NEXTCAST, "worker", *flags(connection), *switches], port)


def wait_until_ready(*workers):
    wait_for(lambda: all("Ready" in worker.log.read_text() for worker in workers), *workers)


def start_peer(bench, script, group, source, sink, *arguments):
    job = {
        "broker": bench.broker,
        "group": group,
        "source": source,
        "sink": sink,
        "partitions": DEFAULT_PARTITIONS,
        "folder": str(bench.new_folder()),
        "checkpoint_seconds": bench.options.interval,
        "apps": app_names(),
    }
    environment = {
        "PEER_JOB": json.dumps(job),
        "PYTHONPATH": f"{ROOT}:{ROOT / 'deploy' / 'typing'}",
        "OMP_NUM_THREADS": "1",
    }
    python = python_of(script.partition("_")[0], CACHE)
    command = [python, "-m", f"tests.benchmarks.peers.{script}", *arguments]
    return running(bench, command, environment)


def _consumer(bench):
    return bench.enter_context(KafkaConsumer(bootstrap_servers=bench.broker))


def _end_offsets(bench, topic, partitions=DEFAULT_PARTITIONS):
    places = [TopicPartition(topic, number) for number in range(partitions)]
    ends = bench.once(_consumer).end_offsets(places)
    return np.array([ends[place] for place in places])


def records_in(bench, topic, partitions=DEFAULT_PARTITIONS):
    return int(_end_offsets(bench, topic, partitions).sum())


def cpu_seconds(child):
    """User and system time of every thread."""
    return sum(psutil.Process(child.process.pid).cpu_times()[:4])


def resident_bytes(child):
    return psutil.Process(child.process.pid).memory_info().rss


@dataclass(frozen=True)
class Throughput:
    per_cpu_second: float
    per_second: float
    changelog_records_per_event: float
    peak_bytes: float


def steady_state(bench, children, sink, backlog, changelog=None, whole_cycle=False):
    """Measure one checkpoint interval, checkpoint included, while a backlog is being drained.

    It starts after a warm-up, and slides later until every partition has been checkpointed.
    A `whole_cycle` runs from the first output to that moment, however long it takes.
    """
    interval = bench.options.interval
    wait_for(lambda: records_in(bench, sink), *children)
    least = 0 if whole_cycle else WARM_UP_SECONDS + interval
    samples = _watch(bench, children, sink, backlog, changelog, least)
    times, *columns, memory = np.array(samples).T
    # A checkpoint that outlasts the warm-up is counted whole, with all the events since then.
    first = np.flatnonzero(columns[2] == columns[2][0])[-1] if changelog else -1
    begin = times[0] if whole_cycle else max(min(times[-1] - interval, times[first]), times[0])
    cpu, events, written = (column[-1] - np.interp(begin, times, column) for column in columns)
    return Throughput(events / cpu, events / (times[-1] - begin), written / events, memory.max())


def _watch(bench, children, sink, backlog, changelog, seconds):
    """Samples, for at least so long, and until outputs follow a checkpoint of every partition."""
    samples, started = [], time.monotonic()
    written_at, outputs_then = started, 0
    before = _end_offsets(bench, changelog) if changelog else np.zeros(0)
    while True:
        check_running(*children)
        written = _end_offsets(bench, changelog) if changelog else before
        outputs, cpu = records_in(bench, sink), sum(map(cpu_seconds, children))
        now = time.monotonic()
        if samples and written.sum() > samples[-1][3]:
            written_at, outputs_then = now, outputs
        samples.append((now, cpu, outputs, written.sum(), sum(map(resident_bytes, children))))
        if outputs >= backlog:
            raise RuntimeError("the backlog ran out before the measurement ended; raise --headroom")
        quiet = now - written_at > _QUIET_SECONDS and outputs > outputs_then
        if (written > before).all() and quiet and now - started >= seconds:
            return samples
        if now - started > _LONGEST_SECONDS:
            raise RuntimeError("no whole checkpoint was written during the measurement")
        time.sleep(0.1)
