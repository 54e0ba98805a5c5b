"""Events per CPU second of the worker and its peers, on the same events."""

from contextlib import ExitStack, nullcontext
from unittest.mock import patch

from kafka import TopicPartition

from nextcast.producers.sender import send_events
from nextcast.producers.topics import Topic, ensure_topics
from nextcast.stream_app.worker.changelog import changelog_topic
from nextcast.stream_app.worker.member import group_name
from nextcast.stream_app.worker.settings import Settings
from nextcast.stream_app.worker.shard import _BACKLOG_PATIENCE
from tests.benchmarks import serving
from tests.benchmarks.bench import Figure
from tests.benchmarks.population import Population
from tests.benchmarks.profiling import profiled

USERS = 100_000
RATE = "events/CPU s"


def _load(bench, topics, users=USERS, skewed=False, workers=1):
    """Warm users in the changelog, and more events than the measurement can drain."""
    connection, population = topics.enter_context(bench.topics()), Population(bench.scaled(users))
    state_bytes = serving.seed_state(connection, population)
    seconds = bench.options.interval + 2 * serving.WARM_UP_SECONDS
    events = round(bench.options.headroom * seconds * workers**0.5)
    send_events(connection, population.traffic(events, skewed, live=True))
    return connection, events, state_bytes


def common_load(bench):
    return _load(bench, bench)


def _drain(bench, load, name, workers=1, demand=False, whole_cycle=False):
    connection, events, _ = load
    # In a backlog the worker spaces its checkpoints out; this gives it the peers' interval.
    options = ["--checkpoint-every", bench.options.interval / _BACKLOG_PATIENCE]
    with ExitStack() as stack:
        children = [
            stack.enter_context(serving.start_worker(bench, connection, *options, demand=demand))
            for _ in range(workers)
        ]
        serving.wait_until_ready(*children)
        path = bench.options.json.with_name(f"{name}.stacks")
        with profiled(children[0], path) if bench.options.profile else nullcontext():
            sink, log = connection.predictions_topic("app"), changelog_topic(connection, "app")
            return serving.steady_state(bench, children, sink, events, log, whole_cycle)


def _variant(bench, name, users=USERS, skewed=False, workers=1, whole_cycle=False):
    with ExitStack() as topics:
        load = _load(bench, topics, users, skewed, workers)
        return _drain(bench, load, name, workers, whole_cycle=whole_cycle)


def one_worker(bench):
    return _drain(bench, bench.once(common_load), "worker")


def worker(bench):
    """The worker with its LSTM and checkpoints, demand off, 100,000 warm users."""
    result, state_bytes = bench.once(one_worker), bench.once(common_load)[2]
    yield Figure("worker", result.per_cpu_second, RATE)
    yield Figure("worker, CPU per event", 1e6 / result.per_cpu_second, "µs")
    yield Figure("worker, wall clock", result.per_second, "events/s")
    yield Figure("worker, peak memory", result.peak_bytes / 1e6, "MB")
    yield Figure("state per user and stream", state_bytes, "bytes", at_most=4096)
    written = result.changelog_records_per_event * state_bytes
    yield Figure("changelog per event, before compression", written, "bytes")


def _against(bench, title, script, times, *arguments):
    ours = bench.once(one_worker)
    connection, events, _ = bench.once(common_load)
    (sink,) = ensure_topics(connection, [Topic(f"{script}-out", 3_600_000)])
    group, source = f"{connection.prefix}-{script}", connection.events_topic("app")
    log = f"changelog__{group}--{source}--default" if script.startswith("quix") else None
    with serving.start_peer(bench, script, group, source, sink, *arguments) as peer:
        theirs = serving.steady_state(bench, [peer], sink, events, log)
    yield Figure(title, theirs.per_cpu_second, RATE)
    yield Figure(f"worker / {title}", ours.per_cpu_second / theirs.per_cpu_second, "x", times)


def quix(bench):
    """Against Quix Streams keeping a window per user, with no model."""
    return _against(bench, "Quix Streams, no model", "quix_window", 2)


def faust(bench):
    """Against the usual Faust agent, with a BiLSTM pass per event."""
    return _against(bench, "Faust, BiLSTM per event", "faust_bilstm", 50, "worker")


def quix_bilstm(bench):
    """Against Quix Streams serving the BiLSTM in batches."""
    return _against(bench, "Quix Streams, batched BiLSTM", "quix_bilstm", 4)


def bytewax(bench):
    """Against Bytewax, recovery on, serving the BiLSTM in batches."""
    return _against(bench, "Bytewax, batched BiLSTM", "bytewax_bilstm", 4)


def _relative(bench, title, result, at_least=None):
    yield Figure(title, result.per_cpu_second, RATE)
    ratio = result.per_cpu_second / bench.once(one_worker).per_cpu_second
    yield Figure(f"{title} / worker", ratio, "x", at_least)


def skewed(bench):
    """1% of the users send half of the events."""
    yield from _relative(bench, "skewed traffic", _variant(bench, "skewed", skewed=True))


def demand(bench):
    """The worker with demand on, over 10,000 cells. The forecasts of each minute are not in it."""
    with ExitStack() as topics:
        load = _load(bench, topics)
        result = _drain(bench, load, "demand", demand=True)
        usage, group = TopicPartition(load[0].topic("usage"), 0), group_name(load[0])
        reduced = bench.admin.list_group_offsets(group)[group].get(usage)
        share = (reduced.offset if reduced else 0) / serving.records_in(bench, usage.topic, 1)
    yield from _relative(bench, "demand on", result)
    # Work that was left undone would flatter the ratio. Offsets are committed each second.
    yield Figure("demand on, usage records reduced", 100 * share, "%", at_least=80)


def two_workers(bench):
    """Two workers against one; they share this machine's cores with the broker."""
    result = _variant(bench, "two-workers", workers=2)
    yield from _relative(bench, "two workers", result)
    ratio = result.per_second / bench.once(one_worker).per_second
    yield Figure("two workers / worker, wall clock", ratio, "x")


def million(bench):
    """A million warm users against 100,000, each over a whole cycle of default checkpoints."""
    with patch.object(bench.options, "interval", Settings().checkpoint_every * _BACKLOG_PATIENCE):
        usual = _variant(bench, "usual", whole_cycle=True)
        result = _variant(bench, "million", users=1_000_000, whole_cycle=True)
    yield Figure("a million users, peak memory", result.peak_bytes / 1e9, "GB", at_most=6)
    yield Figure("a million users", result.per_cpu_second, RATE)
    yield Figure("a million users, states written", result.changelog_records_per_event, "an event")
    yield Figure("a million users / 100,000, wall clock", result.per_second / usual.per_second, "x")
    ratio = result.per_cpu_second / usual.per_cpu_second
    yield Figure("a million users / 100,000", ratio, "x", at_least=0.7)
