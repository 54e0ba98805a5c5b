"""The frequency-recency scorer of Stefanis et al., within a user's window.

It answers for users with little history. `models.papers` has the uncapped River estimator.
"""

import math

from nextcast.models.compiled import Array, compiled_in_place
from nextcast.models.engine.experts import is_candidate
from nextcast.models.engine.state import NO_SLOT, SLOTS, WINDOW, State
from nextcast.models.engine.window import is_step

TRAINING_WINDOW = 10 * 86_400  # seconds
RECENCY_WINDOW = 12 * 3_600

# Calibration: a chance is proportional to exp(SHARPNESS * score) / (place + 1) ** FALL.
# Rows are apps and calls, fitted by maximum likelihood on UbiqLog.
_SHARPNESS = (3.7, 3.5)
_NOVELTY = 0.75  # new items grow rarer, so their past rate overstates the next
_FALL = (0.5, 0.6)


@compiled_in_place
def score(
    count: float,
    total: float,
    age: float,
    recency_window: float,
    frequency_weight: float,
    recency_weight: float,
) -> float:
    """The paper's Π(c): a share of the training window's events, plus how late in the recency
    window the last one came. `age` and `recency_window` are in seconds."""
    frequency = count / total if total > 0 else 0.0
    recency = max(0.0, 1.0 - age / recency_window)
    return frequency_weight * frequency + recency_weight * recency


@compiled_in_place
def score_slots(state: State, now: int, scores: Array) -> None:
    """Fill `scores`, which has room for NO_SLOT. What is no candidate scores below zero."""
    for slot in range(NO_SLOT + 1):
        scores[slot] = 0
    total = 0
    for position in range(min(state.windowed, WINDOW)):
        entry = state.window_slot[position]
        counted = is_step(state, entry) & (now - state.window_clock[position] <= TRAINING_WINDOW)
        scores[entry & NO_SLOT] += counted
        total += counted
    for slot in range(SLOTS):
        value = score(scores[slot], total, now - state.used[slot], RECENCY_WINDOW, 0.5, 0.5)
        scores[slot] = value if is_candidate(state, slot) else -1


@compiled_in_place
def place_of(state: State, scores: Array, slot: int) -> int:
    """How many candidates come before this one. Ties go to the more recent."""
    place = 0
    for other in range(SLOTS):
        newer = state.rank[other] < state.rank[slot]
        place += (scores[other] > scores[slot]) | ((scores[other] == scores[slot]) & newer)
    return place


@compiled_in_place
def calibrate(state: State, scores: Array, chances: Array) -> None:
    """Fill `chances`, [SLOTS + 1], in the scores' order. The last is for something new."""
    total = 0.0
    for slot in range(SLOTS):
        chances[slot] = 0
        if scores[slot] >= 0:
            fall = _FALL[state.calls] * math.log(place_of(state, scores, slot) + 1)
            chances[slot] = math.exp(_SHARPNESS[state.calls] * scores[slot] - fall)
            total += chances[slot]
    chances[SLOTS] = max(_NOVELTY * state.novelty, 0.01) if total else 1
    for slot in range(SLOTS):
        chances[slot] *= (1 - chances[SLOTS]) / max(total, 1e-9)
