"""The worker's memory over a long steady run, and under more traffic than it can take."""

import sys
import time
from contextlib import contextmanager

import numpy as np

from nextcast.producers.sender import Sender
from tests.benchmarks import serving
from tests.benchmarks.bench import Figure, check_running
from tests.benchmarks.population import Population
from tests.benchmarks.throughput import USERS

SOAK_RATE = 5000
_SAMPLES = 60


@contextmanager
def _loaded_worker(bench, demand):
    population = Population(bench.scaled(USERS))
    with bench.topics() as connection:
        serving.seed_state(connection, population)
        with serving.start_worker(bench, connection, demand=demand) as worker:
            serving.wait_until_ready(worker)
            yield connection, population, worker


def _press(bench, seconds, rate, piece, demand=False):
    """Rows of [seconds, events sent, lag, resident bytes] while sending at up to this rate."""
    rows, sent = [], 0
    with (
        _loaded_worker(bench, demand) as (connection, population, worker),
        Sender(connection) as out,
    ):
        started, cpu = time.monotonic(), serving.cpu_seconds(worker)
        for batch in population.traffic(10**12, piece=piece, live=True):
            out.send(batch)
            sent += len(batch)
            time.sleep(max(0, started + sent / rate - time.monotonic()))
            if (elapsed := time.monotonic() - started) >= seconds * (len(rows) + 1) / _SAMPLES:
                check_running(worker)
                lag = sent - serving.records_in(bench, connection.predictions_topic("app"))
                rows.append((elapsed, sent, lag, serving.resident_bytes(worker)))
                line = f"{elapsed:7.0f} s  lag {lag:>9,}  {rows[-1][3] / 1e6:6.0f} MB"
                print(line, file=sys.stderr)
            if elapsed >= seconds:
                break
        return np.array(rows), (sent - lag) / (serving.cpu_seconds(worker) - cpu)


def _growth(name, rows):
    """The first quarter is left out: it holds the first checkpoints, which size the heap."""
    _, second, _, last = (np.median(part[:, 3]) for part in np.array_split(rows, 4))
    yield Figure(f"{name}, memory in the second quarter", second / 1e6, "MB")
    yield Figure(f"{name}, memory in the last quarter / second", last / second, "x", at_most=1.05)
    yield Figure(f"{name}, peak memory", rows[:, 3].max() / 1e6, "MB")


def soak(bench, demand=True):
    """Twenty minutes (or --seconds) at 5,000 events a second, with demand on."""
    rows, speed = _press(bench, bench.options.seconds or 1200, SOAK_RATE, piece=100, demand=demand)
    name = "soak" if demand else "soak without demand"
    yield from _growth(name, rows)
    yield Figure(f"{name}, worst lag", rows[:, 2].max(), "events")
    yield Figure(name, speed, "events/CPU s")


def soak_without_demand(bench):
    return soak(bench, demand=False)


def overload(bench):
    """Events come as fast as they can be made for 90 s (or --seconds): lag grows, memory not."""
    rows, _ = _press(bench, bench.options.seconds or 90, rate=np.inf, piece=20_000)
    yield Figure("overload, offered", rows[-1, 1] / rows[-1, 0], "events/s")
    yield Figure("overload, lag at the end", rows[-1, 2], "events")
    growth = np.polyfit(rows[:, 0], rows[:, 2], 1)[0]
    yield Figure("overload, growth of lag", growth, "events/s", at_least=1000)
    yield from _growth("overload", rows)
