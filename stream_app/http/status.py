"""The probes, and the state of the whole group for the dashboard."""

import asyncio
import time
from collections import deque
from operator import attrgetter

import msgspec
from aiohttp import web

from nextcast.models.events import KINDS
from nextcast.stream_app.http.bodies import Health, Query, Sample, Status, WorkerStatus
from nextcast.stream_app.http.exchange import Refusal, answer
from nextcast.stream_app.http.peers import Peers
from nextcast.stream_app.lifecycle.extension import Lifecycle
from nextcast.stream_app.worker.worker import Worker

_SAMPLE_SECONDS = 2
_SAMPLES = 150


class Monitor:
    def __init__(self, worker: Worker, lifecycle: Lifecycle, peers: Peers) -> None:
        self._worker, self._lifecycle, self._peers = worker, lifecycle, peers
        self._samples: deque[Sample] = deque(maxlen=_SAMPLES)

    async def keep_sampling(self) -> None:
        """On the wall clock's even seconds, so that several workers' samples can be added."""
        while True:
            before = time.monotonic(), self._events(), self._count("rejected")
            second = (round(time.time() / _SAMPLE_SECONDS) + 1) * _SAMPLE_SECONDS
            await asyncio.sleep(second - time.time())
            elapsed = time.monotonic() - before[0]
            events, rejected = self._events() - before[1], self._count("rejected") - before[2]
            rates = round(events / elapsed, 1), round(rejected / elapsed, 1)
            self._samples.append(Sample(second, *rates, sum(self._worker.lag().values())))

    async def livez(self, _: web.Request, __: Query) -> web.Response:
        if not self._worker.live:
            raise Refusal(503, "the worker has stalled, has failed or is stopping")
        return answer(Health("live"))

    async def readyz(self, _: web.Request, __: Query) -> web.Response:
        if not self._worker.ready:
            raise Refusal(503, "the worker is joining, restoring state, or cut off from Kafka")
        return answer(Health("ready"))

    async def status(self, request: web.Request, _: Query) -> web.Response:
        status = Status([self._own()], [])

        async def ask(url: str) -> None:
            try:
                reply = await self._peers.relay(request, url)
                status.workers += msgspec.json.decode(reply.text or "", type=Status).workers
            except Refusal, msgspec.DecodeError:
                status.unreachable.append(url)

        if not self._peers.is_relayed(request):
            await asyncio.gather(*map(ask, self._peers.urls()))
        status.workers.sort(key=attrgetter("url"))
        return answer(status)

    def _own(self) -> WorkerStatus:
        worker = self._worker
        return WorkerStatus(
            url=worker.url,
            ready=worker.ready,
            users=worker.users(),
            events=self._events(),
            rejected=self._count("rejected"),
            lag=sum(worker.lag().values()),
            models=self._lifecycle.status(),
            samples=list(self._samples),
        )

    def _events(self) -> int:
        return self._count("events") - self._count("backfilled")

    def _count(self, name: str) -> int:
        return sum(self._worker.counts[name, kind] for kind in KINDS)
