"""The sliding window of a user's latest events."""

import numpy as np

from nextcast.models.compiled import compiled_in_place
from nextcast.models.engine.state import (
    REPEAT,
    SITUATIONS,
    SLOT_WIDTH,
    WINDOW,
    State,
)

# A window entry is a slot, with the event's situation above it.
IDLE_ENTRY = 255


@compiled_in_place
def is_duplicate(state: State, identity: np.uint64) -> bool:
    low, high, seen = np.uint32(identity), np.uint16(identity >> np.uint64(32)), False
    for position in range(WINDOW):
        seen |= (state.window_id[position] == low) & (state.window_id_high[position] == high)
    return seen


@compiled_in_place
def slide_window(state: State, identity: np.uint64, entry: int) -> None:
    """Add an event: its slot and situation, or IDLE_ENTRY."""
    position = state.windowed % WINDOW
    state.window_id[position] = np.uint32(identity)
    state.window_id_high[position] = np.uint16(identity >> np.uint64(32))
    state.window_clock[position] = state.clock // 1000
    state.window_slot[position] = entry
    state.windowed += 1
    state.waiting = min(state.waiting + 1, WINDOW)


@compiled_in_place
def is_step(state: State, entry: int) -> bool:
    """Whether a window entry is a switch or a call, rather than an idle event or a repeat."""
    return bool(entry >> SLOT_WIDTH < (SITUATIONS if state.calls else REPEAT))
