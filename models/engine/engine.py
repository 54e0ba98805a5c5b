"""The users of one stream, and the predictions that their events give."""

from datetime import datetime

import numpy as np

from nextcast.models.batch import ERASE, EventBatch
from nextcast.models.compiled import Array
from nextcast.models.engine.ahead import with_apps_ahead
from nextcast.models.engine.erasures import MARKER_PREFIX, Erasures
from nextcast.models.engine.lookup import Answer, answer
from nextcast.models.engine.model import Model
from nextcast.models.engine.passes import Passes
from nextcast.models.engine.state import STATE
from nextcast.models.engine.step import Step
from nextcast.models.engine.table import Record, UserTable
from nextcast.models.errors import NextcastError
from nextcast.models.events import Kind

_AHEAD_PIECE = 4096  # events whose states are copied at once


class Engine:
    """With no model, the frequency-recency scorer answers for everyone. Not thread-safe."""

    def __init__(self, kind: Kind, model: Model | None = None) -> None:
        self.kind = kind
        self.model = model
        self._table = UserTable()
        self._erasures = Erasures()

    def __len__(self) -> int:
        return len(self._table.row_of)

    @property
    def model(self) -> Model | None:
        return self._passes.model

    @model.setter
    def model(self, model: Model | None) -> None:
        if model and model.kind != self.kind:
            raise NextcastError(f"model {model.version} predicts {model.kind}s, not {self.kind}s")
        self._passes = Passes(self.kind, model)

    def step(self, batch: EventBatch, ahead: bool = False) -> Step:
        """Apply this stream's events, which must have no `faults`, and predict after each."""
        ahead = ahead and self.kind == "app"
        types = batch.numbers["type"]
        erased = self.is_erased(batch) if self._erasures else False
        if not (ahead or np.count_nonzero(erased) or ERASE in types.tolist()):
            return self._apply(batch, False)
        erasing = types == ERASE
        dropped = erasing | erased
        parts, start = [], 0
        for stop in [*np.flatnonzero(erasing).tolist(), len(batch)]:
            if start:  # the erasure before these may cover more of them
                dropped[start:stop] = self.is_erased(batch.take(slice(start, stop)))
            kept = start + np.flatnonzero(~dropped[start:stop])
            for first in range(0, len(kept), _AHEAD_PIECE):
                positions = kept[first : first + _AHEAD_PIECE]
                part = self._apply(batch.take(positions), ahead)
                parts.append(part.spread_over(len(batch), positions))
            if stop < len(batch):
                erasing[stop] = self._erase(batch.users[stop], batch.numbers[stop])
            start = stop + 1
        step = Step.merge(len(batch), parts)
        step.accepted[erasing] = True
        return step

    def ask(self, user: str, time: datetime | int, ahead: bool = False) -> Answer | None:
        """Predict for the moment of asking, changing nothing. None for an unknown user."""
        row = self._table.row_of.get(user)
        if row is None or not self._table.states["events"][row]:
            return None
        copy = self._table.states[row : row + 1].copy()
        return answer(self._passes, copy, user, time, ahead and self.kind == "app")

    def is_erased(self, batch: EventBatch) -> Array:
        return self._erasures.cover(batch)

    def expire(self, before: int, markers_before: int | None = None) -> None:
        """Drop users, and erasure markers, that last arrived before these epoch milliseconds."""
        for user in self._table.idle_users(before):
            self._table.remove(user)
        self._erasures.expire(before if markers_before is None else markers_before)

    def count_changed(self) -> int:
        """Users whose state `take_changes` would give."""
        return self._table.count_changed()

    def take_changes(self, limit: int | None = None) -> list[Record]:
        """Changelog records for all that changed since the last call, or for `limit` users."""
        return self._table.take_changes(limit) + self._erasures.take_changes()

    def dump(self) -> list[Record]:
        return self._table.records(self._table.row_of.values()) + self._erasures.dump()

    def restore(self, key: bytes, value: bytes | None) -> None:
        if key.startswith(MARKER_PREFIX):
            self._erasures.restore(key, value)
        else:
            self._table.restore(key.decode(), value)

    def _apply(self, batch: EventBatch, ahead: bool) -> Step:
        rows = self._table.rows_for(batch.users)
        self._table.changed[rows] = True
        if not ahead:
            return self._passes.run(self._table.states, rows, batch)
        copies = [np.empty(0, STATE)]
        step = self._passes.run(self._table.states, rows, batch, copies)
        states = np.concatenate(copies, dtype=STATE)
        return with_apps_ahead(self._passes, step, states, batch.numbers[step.rows])

    def _erase(self, user: str, event: np.void) -> bool:
        row = self._table.row_of.get(user)
        latest = 0 if row is None else int(self._table.states["latest"][row])
        is_new = self._erasures.add(user, int(event["time"]), int(event["arrival"]), latest)
        if is_new:
            self._table.remove(user)
        return is_new
