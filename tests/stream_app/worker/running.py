"""A real worker on a thread of the test's own process, and events to feed it."""

import asyncio
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

from nextcast.models.batch import EventBatch
from nextcast.models.events import KINDS
from nextcast.models.model_file import base_model
from nextcast.models.predictions import decode_prediction
from nextcast.models.wall_clock import now_ms
from nextcast.producers.simulator import simulate
from nextcast.stream_app.worker.rejected import decode_rejected
from nextcast.stream_app.worker.settings import Settings
from nextcast.stream_app.worker.worker import Worker
from tests.conftest import wait_until
from tests.faults.run import unanswered
from tests.faults.verifier import topic_records

QUICK = Settings(checkpoint_every=0.2)
LAST_YEAR = 1_700_000_000_000


@contextmanager
def running(connection, prepare=lambda worker: None, **settings):
    """Yields the worker once it is ready. `worker.wait` raises the worker's own failure."""
    built = Future()

    async def serve():
        models = {kind: base_model(kind) for kind in KINDS}
        worker = Worker(connection, models, replace(QUICK, **settings))
        prepare(worker)
        built.set_result((worker, asyncio.get_running_loop()))
        await worker.run()

    def wait(condition):
        return wait_until(lambda: (ended.done() and ended.result()) or condition())

    with ThreadPoolExecutor(1) as thread:
        ended = thread.submit(asyncio.run, serve())
        wait(built.done)
        worker, loop = built.result()
        worker.wait = wait
        worker.drain = lambda: wait(lambda: not unanswered(connection))
        try:
            wait(lambda: worker.ready)
            yield worker
        finally:
            if worker.live:
                loop.call_soon_threadsafe(worker.stop)
            ended.exception(120)
        ended.result()


def process(connection, **settings):
    """Run a worker until it has answered all that was sent."""
    with running(connection, **settings) as worker:
        worker.drain()
    return worker


def simulated(users=20, days=1, seed=0):
    batch = EventBatch.concatenate(list(simulate(users, days, seed, start=LAST_YEAR)))
    batch.numbers["arrival"] = now_ms()
    return batch


def halves(batch):
    return batch.take(slice(0, len(batch) // 2)), batch.take(slice(len(batch) // 2, None))


def batch_of(*events):
    return EventBatch.from_events(events, now_ms())


def predictions(connection, kind="app"):
    records = topic_records(connection, connection.predictions_topic(kind))
    return [decode_prediction(record.value) for record in records]


def rejections(connection):
    records = topic_records(connection, connection.topic("rejected"))
    return [decode_rejected(record.value) for record in records]
