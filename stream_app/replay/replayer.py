"""Batches of events to predictions and demand forecasts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING

from nextcast.models.batch import ERASE, IDLE, EventBatch
from nextcast.models.predictor import Predictor

if TYPE_CHECKING:
    from nextcast.models.demand.replay import DemandReplay


@dataclass
class Replayer:
    predictor: Predictor
    ahead: bool = False
    demand: tuple[DemandReplay, IO[bytes]] | None = None  # and where its records go
    predictions: int = 0
    ignored: int = 0  # launches and calls that were duplicates, or an erased user's

    def lines(self, batches: Iterable[EventBatch]) -> Iterator[memoryview]:
        """Each batch's predictions as JSON Lines."""
        for batch in batches:
            steps = self.predictor.step(batch, self.ahead)
            types = batch.numbers["type"]
            self.predictions += len(steps)
            self.ignored += int(((types != IDLE) & (types != ERASE)).sum()) - len(steps)
            if self.demand:
                demand, file = self.demand
                file.writelines(demand.feed(batch, {"app": steps.app, "contact": steps.contact}))
            yield steps.lines()
        if self.demand:
            demand, file = self.demand
            file.writelines(demand.finish())

    def summary(self) -> str:
        ignored = f"; {self.ignored:,} duplicate or erased events gave none" if self.ignored else ""
        return f"Wrote {self.predictions:,} prediction{'s' * (self.predictions != 1)}{ignored}."
