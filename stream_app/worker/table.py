"""A Faust table from partition number to state, saved by checkpoints and not key by key."""

import asyncio
from collections.abc import Callable, Iterator
from typing import Any

from aiokafka import TopicPartition
from faust.stores.memory import Store
from faust.types import TP

from nextcast.stream_app.worker import internals
from nextcast.stream_app.worker.member import Member
from nextcast.stream_app.worker.shard import Shard, State
from nextcast.stream_app.worker.tasks import Tasks


class CheckpointedTable[S: State](internals.Table):
    source: str
    shards: Shards[S]

    def states(self) -> dict[int, S]:
        """The state of each partition that is held here and restored."""
        return {shard.source.partition: shard.state for shard in self.shards.restored()}


class Shards[S: State](Store[int, Any]):
    """The table's store. It follows the assignment, and restores each partition on its own."""

    def __init__(
        self,
        table: CheckpointedTable[S],
        new_shard: Callable[[TopicPartition], Shard[S]],
        member: Member,
        tasks: Tasks,
    ) -> None:
        super().__init__("memory://", table.app, table)
        self.held: dict[int, Shard[S]] = {}
        self._source = table.source
        self._new_shard = new_shard
        self._member = member
        self._work = tasks
        self._restoring: dict[int, asyncio.Task[None]] = {}
        self._generation = -1

    def restored(self) -> Iterator[Shard[S]]:
        return (shard for shard in self.held.values() if shard.restored)

    async def on_rebalance(
        self, assigned: set[TP], revoked: set[TP], newly_assigned: set[TP], generation_id: int = 0
    ) -> None:
        ours = {partition for topic, partition in assigned if topic == self._source}
        # In a generation that we missed, another worker may have moved any partition on.
        kept = ours if generation_id == self._generation + 1 else set()
        self._generation = generation_id
        for partition in self.held.keys() - kept:
            self.drop(self.held[partition])
        for partition in ours - self.held.keys():
            self.held[partition] = self._new_shard(TopicPartition(self._source, partition))
            self._restoring[partition] = self._work.start(self._restore(self.held[partition]))

    def drop(self, shard: Shard[S]) -> None:
        partition = shard.source.partition
        if self.held.get(partition) is shard:
            del self.held[partition]
            self.data.pop(partition, None)
            self._restoring.pop(partition).cancel()
            self._work.start(shard.changelog.close())

    async def _restore(self, shard: Shard[S]) -> None:
        await shard.restore()
        shard.answered = await self._member.answered(shard.source)
        shard.restored = True
        self.data[shard.source.partition] = shard.state
        self._member.feed(shard)
