"""The states of one stream's users, and their changelog records."""

from collections.abc import Iterable

import numpy as np

from nextcast.models.compiled import Array, compiled_in_place
from nextcast.models.engine.state import FORMAT, STATE
from nextcast.models.errors import NextcastError, newer_format

Record = tuple[bytes, bytes | None]  # a changelog key, and its value or a tombstone

_SIZE = STATE.itemsize
_LARGEST_GROWTH = 1024  # rows beyond those needed, so that growing never pauses the stream
_NEARBY = 8192  # rows searched first for a few changes, since listing them all is slow


def check_format(value: bytes, size: int) -> None:
    version = int.from_bytes(value[:2], "little")
    if version > FORMAT:
        raise newer_format("stored state", version, FORMAT)
    if version != FORMAT or len(value) != size:
        raise _damaged()


def _damaged() -> NextcastError:
    return NextcastError("stored state is damaged; check that nothing else writes to its topic")


class UserTable:
    """One row for each user. `states` moves when it grows, so keep no view of it."""

    def __init__(self) -> None:
        self.states = np.zeros(1, STATE)
        self.changed = np.zeros(1, bool)
        self.row_of: dict[str, int] = {}
        self._users: list[str] = []  # by row; empty where the row is free
        self._free: list[int] = []
        self._removed: set[str] = set()

    def rows_for(self, users: list[str]) -> Array:
        """Each user's row, which is blank for a new user."""
        try:
            return np.fromiter(map(self.row_of.__getitem__, users), np.int64, len(users))
        except KeyError:
            rows = np.fromiter(map(self._row_for, users), np.int64, len(users))
            self._grow()
            return rows

    def remove(self, user: str) -> None:
        self._forget(user)
        self._removed.add(user)

    def idle_users(self, before: int) -> list[str]:
        rows = np.flatnonzero(self.states["arrival"][: len(self._users)] < before)
        return [user for row in rows.tolist() if (user := self._users[row])]

    def count_changed(self) -> int:
        return int(np.count_nonzero(self.changed))

    def take_changes(self, limit: int | None) -> list[Record]:
        first = int(self.changed.argmax())
        for stop in (first + _NEARBY, None) if limit else (None,):
            rows = first + np.flatnonzero(self.changed[first:stop])[:limit]
            if len(rows) == limit:
                break
        self.changed[rows] = False
        gone: list[Record] = [(u.encode(), None) for u in self._removed if u not in self.row_of]
        self._removed.clear()
        return gone + self.records(rows.tolist())

    def records(self, rows: Iterable[int]) -> list[Record]:
        rows = list(rows)
        _seal(self.states.view(np.uint32).reshape(len(self.states), -1), np.array(rows, np.int64))
        data, users = self.states.view(np.uint8).data, self._users
        return [(users[r].encode(), data[r * _SIZE : (r + 1) * _SIZE].tobytes()) for r in rows]

    def restore(self, user: str, value: bytes | None) -> None:
        if value is None:
            self._forget(user)
            return
        check_format(value, _SIZE)
        words = np.frombuffer(value, np.uint32)
        if _checksum(words) != words[_CHECKSUM_WORD]:
            raise _damaged()
        row = self._row_for(user)
        self._grow()
        self.states.view(np.uint8).data[row * _SIZE : (row + 1) * _SIZE] = value

    def _row_for(self, user: str) -> int:
        row = self.row_of.get(user)
        if row is None:
            if not self._free:
                self._free.append(len(self._users))
                self._users.append("")
            row = self.row_of[user] = self._free.pop()
            self._users[row] = user
        return row

    def _forget(self, user: str) -> None:
        row = self.row_of.pop(user, None)
        if row is not None:
            self.states[row : row + 1].view(np.uint8)[:] = 0
            self.changed[row] = False
            self._users[row] = ""
            self._free.append(row)

    def _grow(self) -> None:
        needed = len(self._users)
        if needed > len(self.states):
            # In place: the allocator remaps a large block's pages and copies nothing.
            self.states.resize(needed + min(needed, _LARGEST_GROWTH), refcheck=False)
            self.changed.resize(len(self.states), refcheck=False)


_CHECKSUM_WORD = 1


@compiled_in_place
def _checksum(words: Array) -> int:
    """A sum with odd weights, which any change to one word alters."""
    total = np.uint32(words[0])
    for index in range(_CHECKSUM_WORD + 1, len(words)):
        total = np.uint32(total + np.uint32(words[index] * np.uint32(2 * index + 1)))
    return int(total)


@compiled_in_place
def _seal(words: Array, rows: Array) -> None:
    for row in rows:
        words[row, _CHECKSUM_WORD] = _checksum(words[row])
