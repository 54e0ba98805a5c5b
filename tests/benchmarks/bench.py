"""What the benchmarks of one run share: sizes, a broker, folders and each other's results."""

import os
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import platformdirs

from nextcast.producers.connection import Connection
from nextcast.stream_app.kafka.broker import Broker
from tests.conftest import fresh_topics

ROOT = Path(__file__).parents[2]
CACHE = platformdirs.user_cache_path("nextcast") / "bench"


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self):
        if self.at_least is not None:
            return bool(self.value >= self.at_least)
        return None if self.at_most is None else bool(self.value <= self.at_most)


class Bench(ExitStack):
    def __init__(self, options):
        super().__init__()
        self.options = options
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="nextcast-")))
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("NEXTCAST_")}
        self.environment |= {"NEXTCAST_MODELS": str(self.new_folder())}
        self.environment |= {f"XDG_{n}_HOME": str(self.folder) for n in ("CONFIG", "STATE")}
        self._results = {}
        CACHE.mkdir(parents=True, exist_ok=True)

    def scaled(self, size):
        return max(1, round(size * self.options.scale))

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.folder))

    def once(self, measure):
        """The result of `measure(bench)`, which several benchmarks compare themselves with."""
        if measure not in self._results:
            self._results[measure] = measure(self)
        return self._results[measure]

    @cached_property
    def broker(self):
        return self.options.broker or self.enter_context(Broker()).address

    @cached_property
    def admin(self):
        return self.enter_context(Connection(self.broker).admin())

    def topics(self):
        return fresh_topics(self.broker)


def flags(connection):
    return ["--broker", connection.broker, "--topic-prefix", connection.prefix]


def wait_for(condition, *children, seconds=600):
    deadline = time.monotonic() + seconds
    while not condition():
        check_running(*children)
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting after {seconds} s")
        time.sleep(0.05)


def check_running(*children):
    for child in children:
        if not child.running:
            raise RuntimeError(f"a process ended early:\n{child.log.read_text()[-3000:]}")
