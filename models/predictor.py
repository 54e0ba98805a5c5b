"""Predictions in process: feed events, get predictions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import msgspec

from nextcast.models.batch import EventBatch
from nextcast.models.engine.engine import Engine
from nextcast.models.engine.lookup import Answer
from nextcast.models.engine.model import Model
from nextcast.models.engine.step import Step
from nextcast.models.errors import NextcastError
from nextcast.models.events import KINDS, AppEvent, CallEvent, Event, IdleEvent, Kind
from nextcast.models.model_file import base_model
from nextcast.models.predictions import Prediction, decode_prediction_lines
from nextcast.models.wall_clock import now_ms

EventLike = Event | Mapping[str, Any]
_OWN_EVENTS: dict[Kind, set[type]] = {"app": {AppEvent, IdleEvent}, "contact": {CallEvent}}


class _Fed(msgspec.Struct):
    """msgspec works out a struct's types once, but a bare list's at every call."""

    events: list[Event]


@dataclass(frozen=True, slots=True)
class Steps:
    """Both streams' results for a batch. Each step's rows index `batch.of_kind(kind)`."""

    batch: EventBatch
    app: Step
    contact: Step

    def __len__(self) -> int:
        return len(self.app) + len(self.contact)

    def lines(self) -> memoryview:
        """JSON Lines, in the order of the events."""
        if not (self.app and self.contact):
            return (self.app or self.contact).lines()
        size = len(self.batch)
        steps = [
            step.spread_over(size, self.batch.belongs_to(kind).nonzero()[0])
            for kind, step in zip(KINDS, (self.app, self.contact), strict=True)
        ]
        return Step.merge(size, steps).lines()

    def predictions(self) -> list[Prediction]:
        return decode_prediction_lines(self.lines())


class Predictor:
    """Keeps every user's state in memory. It uses the base models unless given others.

    >>> predictor = Predictor()
    >>> for minute, app in enumerate(["mail", "maps", "mail"]):
    ...     event = {"type": "app", "user": "u1", "time": minute * 60_000, "app": app}
    ...     prediction = predictor.feed(event)
    >>> prediction.next[0].item
    'maps'
    """

    def __init__(self, models: Mapping[Kind, Model | None] | None = None) -> None:
        models = models or {}
        self.engines = {
            kind: Engine(kind, models[kind] if kind in models else base_model(kind))
            for kind in KINDS
        }

    def feed(self, event: EventLike, ahead: bool = False) -> Prediction | None:
        """None for a duplicate, an idle event or an erasure. `ahead` adds the next ten apps."""
        predictions = self.feed_many([event], ahead)
        return predictions[0] if predictions else None

    def feed_many(self, events: Iterable[EventLike], ahead: bool = False) -> list[Prediction]:
        """Much faster than one at a time. If any event is bad, none is applied."""
        try:
            checked = msgspec.convert({"events": msgspec.to_builtins(list(events))}, _Fed).events
        except (msgspec.ValidationError, TypeError) as error:
            raise NextcastError(f"bad event: {error}") from error
        batch = EventBatch.from_events(checked, arrival=now_ms())
        for position, reason in batch.faults().items():
            raise NextcastError(f"bad event: {reason} - at `$.events[{position}]`")
        types = set(map(type, checked))
        for kind, own in _OWN_EVENTS.items():
            if types <= own:
                return self.engines[kind].step(batch, ahead).predictions()
        return self.step(batch, ahead).predictions()

    def ask(
        self, user: str, kind: Kind = "app", time: datetime | int | None = None, ahead: bool = False
    ) -> Answer | None:
        """Rank a user's items for a later moment, now by default. None for an unknown user."""
        return self.engines[kind].ask(user, now_ms() if time is None else time, ahead)

    def step(self, batch: EventBatch, ahead: bool = False) -> Steps:
        """Apply events in columns, which must have no `faults`."""
        app, contact = (self.engines[kind].step(batch.of_kind(kind), ahead) for kind in KINDS)
        return Steps(batch, app, contact)
