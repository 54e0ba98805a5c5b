"""One partition's state, how it is restored, and its checkpoints."""

import asyncio
import time
from collections.abc import Callable
from typing import Protocol, runtime_checkable

from aiokafka import TopicPartition

from nextcast.models.errors import NextcastError
from nextcast.stream_app.worker.changelog import Change, Changelog, Position
from nextcast.stream_app.worker.outbox import Outbox

# Kafka closes a segment, and so can compact it, only when another record comes.
_IDLE_CHECKPOINT_SECONDS = 600
# A user with many events in one interval is written once, so a backlog clears sooner with fewer.
_BACKLOG_RECORDS, _BACKLOG_PATIENCE = 5000, 6
# Writing a user costs nearly what an event does, so a backlog also waits for a few events to each.
# The limit bounds a transaction, and what a successor has to redo.
_RECORDS_PER_CHANGE, _MOST_RECORDS_AWAITED = 3, 750_000
_PIECE = 200  # changes: one batch, and a pause of a millisecond or two
_LONGEST_GAP = 0.01  # seconds between the half pieces that are written beside a live stream


class State(Protocol):
    def restore(self, key: bytes, value: bytes | None) -> None: ...

    def take_changes(self) -> list[Change]:
        """A consistent copy of what changed since the last call."""

    async def tick(self, caught_up: bool) -> None:
        """Called between fetches: about once a second, and before each checkpoint."""


@runtime_checkable
class Divisible(Protocol):
    """State whose changes are too many to copy in one pause."""

    def count_changed(self) -> int: ...
    def take_some_changes(self, limit: int) -> list[Change]: ...


@runtime_checkable
class Lagging(Protocol):
    """State that applies its records in the background, so that it saves without the turn."""

    async def snapshot(self) -> tuple[list[Change], int | None]:
        """Its changes, and the offset of the first record that they lack, if it has had any."""


class Shard[S: State]:
    """The state of one partition of a source topic, and how far it has read."""

    def __init__(
        self, source: TopicPartition, partitions: int, state: S, changelog: Changelog, every: float
    ) -> None:
        self.source = source
        self.state = state
        self.changelog = changelog
        self.restored = False
        self.offset = 0  # of the first record that the state has not seen
        self.answered = 0  # of the first record whose outputs may not have been acknowledged
        self._partitions = partitions
        self._every = every
        self._saved_offset = 0
        self._saved_at = 0.0
        self._saving = asyncio.Lock()
        self._unsaved_changes = False
        self._due_at = 0.0
        self._written = 0  # bytes, in the checkpoint under way

    async def restore(self) -> None:
        # Fence first. State and offset are then read together, and nobody can add to them, so
        # even a worker that gets here long after it lost the partition starts from the truth.
        await self.changelog.open()
        async for changes in self.changelog.read():
            try:
                for key, value in changes:
                    self.state.restore(key, value)
            except NextcastError as error:
                raise NextcastError(f"{self.changelog.name}: {error}") from None
            except UnicodeDecodeError:
                raise NextcastError(f"{self.changelog.name} holds a damaged key") from None
        position = self.changelog.position
        if position.partitions not in (0, self._partitions):
            raise partitions_changed(self.source.topic, self._partitions, position.partitions)
        self.offset = self._saved_offset = position.offset
        self._saved_at = time.monotonic()
        # Partitions take turns, so that their pauses do not add up.
        self._due_at = self._saved_at + self._every * (1 - self.source.partition / self._partitions)

    def overdue(self, lag: int) -> bool:
        late = time.monotonic() - self._due_at
        if lag <= _BACKLOG_RECORDS:
            return late >= 0
        if late < self._every * (_BACKLOG_PATIENCE - 1):
            return False
        changed = self.state.count_changed() if isinstance(self.state, Divisible) else 0
        awaited = min(_RECORDS_PER_CHANGE * changed, _MOST_RECORDS_AWAITED)
        return self.offset - self._saved_offset >= awaited

    async def checkpoint(
        self, turn: asyncio.Lock, outbox: Outbox, lag: Callable[[], int | None]
    ) -> int:
        """Save the state and return the bytes written. docs/guarantees.md has the same steps.

        `lag` gives the records that wait, or None once the partition is no longer fed.
        """
        async with self._saving:
            if self._unsaved_changes:  # an earlier checkpoint failed, and took them with it
                return 0
            self._unsaved_changes, self._written = True, 0
            await self._write_beside_stream(lag)  # 1. Write changes in pieces.
            changes, offset = await self._take_rest(turn)  # 2. Take the rest, and the offset.
            now = time.monotonic()
            self._due_at = now + self._every - (now - self._due_at) % self._every
            moved = changes or self._written or offset != self._saved_offset
            if moved or now - self._saved_at > _IDLE_CHECKPOINT_SECONDS:
                position = Position(offset=offset, partitions=self._partitions)
                await outbox.flush()  # 3. Wait until the outputs up to there are acknowledged.
                await self._write([*changes, position.as_change()])  # 4. Write the two.
                await self.changelog.commit()  # 5. Commit the transaction.
                self._saved_offset, self._saved_at = offset, now
            self._unsaved_changes = False
            return self._written

    async def _write_beside_stream(self, lag: Callable[[], int | None]) -> None:
        """Spread over this partition's share of the interval, since a burst delays predictions."""
        if not isinstance(self.state, Divisible):
            return
        size = _PIECE // 2
        pieces = (self.offset - self._saved_offset) // size  # at most one change for each record
        for _ in range(2 * pieces):  # more come meanwhile
            # In a backlog they would be out of date as fast as they are written.
            if (waiting := lag()) is None or waiting > _BACKLOG_RECORDS:
                return
            due = time.monotonic() + min(self._every / self._partitions / 2 / pieces, _LONGEST_GAP)
            await self._write(changes := self.state.take_some_changes(size))
            if len(changes) < size:
                return
            await asyncio.sleep(due - time.monotonic())

    async def _take_rest(self, turn: asyncio.Lock) -> tuple[list[Change], int]:
        if isinstance(self.state, Lagging):
            changes, reached = await self.state.snapshot()
            return changes, self._saved_offset if reached is None else reached
        async with turn:  # between two fetches
            await self.state.tick(False)
            piece: list[Change] = []
            if isinstance(self.state, Divisible):
                while len(piece := self.state.take_some_changes(_PIECE)) >= _PIECE:
                    await self._write(piece)
            return piece + self.state.take_changes(), self.offset

    async def _write(self, changes: list[Change]) -> None:
        await self.changelog.write(changes)
        self._written += sum(len(value) for _, value in changes if value)


def partitions_changed(topic: str, now: int, before: int) -> NextcastError:
    cure = (
        f"stop all workers and run `nextcast repartition {max(now, before)}`, "
        "which moves each user's state"
    )
    return NextcastError(
        f"{topic} has {now} partitions, but the users' state is laid out for {before}; {cure}"
    )
