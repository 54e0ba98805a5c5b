"""This worker's place in the consumer group: its assignment, its fetches and its offsets."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import CommitFailedError, IllegalStateError, OffsetOutOfRangeError
from faust.types import TP

from nextcast.models.errors import NextcastError
from nextcast.producers.connection import Connection
from nextcast.stream_app.worker import internals
from nextcast.stream_app.worker.delivery import Delivery, deliveries
from nextcast.stream_app.worker.internals import App, Record
from nextcast.stream_app.worker.settings import Settings
from nextcast.stream_app.worker.shard import Shard

_FRESH_SECONDS = 2
# Unpaced, a light stream comes a record or two at a time, and those fetches use up the core.
_FEW_RECORDS, _SHORTEST_ROUND = 128, 0.004
_FAVOURED_ROUNDS = 16  # in a row, after which every partition gets a fetch
log = logging.getLogger(__name__)


def group_name(connection: Connection) -> str:
    return connection.topic("worker")


class Member(ConsumerRebalanceListener):  # type: ignore[misc]
    """Hands Faust one delivery at a time, so a backlog stays in Kafka and not in memory."""

    def __init__(
        self,
        app: App,
        connection: Connection,
        settings: Settings,
        before_revocation: Callable[[], Awaitable[None]],
    ) -> None:
        self.turn = asyncio.Lock()  # held by whatever reads or changes state across an await
        self.joined = False
        self.feeding: dict[TopicPartition, Shard[Any]] = {}
        self.first: set[str] = set()  # topics that are fetched alone while they are behind
        self._favoured_rounds = 0
        self._app = app
        self._before_revocation = before_revocation
        self._fed_at: dict[TopicPartition, float] = {}
        self._busy_since: float | None = None  # of the delivery that is with an agent
        self._joined_at = math.inf  # the clock starts with `start`, after any compiling
        self._settled_at = 0.0
        self._kafka = AIOKafkaConsumer(
            **connection.aiokafka(),
            group_id=group_name(connection),
            partition_assignment_strategy=[app.assignor],
            enable_auto_commit=False,
            auto_offset_reset="none",
            isolation_level="read_committed",
            fetch_max_wait_ms=100,
            fetch_max_bytes=2**20,
            max_partition_fetch_bytes=2**18,
            session_timeout_ms=int(settings.session_timeout * 1000),
            heartbeat_interval_ms=int(min(0.5, settings.session_timeout / 4) * 1000),
            rebalance_timeout_ms=30_000,
            metadata_max_age_ms=10_000,  # how soon a changed partition count is noticed
        )

    async def start(self) -> None:
        self._joined_at = time.time()
        await self._kafka.start()
        internals.yield_raw_records(self._kafka)

    async def close(self) -> None:
        await self._kafka.stop()

    async def subscribe(self, topics: Iterable[str]) -> None:
        self._kafka.subscribe(list(topics), listener=self)

    def assignment(self) -> set[TP]:
        return {TP(*place) for place in self._kafka.assignment()}

    def partition_count(self, topic: str) -> int:
        return len(self._kafka.partitions_for_topic(topic) or ())

    def rejoin(self) -> None:
        internals.rejoin(self._kafka)

    def stop_feeding(self) -> None:
        self.joined = False
        self.feeding = {}

    async def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        self.stop_feeding()
        await self._before_revocation()
        await self._app.revoke({TP(*place) for place in revoked})

    async def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        for place in assigned:
            self._kafka.seek(place, 0)  # a paused partition needs a position too
            self._kafka.pause(place)
        await self._app.assign(self.assignment(), internals.generation_of(self._kafka))

    async def answered(self, place: TopicPartition) -> int:
        return int(await self._kafka.committed(place) or 0)

    def feed(self, shard: Shard[Any]) -> None:
        """Fetch for this shard from where its state stands, until the next rebalance."""
        if self.joined:
            self._kafka.seek(shard.source, shard.offset)
            self._kafka.resume(shard.source)
            self.feeding[shard.source] = shard
            self._fed_at[shard.source] = time.time()

    async def commit(self, offsets: dict[TopicPartition, int]) -> bool:
        """False if the partitions have gone to another worker, which then repeats some outputs."""
        with suppress(CommitFailedError, IllegalStateError):
            await self._kafka.commit(offsets)
            return True
        return False

    def lag(self, shard: Shard[Any]) -> int:
        if self.feeding.get(shard.source) is not shard:
            return 0
        return max(0, int(self._kafka.last_stable_offset(shard.source) or 0) - shard.offset)

    def caught_up(self, shard: Shard[Any]) -> bool:
        return time.time() - self._fetched_at(shard.source) < _FRESH_SECONDS and not self.lag(shard)

    def silence(self) -> float:
        """Seconds since the group, a partition or a busy agent last showed a sign of life."""
        now = time.time()
        if self.joined and internals.knows_coordinator(self._kafka):
            self._joined_at = now
        heard = [max(self._fetched_at(place), self._fed_at[place]) for place in self.feeding]
        return now - min([self._joined_at, self._busy_since or now, *heard])

    async def pump(self) -> None:
        while True:
            try:
                fetched = await self._kafka.getmany(timeout_ms=500)
            except OffsetOutOfRangeError as error:
                await self._skip_expired(*next(iter(error.args[0].items())))
                continue
            feeding, began = self.feeding, time.monotonic()
            self._favour(fetched)
            few = 0 < sum(map(len, fetched.values())) < _FEW_RECORDS
            if light := few and not self._favoured_rounds:
                self._kafka.pause(*feeding)  # or the next fetch would go stale during the wait
            for delivery in deliveries((feeding[p], fetched[p]) for p in fetched if p in feeding):
                await self._deliver(delivery, feeding)
            if feeding is self.feeding and time.time() - self._settled_at > 0.5:
                self._settled_at = time.time()
                for place, shard in list(feeding.items()):  # pass over transaction markers
                    shard.offset = await self._kafka.position(place)
            if light:
                await asyncio.sleep(began + _SHORTEST_ROUND - time.monotonic())
                self._kafka.resume(*self.feeding)

    def _favour(self, fetched: dict[TopicPartition, list[Record]]) -> None:
        """Choose the next fetch's partitions. aiokafka sends it as soon as the pump waits."""
        behind = {
            place
            for place in fetched.keys() & self.feeding.keys()
            if place.topic in self.first
            and fetched[place][-1].offset + 1 < (self._kafka.last_stable_offset(place) or 0)
        }
        if self._favoured_rounds:
            self._kafka.resume(*self.feeding)
        if behind and self._favoured_rounds < _FAVOURED_ROUNDS:
            self._kafka.pause(*self.feeding.keys() - behind)
            self._favoured_rounds += 1
        else:
            self._favoured_rounds = 0

    async def _deliver(self, delivery: Delivery, feeding: object) -> None:
        self._busy_since = time.time()
        await self.turn.acquire()  # kept after a failure, when the state may be half changed
        if feeding is self.feeding:
            shard, fetch = delivery.fetches[0]
            await self._app.deliver(shard.source, fetch.records[0].offset, delivery)
            await delivery.done.wait()
            for shard, fetch in delivery.fetches:
                shard.offset = fetch.records[-1].offset + 1
        self.turn.release()
        self._busy_since = None

    async def _skip_expired(self, place: TopicPartition, offset: int) -> None:
        feeding = self.feeding
        first = (await self._kafka.beginning_offsets([place]))[place]
        if feeding is not self.feeding or place not in feeding:
            return
        if offset > first:
            raise NextcastError(
                f"{place.topic} partition {place.partition} ends before offset {offset}, where "
                "its saved state stands; if the topic was made anew, delete its state topic too"
            )
        if offset:
            lost = (first - offset, *place)
            log.error("%d records of %s partition %d were deleted before they were read", *lost)
        feeding[place].offset = first
        self._kafka.seek(place, first)

    def _fetched_at(self, place: TopicPartition) -> float:
        return float(self._kafka.last_poll_timestamp(place) or 0) / 1000
