"""WhatsNextApp's input, read from the engine's bounded state."""

import numpy as np

from nextcast.models.compiled import Array, compiled
from nextcast.models.engine.state import APP_HISTORY, NO_SLOT, SLOT_BITS, WINDOW, State
from nextcast.models.engine.window import is_step


@compiled
def latest_apps(states: Array, clocks: Array, window_s: int, length: int) -> Array:
    """[users, length] keys, oldest first. 0 pads, and stands for an app no longer held."""
    keys = np.zeros((len(states), length), np.uint32)
    for user in range(len(states)):
        state = states[user]
        inside = _switches_since(state, clocks[user] - window_s)
        for back in range(min(length, inside, state.steps, APP_HISTORY)):
            slot = state.pool[back] & SLOT_BITS
            if slot != NO_SLOT:
                keys[user, length - 1 - back] = state.key[slot]
    return keys


@compiled
def _switches_since(state: State, start: int) -> int:
    """At least the current app. Times are kept for the last `WINDOW` events only: if all of those
    are late enough, the earlier ones are taken to be so too."""
    switches = 0
    for back in range(min(state.windowed, WINDOW)):
        position = (state.windowed - 1 - back) % WINDOW
        if state.window_clock[position] < start:
            return max(switches, 1)
        switches += is_step(state, state.window_slot[position])
    return APP_HISTORY
