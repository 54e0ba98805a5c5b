"""Starts Kafka and a worker, feeds them, and stops both whatever happens."""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from itertools import takewhile
from pathlib import Path

from nextcast.models.errors import NextcastError
from nextcast.models.events import KINDS
from nextcast.producers.connection import Connection
from nextcast.producers.sender import Sender
from nextcast.producers.topics import ensure_topics
from nextcast.stream_app.demo.phones import SPEED, Phones
from nextcast.stream_app.demo.scoreboard import Scoreboard
from nextcast.stream_app.demo.screen import Screen
from nextcast.stream_app.kafka.broker import Broker
from nextcast.stream_app.kafka.child import Child
from nextcast.stream_app.kafka.subscriber import subscribe

_WORKER_START_SECONDS = 600  # its first run compiles the engine
_CAPACITIES = "cell,downlink\n*,20000000\n"  # bit/s; the busier cells raise warnings


def run_demo(
    seconds: float | None,
    users: int,
    seed: int,
    http_port: int,
    models: str | None,
    say: Callable[[str], None],
) -> None:
    """`seconds` count from the first prediction."""
    with ExitStack() as cleanup:
        say("Starting Apache Kafka.")
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="nextcast-")))
        connection = Connection(cleanup.enter_context(Broker()).address, partitions=2)
        ensure_topics(connection)
        say(f"Kafka is at {connection.broker}. Starting a worker; its first start is the slowest.")
        worker = _start_worker(connection, folder, http_port, models)
        cleanup.callback(worker.stop, patience=0)  # nothing of the demo is kept

        sender, phones = cleanup.enter_context(Sender(connection)), Phones(users, seed)
        sender.send(phones.history(), backfill=True)
        streams = [cleanup.enter_context(subscribe(kind, connection)).batches() for kind in KINDS]
        _wait_until_ready(worker)
        link = f"Dashboard: http://127.0.0.1:{http_port}/"
        say(f"{users:,} simulated phones, at {SPEED} times real time. {link}  Ctrl-C stops.")

        board, deadline = Scoreboard(), float("inf")
        screen = cleanup.enter_context(Screen(board, f"The phones are simulated. {link}"))
        while time.monotonic() < deadline:
            _check(worker)
            sender.send(news := phones.news())
            board.sent(news)
            fetched = (batch for stream in streams for batch in takewhile(bool, stream))
            screen.show([board.received(prediction) for batch in fetched for prediction in batch])
            if seconds is not None and board.predictions:
                deadline = min(deadline, time.monotonic() + seconds)


def _start_worker(connection: Connection, folder: Path, port: int, models: str | None) -> Child:
    # Settings meant for the user's own cluster must not reach this worker.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("NEXTCAST_")}
    (folder / "models").mkdir()
    (folder / "capacities.csv").write_text(_CAPACITIES)
    command = [sys.executable, "-m", "nextcast.stream_app", "worker", "--broker", connection.broker]
    command += ["--http-port", str(port), "--models", models or str(folder / "models")]
    command += ["--capacities", str(folder / "capacities.csv")]
    return Child(command, folder / "worker.log", environment)


def _wait_until_ready(worker: Child) -> None:
    if not worker.wait_for("Ready", _WORKER_START_SECONDS):
        _check(worker)
        raise NextcastError(f"the worker did not start within {_WORKER_START_SECONDS} s")


def _check(worker: Child) -> None:
    if not worker.running:
        last = worker.output().strip().rpartition("\n")[2]
        raise NextcastError(f"the worker stopped: {last.removeprefix('nextcast: ')}")
