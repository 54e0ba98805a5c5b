"""Wall time of whole commands, start-up included."""

import subprocess
import sys
import time

from nextcast.producers.logs.event_json import event_lines
from nextcast.producers.simulator import simulate
from tests.benchmarks import serving
from tests.benchmarks.bench import CACHE, Figure, flags
from tests.benchmarks.in_process import batched_forward_rate
from tests.benchmarks.population import Population
from tests.benchmarks.throughput import common_load, one_worker
from tests.conftest import NEXTCAST

_YEAR_2001 = 978_307_200_000  # leaves three busy users decades before the present
_REPLAYED = 1_500_000
_IDLE_SECONDS = 1
_SUBSCRIBER = """
import sys
from nextcast.producers.connection import Connection
from nextcast.stream_app.kafka.subscriber import subscribe
for prediction in subscribe("app", Connection(*sys.argv[1:3]), True, float(sys.argv[3])):
    pass
"""


def timed(bench, *arguments, program=NEXTCAST):
    started = time.perf_counter()
    command = [*program, *map(str, arguments)]
    run = subprocess.run(
        command, env=bench.environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    if run.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{run.stderr[-3000:]}")
    return time.perf_counter() - started


def _cached_log(name, make):
    path = CACHE / f"{name}.jsonl"
    if not path.exists():
        with path.with_suffix(".part").open("wb") as file:
            file.writelines(map(event_lines, make()))
        path.with_suffix(".part").rename(path)
    return path


def _app_log(bench, users):
    events = bench.scaled(_REPLAYED)
    population = lambda: Population(users, start=_YEAR_2001).traffic(events)  # noqa: E731
    return _cached_log(f"apps-{users}-{events}", population), events


def _simulated_log(users, days):
    return _cached_log(f"simulated-{users}-{days}", lambda: simulate(users, days, seed=11))


def _first_replay(bench):
    """Compiles whatever is not yet in numba's cache."""
    return timed(bench, "replay", _simulated_log(3, 7))


def startup(bench):
    """`--help`, and a small replay after its first run; the median of five."""
    bench.once(_first_replay)
    for name, arguments, limit in (
        ("--help", ["--help"], 0.3),
        ("small replay", ["replay", _simulated_log(3, 7)], 3),
    ):
        yield Figure(
            name, sorted(timed(bench, *arguments) for _ in range(5))[2], "s", at_most=limit
        )


def replay(bench):
    """File to file, with 3 users and 100,000, against the BiLSTM's bare forward pass."""
    bench.once(_first_replay)
    forward, out = bench.once(batched_forward_rate), bench.folder / "predictions.jsonl"
    yield Figure("BiLSTM forward pass, batches of 512", forward, "events/s")
    for users in (3, bench.scaled(100_000)):
        log, events = _app_log(bench, users)
        rate = events / timed(bench, "replay", log, "--out", out)
        out.unlink()
        yield Figure(f"replay, {users:,} users", rate, "events/s")
        yield Figure(f"replay, {users:,} users / forward pass", rate / forward, "x", at_least=10)


def clients(bench):
    """`send`, `tail` and the subscriber against one worker's wall-clock speed."""
    worker, (connection, _, _) = bench.once(one_worker), bench.once(common_load)
    predictions = serving.records_in(bench, connection.predictions_topic("app"))
    tail = ["tail", "apps", "--from-start", "--idle-exit", _IDLE_SECONDS, *flags(connection)]
    subscriber = ["-c", _SUBSCRIBER, connection.broker, connection.prefix, _IDLE_SECONDS]
    log, events = _app_log(bench, bench.scaled(100_000))
    with bench.topics() as fresh:
        seconds = timed(bench, "send", log, *flags(fresh))
    subscribing = timed(bench, *subscriber, program=[sys.executable])
    for name, rate in (
        ("send", events / seconds),
        ("tail", predictions / (timed(bench, *tail) - _IDLE_SECONDS)),
        ("subscriber", predictions / (subscribing - _IDLE_SECONDS)),
    ):
        yield Figure(name, rate, "events/s")
        yield Figure(f"{name} / worker", rate / worker.per_second, "x", at_least=1)


def commands(bench):
    """`simulate`, `convert`, `evaluate` and `replay --demand`, on a small and a large input."""
    out, forecasts = bench.folder / "predictions.jsonl", bench.folder / "demand.jsonl"
    for users, days in ((3, 7), (bench.scaled(3000), 1)):
        log = _simulated_log(users, days)
        events = log.read_bytes().count(b"\n")
        for name, *arguments in (
            ("simulate", "--users", users, "--days", days, "--seed", 11),
            ("convert", log),
            ("evaluate", log, "--json"),
            ("replay", log, "--out", out),
            ("replay --demand", forecasts, log, "--out", out),
        ):
            runs = 2 if users == 3 else 1  # the very first may have to compile
            seconds = min(timed(bench, *name.split(), *arguments) for _ in range(runs))
            yield Figure(f"{name}, {events:,} events", seconds, "s")
