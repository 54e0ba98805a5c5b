"""The LSTM's inputs: a few bytes that describe each step."""

import math

import numpy as np

from nextcast.models.compiled import compiled_in_place
from nextcast.models.engine.clock import DAY
from nextcast.models.engine.experts import blended_chance
from nextcast.models.engine.scales import seconds_byte
from nextcast.models.engine.state import (
    FOLLOWS,
    FOLLOWS_PAIR,
    FREQUENT,
    KEPT_INPUTS,
    NO_SLOT,
    RECENT,
    State,
)

# Bytes of one LSTM input
(
    IN_GAP,
    IN_HOUR_SINE,
    IN_HOUR_COSINE,
    IN_NEW,
    IN_RANK,
    IN_AGE,
    IN_FREQUENT,
    IN_RECENT,
    IN_FOLLOWS,
    IN_FOLLOWS_PAIR,
    IN_BLEND,
    IN_SECOND_SITUATION,
    IN_THIRD_SITUATION,
    IN_DURATION,
    IN_DWELL,
    IN_PREVIOUS_ITEM,
) = range(16)

_ANGLES = 2 * np.pi * np.arange(96) / 96
_DIAL = np.round(127.5 + 127.5 * np.stack([np.sin(_ANGLES), np.cos(_ANGLES)])).astype(np.uint8)


@compiled_in_place
def dial(axis: int, local_time: int) -> int:
    """The sine (0) or cosine (1) of the time of day, as a byte."""
    return int(_DIAL[axis, local_time % DAY * len(_ANGLES) // DAY])


@compiled_in_place
def duration_byte(seconds: float) -> int:
    return seconds_byte(30.0 if seconds < 0 else seconds)  # an unknown length is a usual one


@compiled_in_place
def record_input(state: State, slot: int, situation: int, duration: float, local: int) -> None:
    """Describe the item just chosen, as it stood before the choice, for the LSTM."""
    now, row = state.clock // 1000, state.inputs[state.steps % KEPT_INPUTS]
    for column in range(len(row)):
        row[column] = 0
    row[IN_GAP] = seconds_byte(now - state.last_clock)
    row[IN_HOUR_SINE], row[IN_HOUR_COSINE] = dial(0, local), dial(1, local)
    row[IN_SECOND_SITUATION] = 255 * (situation == 1)
    row[IN_THIRD_SITUATION] = 255 * (situation == 2)
    row[IN_DURATION] = duration_byte(duration)
    if slot == NO_SLOT:
        row[IN_NEW] = row[IN_RANK] = row[IN_AGE] = 255
        return
    row[IN_RANK] = min(seconds_byte(state.rank[slot]) * 4, 255)
    row[IN_AGE] = seconds_byte(now - state.used[slot])
    row[IN_FREQUENT], row[IN_RECENT] = state.expert[FREQUENT, slot], state.expert[RECENT, slot]
    row[IN_FOLLOWS] = state.expert[FOLLOWS, slot]
    row[IN_FOLLOWS_PAIR] = state.expert[FOLLOWS_PAIR, slot]
    row[IN_BLEND] = int(255 * math.sqrt(blended_chance(state, slot)))
    row[IN_DWELL] = state.dwell[slot]
    row[IN_PREVIOUS_ITEM] = 255 * (state.rank[slot] == 1 - state.calls)
