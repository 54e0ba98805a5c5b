"""What a worker does by the clock: checkpoints, offset commits, ticks and the stall check."""

import asyncio
import logging
from collections import Counter
from collections.abc import Sequence
from typing import Any

from aiokafka.errors import InvalidTxnState, KafkaError, ProducerFenced, UnknownError

from nextcast.models.errors import NextcastError
from nextcast.stream_app.worker.member import Member
from nextcast.stream_app.worker.outbox import Outbox
from nextcast.stream_app.worker.shard import Shard
from nextcast.stream_app.worker.table import CheckpointedTable

# What Kafka can answer in place of ProducerFenced in the instant of a takeover: 4.2 fails a commit
# with an internal error, and older brokers find a write outside its transaction (KAFKA-19690).
_PERHAPS_FENCED = (UnknownError, InvalidTxnState)
log = logging.getLogger(__name__)


class Upkeep:
    def __init__(
        self,
        tables: Sequence[CheckpointedTable[Any]],
        member: Member,
        outbox: Outbox,
        counts: Counter[tuple[str, str]],
    ) -> None:
        self._tables = tables
        self._member = member
        self._outbox = outbox
        self._counts = counts
        self._doubted: set[str] = set()  # changelogs whose last checkpoint was perhaps fenced

    def shards(self) -> list[Shard[Any]]:
        return [shard for table in self._tables for shard in table.shards.restored()]

    async def keep_checkpointing(self) -> None:
        while True:
            await asyncio.sleep(0.05)
            for place in list(self._member.feeding):
                shard = self._member.feeding.get(place)
                if shard and shard.overdue(self._member.lag(shard)):
                    await self._checkpoint(shard)

    async def keep_committing(self, every: float) -> None:
        while True:
            await asyncio.sleep(every)
            if self._member.joined:
                await self.commit_answered()

    async def keep_ticking(self) -> None:
        while True:
            places = list(self._member.feeding)
            if not places:
                await asyncio.sleep(1)
            for place in places:
                await asyncio.sleep(1 / len(places))  # in turn, so that their pauses do not add up
                await self._member.turn.acquire()  # kept after a failure, like the pump's
                if shard := self._member.feeding.get(place):
                    await shard.state.tick(self._member.caught_up(shard))
                self._member.turn.release()

    async def commit_answered(self) -> None:
        """Tell the group up to where outputs are acknowledged, so that nobody repeats them."""
        reached = {shard: shard.offset for shard in self.shards() if shard.offset > shard.answered}
        await self._outbox.flush()
        if reached and await self._member.commit({s.source: at for s, at in reached.items()}):
            for shard, offset in reached.items():
                shard.answered = max(shard.answered, offset)

    async def save_all(self) -> None:
        """Leave nothing for the next owner to redo. Feeding must have stopped."""
        async with self._member.turn:
            pass  # the last fetch is through
        await self.commit_answered()
        results = await asyncio.gather(
            *map(self._checkpoint, self.shards()), return_exceptions=True
        )
        for error in filter(None, results):
            raise error

    async def _checkpoint(self, shard: Shard[Any]) -> None:
        def lag() -> int | None:
            return self._member.lag(shard) if shard.source in self._member.feeding else None

        try:
            written = await shard.checkpoint(self._member.turn, self._outbox, lag)
        except KafkaError as error:
            if shard in self.shards():
                self._give_up(shard, error.__cause__ or error)
        else:
            if written:
                self._doubted.discard(shard.changelog.name)
                self._counts["checkpoints", ""] += 1
            self._counts["changelog_bytes", ""] += written

    def _give_up(self, shard: Shard[Any], refusal: BaseException) -> None:
        """Whoever gets the partition next restores what was committed, so dropping it is safe."""
        name, reason = shard.changelog.name, type(refusal).__name__
        if isinstance(refusal, ProducerFenced):
            log.warning("Another worker has taken %s; asking the group", name)
        elif isinstance(refusal, _PERHAPS_FENCED) and name not in self._doubted:
            self._doubted.add(name)
            log.warning("Another worker may have taken %s (%s); asking the group", name, reason)
        else:
            raise NextcastError(
                f"Kafka did not take a checkpoint for {name} ({reason}); nothing is lost: "
                "check that topic and start the worker again"
            ) from None
        self._counts["fenced", ""] += 1
        for table in self._tables:
            table.shards.drop(shard)
        self._member.stop_feeding()
        self._member.rejoin()
