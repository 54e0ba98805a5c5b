import asyncio
import itertools

from nextcast.producers.sender.sender import send_events
from nextcast.producers.topics import DAY_MS, Topic, ensure_topics
from nextcast.stream_app.worker.outbox import Outbox
from tests.stream_app.worker.running import running, simulated


class Tally:
    def __init__(self):
        self.total = 0

    def restore(self, key, value):
        self.total = int(value)

    def take_changes(self):
        return [(b"total", b"%d" % self.total)]

    async def tick(self, caught_up):
        pass


def test_a_stage_counts_each_record_once_and_its_backlog_goes_first(connection):
    source, changelog = ensure_topics(connection, [Topic("in", DAY_MS, 1), Topic("kept", None, 1)])
    order, tables = [], []

    async def fill():
        outbox = Outbox(connection, print)
        await outbox.start()
        for _ in range(10):  # each more than one fetch takes
            await outbox.send(source, [b""], [bytes(300_000)], 0)
        await outbox.flush()
        await outbox.close()

    def add_stage(worker):
        tables.append(worker.table(source, changelog, lambda _: Tally(), first=True))
        worker.observers.append(lambda _: order.append("events"))

        @worker.agent(tables[-1])
        async def count(fetches):
            async for fetch in fetches:
                fetch.state.total += len(fetch.values)
                order.append("stage")

    for expected in (10, 20):
        asyncio.run(fill())
        send_events(connection, [simulated(users=400, seed=expected)])
        with running(connection, add_stage) as worker:
            worker.drain()
            worker.wait(lambda: order.count("stage") == expected)  # noqa: B023
            assert tables[-1].states()[0].total == expected
    assert max(len(list(run)) for name, run in itertools.groupby(order) if name == "stage") >= 5
