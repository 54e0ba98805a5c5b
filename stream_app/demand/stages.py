"""Demand in the worker: each partition relays its usage, and one checkpointed reducer forecasts."""

import asyncio
from collections.abc import AsyncIterator

from nextcast.models.demand.settings import DemandSettings
from nextcast.models.demand.warm_up import warm_up
from nextcast.producers.topics import ensure_topics
from nextcast.stream_app.demand.counters import Stateless, relay_counters
from nextcast.stream_app.demand.reducer_state import ReducerState
from nextcast.stream_app.demand.relay import Relay
from nextcast.stream_app.demand.topics import COUNTERS, COUNTERS_STATE, DEMAND_STATE, USAGE
from nextcast.stream_app.worker.delivery import Fetch
from nextcast.stream_app.worker.worker import Worker

SNAPSHOT_SECONDS = 60.0  # a snapshot is the whole state, so it is saved less often than users are


def attach(worker: Worker, settings: DemandSettings) -> None:
    ensure_topics(worker.connection, [USAGE, DEMAND_STATE, COUNTERS, COUNTERS_STATE])
    warm_up()
    topic = worker.connection.topic
    sources = [f"{kind}/{number}" for kind in worker.models for number in range(worker.partitions)]
    worker.accompany("demand", lambda kind, partition: Relay(worker, kind, partition))
    reducer = worker.table(
        topic(USAGE.name),
        topic(DEMAND_STATE.name),
        lambda _: ReducerState(worker, settings, sources),
        SNAPSHOT_SECONDS,
        first=True,
    )
    counters = worker.table(topic(COUNTERS.name), topic(COUNTERS_STATE.name), lambda _: Stateless())

    queued = asyncio.Event()

    @worker.agent(reducer)
    async def gather(fetches: AsyncIterator[Fetch[ReducerState]]) -> None:
        async for fetch in fetches:
            await fetch.state.add(fetch.records)
            queued.set()

    @worker.beside
    async def forecast() -> None:
        while await queued.wait():
            queued.clear()
            for state in reducer.states().values():
                if await state.work():
                    queued.set()

    @worker.agent(counters)
    async def calibrate(fetches: AsyncIterator[Fetch[Stateless]]) -> None:
        async for fetch in fetches:
            await relay_counters(worker, fetch)
