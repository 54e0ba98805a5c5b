"""What one batch of events gave."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nextcast.models.compiled import Array, compiled_in_place, copy_into
from nextcast.models.engine.render import OUTCOME
from nextcast.models.predictions import Prediction, decode_prediction_lines
from nextcast.models.texts import Texts


class _Column:
    def __init__(self, field: str) -> None:
        self.field = field

    def __get__(self, step: Step, owner: Any = None) -> Array:
        return step.outcomes[self.field]


@dataclass(frozen=True, slots=True)
class Step:
    """A batch's n predictions, in its order, as JSON and as columns."""

    accepted: Array  # over the batch: neither a duplicate nor an erased user's
    outcomes: Array  # [n] of OUTCOME
    text: Array  # the JSON Lines

    rows = _Column("position")  # of the event in the batch
    keys = _Column("keys")  # [n, 8] `item_keys` of `next`; 0 where the list is shorter
    p = _Column("p")  # [n, 8]
    within = _Column("within")  # [n, 4]
    by_model = _Column("by_model")  # the source is the LSTM
    slot_keys = _Column("slot_keys")  # [n, SLOTS]
    chances = _Column("chances")  # [n, SLOTS + 1]; the last is for something new
    history = _Column("history")  # the user's events so far
    # Where the user's previous prediction had this event's item: 0 to 7, 8 for a miss, and -1
    # if the event is no target. Then the same for the scorer, and the tag of who predicted.
    rank = _Column("rank")
    scorer_rank = _Column("scorer_rank")
    judged_model = _Column("judged_model")

    def __len__(self) -> int:
        return len(self.outcomes)

    def lines(self) -> memoryview:
        return self.text.data

    def texts(self) -> Texts:
        """The lines, without an object for each."""
        starts = np.zeros(len(self) + 1, np.int64)
        starts[1:] = self.outcomes["end"]
        return Texts(self.text, starts)

    def records(self) -> list[bytes]:
        return self.text.tobytes().splitlines()

    def predictions(self) -> list[Prediction]:
        return decode_prediction_lines(self.text.data)

    def spread_over(self, size: int, positions: Array) -> Step:
        """This step of the events at these positions, as a step of their whole batch."""
        accepted, outcomes = np.zeros(size, bool), self.outcomes.view(np.uint8).copy().view(OUTCOME)
        accepted[positions], outcomes["position"] = self.accepted, positions[self.rows]
        return Step(accepted, outcomes, self.text)

    @classmethod
    def merge(cls, size: int, steps: Sequence[Step]) -> Step:
        """One step from several that each took other events of one batch."""
        accepted, lengths = np.zeros(size, bool), np.zeros(size, np.int64)
        for step in steps:
            accepted |= step.accepted
            lengths[step.rows] = np.diff(step.outcomes["end"], prepend=0)
        ends, places = np.cumsum(lengths), np.cumsum(lengths > 0) - 1
        outcomes = np.empty(sum(map(len, steps)), OUTCOME)
        text = np.empty(lengths.sum(), np.uint8)
        for step in steps:
            _scatter(step.outcomes, step.text, places, ends, outcomes, text)
        return cls(accepted, outcomes, text)


@compiled_in_place
def _scatter(
    outcomes: Array, text: Array, places: Array, ends: Array, all_outcomes: Array, all_text: Array
) -> None:
    start = 0
    for outcome in outcomes:
        place, end = places[outcome.position], ends[outcome.position]
        copy_into(text[start : outcome.end], all_text[end - (outcome.end - start) :])
        all_outcomes[place] = outcome
        all_outcomes[place].end, start = end, outcome.end
