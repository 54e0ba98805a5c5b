"""What demand costs, with no broker: `python -m tests.benchmarks.demand`. Traffic is simulated.

The cost has three parts, in CPU time: for each event, for each minute of event time, and for each
snapshot. They are then set against a worker that spends --worker-us on an event.
"""

import argparse
import time
from collections import Counter
from contextlib import contextmanager

import numpy as np

from nextcast.models.demand import snapshot
from nextcast.models.demand.reducer import Reducer
from nextcast.models.demand.reports import decode_report, heartbeat, reports_of
from nextcast.models.demand.settings import DemandSettings
from nextcast.models.demand.usage import usage_of
from nextcast.models.demand.warm_up import warm_up
from nextcast.models.engine.engine import Engine
from nextcast.producers.simulator import START, simulate

FETCH = 4096
NOON, HOUR = START + 12 * 3_600_000, 3_600_000


def measure(users, cells, minutes, speed):
    """CPU seconds by part, and counts. Events come `speed` times as densely as simulated."""
    engine, reducer = Engine("app"), Reducer(DemandSettings(lateness=0), ["app"])
    spent, counts, now = Counter(), Counter(), START + 1000 * HOUR

    @contextmanager
    def timed(part):
        start = time.process_time()
        yield
        spent[part] += time.process_time() - start

    for whole in simulate(users, minutes * speed / 1440, cells=cells, start=NOON):
        whole = whole.of_kind("app")
        whole.numbers["time"] = NOON + (whole.numbers["time"] - NOON) // speed
        for first in range(0, len(whole), FETCH):
            batch, now = whole.take(slice(first, first + FETCH)), now + 10_000
            batch.numbers["arrival"] = now
            step = engine.step(batch)
            with timed("relay"):
                usage, counted = usage_of(batch, step, False)
                offsets = counts["events"] + np.arange(len(batch))[counted]
                reports = list(reports_of("app", now, usage, offsets))
            with timed("intake"):
                for report in [*reports, heartbeat("app", now, now + 9000)]:
                    reducer.add(decode_report(report))
                reducer.advance()
            with timed("minutes"):
                for published in reducer.forecasts():
                    counts["minutes"] += 1
                    counts["last records"] = len(published.values)
                    counts["last bytes"] = sum(map(len, published.values))
            counts["events"] += len(batch)
    with timed("snapshot"):
        counts["snapshot bytes"] = sum(map(len, snapshot.save(reducer)))
    counts["users"] = len(reducer.timeline.forecaster.phones)
    return spent, counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=100_000)
    parser.add_argument("--cells", type=int, default=10_000)
    parser.add_argument("--minutes", type=int, default=120)
    parser.add_argument("--worker-us", type=float, default=8.0)
    options = parser.parse_args()
    warm_up()
    # The same events over many minutes and over few tell the two costs of closing apart.
    sparse, counts = measure(options.users, options.cells, options.minutes, 1)
    dense, few = measure(options.users, options.cells, options.minutes // 20, 20)
    minute = (sparse["minutes"] - dense["minutes"]) / (counts["minutes"] - few["minutes"])
    closing = dense["minutes"] - minute * few["minutes"]
    event = (dense["relay"] + dense["intake"] + closing) / few["events"]
    print(f"{counts['users']:,} users seen, {options.cells:,} cells")
    relay = dense["relay"] / few["events"]
    records, size, saved = counts["last records"], counts["last bytes"], counts["snapshot bytes"]
    print(f"each event     {event * 1e6:.2f} µs, of which the relay {relay * 1e6:.2f}")
    print(f"each minute    {minute * 1e3:.0f} ms; last, {records:,} records of {size / 1e6:.1f} MB")
    print(f"each snapshot  {sparse['snapshot'] * 1e3:.0f} ms, {saved / 1e6:.1f} MB")
    worker = options.worker_us / 1e6
    live = 1 - (1 - (minute + sparse["snapshot"]) / 60) * worker / (worker + event)
    per_minute = counts["events"] / counts["minutes"]
    backlog = 1 - worker / (worker + event + minute / per_minute)
    print(f"throughput lost, live and saturated: {live:.0%}")
    print(f"throughput lost, catching up on {per_minute:,.0f} events a minute: {backlog:.0%}")


if __name__ == "__main__":
    main()
