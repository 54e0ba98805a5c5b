"""The worker: a Faust app with its tables and agents, and the points where others plug in."""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Mapping
from contextlib import suppress
from typing import Any, cast

import msgspec
from aiokafka import TopicPartition
from aiokafka.errors import KafkaError
from faust.assignor import PartitionAssignor

from nextcast.models.engine.engine import Engine
from nextcast.models.engine.model import Model
from nextcast.models.errors import NextcastError
from nextcast.models.events import Kind
from nextcast.producers.connection import Connection
from nextcast.producers.partitioning import partition_of
from nextcast.stream_app.worker.agents import Predict, warm_up
from nextcast.stream_app.worker.changelog import Changelog, changelog_topic
from nextcast.stream_app.worker.delivery import Fetch, fetches_in
from nextcast.stream_app.worker.intake import Decode, decode_json
from nextcast.stream_app.worker.internals import App
from nextcast.stream_app.worker.layout import prepare_topics
from nextcast.stream_app.worker.member import Member, group_name
from nextcast.stream_app.worker.outbox import Outbox
from nextcast.stream_app.worker.rejected import Rejected
from nextcast.stream_app.worker.settings import Settings
from nextcast.stream_app.worker.shard import Shard, State, partitions_changed
from nextcast.stream_app.worker.state import Applied, Companion, Users
from nextcast.stream_app.worker.table import CheckpointedTable, Shards
from nextcast.stream_app.worker.tasks import Tasks
from nextcast.stream_app.worker.upkeep import Upkeep

log = logging.getLogger(__name__)
type Agent[S: State] = Callable[[AsyncIterator[Fetch[S]]], Awaitable[None]]
_SAVE_SECONDS, _CLOSE_SECONDS = 3.0, 0.7  # of the five that a stop may take


class Worker:
    """Build it inside the event loop that will run it."""

    def __init__(
        self,
        connection: Connection,
        models: Mapping[Kind, Model],
        settings: Settings = Settings(),  # noqa: B008
    ) -> None:
        self.connection = connection
        self.settings = settings
        self.models = dict(models)
        self.partitions = prepare_topics(connection)
        self.url = "http://127.0.0.1"  # where other workers reach this one
        self.decode: Decode = decode_json
        self.observers: list[Callable[[Applied], None]] = []
        self.counts: Counter[tuple[str, str]] = Counter()
        self.app = App(group_name(connection))
        self._tasks = Tasks()
        self.outbox = Outbox(connection, self._tasks.fail)
        self._member = self.app.member = Member(self.app, connection, settings, self._hand_over)
        self._tables: list[CheckpointedTable[Any]] = []
        self._upkeep = Upkeep(self._tables, self._member, self.outbox, self.counts)
        self._companions: dict[str, Callable[[Kind, int], Companion]] = {}
        self._services: list[Callable[[], Coroutine[Any, Any, None]]] = []
        self._stopping = asyncio.Event()
        self.app.on_partitions_assigned.connect(self._take_up)
        self._users = {kind: self._add_stream(kind) for kind in self.models}

    # Plugging in

    def beside(self, service: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Run this from before the group is joined until the worker stops."""
        self._services.append(service)

    def accompany(self, name: str, new: Callable[[Kind, int], Companion]) -> None:
        """Give each partition of each stream a companion, made by `new(kind, partition)`."""
        self._companions[name] = new

    def swap(self, model: Model) -> None:
        self.models[model.kind] = model
        for shard in self._users[model.kind].shards.held.values():
            shard.state.engine.model = model

    def table[S: State](
        self,
        source: str,
        changelog: str,
        new_state: Callable[[int], S],
        checkpoint_every: float | None = None,
        first: bool = False,
    ) -> CheckpointedTable[S]:
        """State for each partition of `source`, which its records change exactly once.

        `first` is for a source that all event partitions feed, and that would fall behind them.
        """
        if first:
            self._member.first.add(source)
        every = checkpoint_every or self.settings.checkpoint_every

        def new_shard(place: TopicPartition) -> Shard[S]:
            partition, patience = place.partition, self.settings.stall_timeout
            saved = Changelog(self.connection, changelog, partition, patience)
            count = self._member.partition_count(source)
            return Shard(place, count, new_state(partition), saved, every)

        topic = self.app.topic(changelog)
        table = CheckpointedTable[S](self.app, name=changelog, changelog_topic=topic)
        table.source = source
        table.shards = Shards(table, new_shard, self._member, self._tasks)
        table.use_store(table.shards)
        self.app.tables.add(table)
        self._tables.append(table)
        return table

    def agent[S: State](self, table: CheckpointedTable[S]) -> Callable[[Agent[S]], None]:
        """Make a Faust agent of a loop over fetches. No checkpoint falls inside the loop's body."""

        def register(handle: Agent[S]) -> None:
            @self.app.agent(self.app.fetches(table.source), name=table.source)
            async def agent(stream: Any) -> None:
                try:
                    await handle(fetches_in(stream))
                except Exception as error:  # Faust would skip the fetch and go on
                    self._tasks.fail(error)

        return register

    async def reject(self, records: list[Rejected]) -> None:
        keys, values = [r.id.encode() for r in records], list(map(msgspec.json.encode, records))
        await self.outbox.send_by_key(self.connection.topic("rejected"), keys, values)

    # Asking

    @property
    def live(self) -> bool:
        return not (self._stopping.is_set() or self._tasks.failure)

    @property
    def ready(self) -> bool:
        member = self._member
        return (
            self.live
            and member.joined
            and len(member.feeding) == len(member.assignment())
            and member.silence() < self.settings.session_timeout
        )

    def engine_of(self, kind: Kind, user: str) -> Engine | None:
        """None if the user's partition is elsewhere, or not yet restored."""
        users: Users | None = self._users[kind].get(partition_of(user, self.partitions))
        return users.engine if users else None

    def owner_of(self, user: str) -> str | None:
        """The URL of the worker to which the group gave this user, on both streams."""
        partition, topic = partition_of(user, self.partitions), self.connection.events_topic("app")
        owners = cast(PartitionAssignor, self.app.assignor).external_topics_metadata().items()
        return next((url for url, held in owners if partition in held.get(topic, ())), None)

    def lag(self) -> dict[tuple[str, int], int]:
        return {place: self._member.lag(shard) for place, shard in self._member.feeding.items()}

    def users(self) -> dict[Kind, int]:
        return {
            kind: sum(len(users.engine) for users in table.states().values())
            for kind, table in self._users.items()
        }

    # Running

    def stop(self) -> None:
        self._stopping.set()

    async def run(self) -> None:
        """Serve until `stop`. Any failure is raised, and nothing is saved after it."""
        tasks = self._tasks
        for service in self._services:
            tasks.start(service())
        tasks.start(self._serve())
        try:
            await asyncio.wait([tasks.start(self._save_at_stop())])
        finally:
            self._stopping.set()
            await self._close()
        if isinstance(tasks.failure, KafkaError):
            raise self.connection.explain(tasks.failure)
        if tasks.failure:
            raise tasks.failure

    def _add_stream(self, kind: Kind) -> CheckpointedTable[Users]:
        def new_users(partition: int) -> Users:
            companions = [new(kind, partition) for new in self._companions.values()]
            return Users(Engine(kind, self.models[kind]), partition, companions, self.settings)

        warm_up(self.models[kind])
        source = self.connection.events_topic(kind)
        table = self.table(source, changelog_topic(self.connection, kind), new_users)
        self.agent(table)(Predict(self, kind))
        return table

    async def _serve(self) -> None:
        tasks, upkeep = self._tasks, self._upkeep
        tasks.start(self._watch())
        self.app.conf.canonical_url = self.url  # type: ignore[assignment]
        await asyncio.gather(self.outbox.start(), self._member.start())
        await self.app.start()
        tasks.start(self._member.pump())
        tasks.start(upkeep.keep_checkpointing())
        tasks.start(upkeep.keep_committing(min(1.0, self.settings.checkpoint_every)))
        tasks.start(upkeep.keep_ticking())

    async def _watch(self) -> None:
        was_ready = False
        while True:
            await asyncio.sleep(0.1)
            if self.app.crashed:
                raise self.app.crash_reason or NextcastError("Faust has crashed")
            if max(self._member.silence(), self.outbox.silence()) > self.settings.stall_timeout:
                raise NextcastError(
                    f"no progress for {self.settings.stall_timeout:g} s; check that Kafka at "
                    f"{self.connection.broker} runs and has our topics, and start the worker again"
                )
            if self.ready and not was_ready:
                held = sorted(self._users["app"].states())
                log.info("Ready: partitions %s of %d", held, self.partitions)
            was_ready = self.ready

    async def _take_up(self, *_: Any, **__: Any) -> None:
        self.counts["rebalances", ""] += 1
        for table in self._users.values():
            if (count := self._member.partition_count(table.source)) not in (0, self.partitions):
                self._tasks.fail(partitions_changed(table.source, count, self.partitions))
        if self.live:
            self._member.joined = True
            for shard in self._upkeep.shards():
                self._member.feed(shard)

    async def _hand_over(self) -> None:
        if not self._tasks.failure:
            await asyncio.wait([self._tasks.start(self._upkeep.save_all())])

    async def _save_at_stop(self) -> None:
        await self._stopping.wait()
        self._member.stop_feeding()
        try:
            async with asyncio.timeout(_SAVE_SECONDS):
                await self._upkeep.save_all()
        except TimeoutError:
            log.warning("Stopping before the last checkpoint; the next owner redoes its events")

    async def _close(self) -> None:
        self._member.stop_feeding()
        logs = [shard.changelog for table in self._tables for shard in table.shards.held.values()]
        closing = [self._member.close(), self.outbox.close(), *(saved.close() for saved in logs)]
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSE_SECONDS):
                ending = [*self._tasks.cancel(), *closing, self.app.stop()]
                await asyncio.shield(asyncio.gather(*ending, return_exceptions=True))
