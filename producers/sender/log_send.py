"""One run of `nextcast send`: a whole log, at its pace, resumed if an earlier run stopped."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import platformdirs
import xxhash
from kafka import TopicPartition

from nextcast.models.batch import EventBatch
from nextcast.models.errors import NextcastError
from nextcast.models.events import LAST_MILLISECOND
from nextcast.producers.sender.hashing import NumberHasher, phone_numbers_in
from nextcast.producers.sender.journal import RESTART, Journal
from nextcast.producers.sender.pace import Pace, shift_to_now
from nextcast.producers.sender.sender import Routes, Sender


@dataclass(frozen=True)
class SendSettings:
    speed: float | None = None  # None: as fast as possible
    shift_to_now: bool = False
    backfill: bool = False
    restart: bool = False
    hasher: NumberHasher | None = dataclasses.field(default_factory=NumberHasher)


class LogSend:
    """`batches` gives the log afresh at each call. `source` names it, unless it has no name."""

    def __init__(
        self,
        sender: Sender,
        batches: Callable[[], Iterable[EventBatch]],
        source: str | None,
        settings: SendSettings,
    ) -> None:
        self._sender, self._batches, self._settings = sender, batches, settings
        self.total = self.sent = self.skipped = 0  # events; skipped ones went in an earlier run
        self.first_time, self.last_time = LAST_MILLISECOND, 0
        self.hides_numbers = False
        self.journal_path = self._find_journal(source, self._survey())

    def run(self) -> Iterator[None]:
        """Send, pausing after each step so that the caller can show the counts."""
        settings = self._settings
        pace = Pace(settings.speed) if settings.speed else None
        shift = shift_to_now(self.first_time, self.last_time, settings.speed)
        with closing(Journal(self.journal_path, self._sender)) as journal:
            journal.open(shift if settings.shift_to_now else 0, settings.restart)
            done = Counter({key: place.count for key, place in self._sender.progress.items()})
            for batch in self._batches():
                batch = _shifted(batch, journal.shift)
                if settings.hasher and self.hides_numbers:
                    batch = settings.hasher.hide(batch)
                yield from self._send(batch, done, pace, journal)
            self.journal_path.unlink()

    def _send(
        self, batch: EventBatch, done: Counter[TopicPartition], pace: Pace | None, journal: Journal
    ) -> Iterator[None]:
        routes, wanted = _unsent(self._sender.route(batch), done), np.zeros(len(batch), bool)
        for rows in routes.values():
            wanted[rows] = True
        unsent = np.flatnonzero(wanted)
        self.skipped += len(batch) - len(unsent)
        if len(unsent):
            times = batch.numbers["time"][unsent]
            for due in pace.release(times) if pace else [slice(None)]:
                start, stop = unsent[due][0], unsent[due][-1] + 1
                part = batch.take(slice(start, stop))
                journal.note()
                self._sender.send(part, self._settings.backfill, _between(routes, start, stop))
                self.sent += len(unsent[due])
                yield
        yield

    def _survey(self) -> str:
        """Count the events, and digest all that decides which records they become."""
        settings = self._settings
        digests = [xxhash.xxh3_64() for _ in range(5)]  # by column, so batch sizes do not matter
        for batch in filter(len, self._batches()):
            self.total += len(batch)
            self.first_time = min(self.first_time, int(batch.numbers["time"][0]))
            self.last_time = max(self.last_time, int(batch.numbers["time"][-1]))
            if settings.hasher and not self.hides_numbers:
                self.hides_numbers = bool(phone_numbers_in(batch))
            numbers = batch.numbers.copy()
            numbers["arrival"] = 0
            texts = (batch.users, batch.items, batch.cells, batch.event_ids)
            columns = [numbers.tobytes(), *(("\0".join(c) + "\0").encode() for c in texts)]
            for digest, column in zip(digests, columns, strict=True):
                digest.update(column)
        key = settings.hasher.hash("") if settings.hasher and self.hides_numbers else None
        return _name(
            [d.hexdigest() for d in digests], key, settings.shift_to_now, settings.backfill
        )

    def _find_journal(self, source: str | None, contents: str) -> Path:
        """Journals are named by topics, source and contents; a renamed log finds its own."""
        folder = platformdirs.user_state_path("nextcast") / "sends"
        topics = _name(*map(self._sender.cluster.topic_id, self._sender.partition_counts))
        if same := next(folder.glob(f"{topics}-*-{contents}.jsonl"), None):
            return same
        start = f"{topics}-{_name(source or contents)}"
        for other in folder.glob(f"{start}-*.jsonl"):
            if not self._settings.restart:
                raise NextcastError(
                    "an interrupted send of this log had other contents, options or another hash"
                    f" key, so it cannot be resumed; put those back, or {RESTART}"
                )
            other.unlink()
        return folder / f"{start}-{contents}.jsonl"


def _unsent(routes: Routes, done: Counter[TopicPartition]) -> Routes:
    """Drop the rows that an earlier run sent, and take them off its counts in `done`."""
    unsent = {partition: rows[done[partition] :] for partition, rows in routes.items()}
    done -= Counter({partition: len(rows) for partition, rows in routes.items()})
    return unsent


def _between(routes: Routes, start: int, stop: int) -> Routes:
    """The routes of `batch.take(slice(start, stop))`."""
    return {
        partition: rows[slice(*np.searchsorted(rows, (start, stop)))] - start
        for partition, rows in routes.items()
    }


def _name(*parts: object) -> str:
    return xxhash.xxh3_64_hexdigest(msgspec.json.encode(parts))


def _shifted(batch: EventBatch, milliseconds: int) -> EventBatch:
    numbers = batch.numbers.copy()
    numbers["time"] = np.maximum(numbers["time"] + milliseconds, 0)
    return dataclasses.replace(batch, numbers=numbers)
