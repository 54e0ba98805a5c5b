"""Measures Nextcast beside its peers on real Kafka: `python -m tests.benchmarks.run [NAME...]`.

CPU seconds are those of the whole worker or peer process, over one checkpoint interval with its
checkpoint, while it drains the same backlog. All traffic is simulated; `train` uses a real log.
"""

import argparse
import importlib
import json
import os
import platform
import sys
import time
import traceback
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from rich.console import Console
from rich.table import Table

from tests.benchmarks.bench import CACHE, Bench

# Each name is a function of that module, which yields figures.
DEFAULT = {
    "throughput": "worker quix faust quix-bilstm bytewax skewed demand two-workers million",
    "latency": "latency latency-with-demand kafka-alone recovery",
    "lookups": "lookups",
    "commands": "clients replay startup commands",
    "in_process": "api live-scoring train train-full",
}
ON_REQUEST = {"endurance": "soak soak-without-demand overload"}


def _modules(*groups):
    return {name: m for group in groups for m, names in group.items() for name in names.split()}


def _parse():
    names = f"default: {' '.join(DEFAULT.values())}; on request: {' '.join(ON_REQUEST.values())}"
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=names)
    add("--interval", type=float, default=12, help="seconds between checkpoints, and measured")
    add("--headroom", type=int, default=150_000, help="events of backlog for each second measured")
    add("--scale", type=float, default=1, help="shrinks users and logs, for a smoke test")
    add("--seconds", type=float, help="the length of soak or overload")
    add("--profile", action="store_true", help="sample the worker with py-spy, which slows it")
    add("--log", type=Path, help="a real log of app use, for train")
    add("--broker", help="a Kafka that already runs; by default one is started")
    stamp = f"{datetime.now(UTC):%Y%m%dT%H%M%S}"
    add("--json", type=Path, default=CACHE / f"results-{stamp}.json", help="where results go")
    options = parser.parse_args()
    if unknown := set(options.names) - _modules(DEFAULT, ON_REQUEST).keys():
        parser.error(f"no benchmark is called {', '.join(unknown)}; {names}")
    return options


def _number(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _row(figure):
    limits = (("≥", figure.at_least), ("≤", figure.at_most))
    target = "".join(f"{sign} {_number(limit)}" for sign, limit in limits if limit is not None)
    verdict = {True: "met", False: "MISSED", None: ""}[figure.met]
    return figure.name, _number(figure.value), figure.unit, target, verdict


def _save(options, figures, failures):
    results = {
        "machine": f"{platform.platform()}, {os.cpu_count()} cores",
        "python": platform.python_version(),
        "options": vars(options),
        "figures": [asdict(figure) | {"met": figure.met} for figure in figures],
        "failures": failures,
    }
    options.json.write_text(json.dumps(results, indent=2, default=str) + "\n")


def main():
    options, modules = _parse(), _modules(DEFAULT, ON_REQUEST)
    figures, failures = [], {}
    with Bench(options) as bench:
        for name in options.names or _modules(DEFAULT):
            started = time.monotonic()
            try:
                module = importlib.import_module(f"tests.benchmarks.{modules[name]}")
                for figure in getattr(module, name.replace("-", "_"))(bench):
                    figures.append(figure)
                    print("  " + "  ".join(_row(figure)), file=sys.stderr)
            except Exception as error:  # one failure must not cost the other measurements
                traceback.print_exc()
                failures[name] = str(error)
            print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr)
            _save(options, figures, failures)
    table = Table("measure", "figure", "unit", "target", "", box=None)
    table.columns[1].justify = "right"
    for figure in figures:
        table.add_row(*_row(figure))
    Console(width=120).print(table)
    print(f"Saved in {options.json}", file=sys.stderr)
    if failures:
        sys.exit(f"Could not measure: {', '.join(failures)}")


if __name__ == "__main__":
    main()
