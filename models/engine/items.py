"""The apps or contacts that a user's state holds: finding, admitting and evicting them."""

import numpy as np

from nextcast.models.compiled import Array, compiled_in_place
from nextcast.models.engine.scales import f32, log2
from nextcast.models.engine.state import (
    APP_HISTORY,
    CALL_HISTORY,
    COUNT_FLOOR,
    COUNT_STEPS,
    COUNTS,
    DAYPARTS,
    EXPERTS,
    HALF_LIVES,
    LAST_FIVE,
    MONTH,
    NO_SLOT,
    POOL,
    SLOT_BITS,
    SLOTS,
    WINDOW,
    State,
)


@compiled_in_place
def history_span(state: State) -> int:
    return CALL_HISTORY if state.calls else APP_HISTORY


@compiled_in_place
def log_count(state: State, count: int, slot: int) -> float:
    """log2 of an item's decayed count as of the user's last step."""
    latest = state.last_step_clock
    seconds = f32(np.uint32(latest - min(state.used[slot], latest)))
    age = f32(state.since[slot]) if count >= LAST_FIVE else seconds
    stored = f32(state.count[count, slot]) * f32(1 / COUNT_STEPS) + f32(COUNT_FLOOR)
    return stored - age * (f32(1) / HALF_LIVES[count])  # type: ignore[no-any-return]


@compiled_in_place
def find(state: State, key: int, name: Array) -> int:
    for slot in range(SLOTS):
        if state.key[slot] == key and state.name_length[slot] == len(name):
            start, different = state.name_start[slot], 0
            for position in range(len(name)):
                different |= state.pool[start + position] ^ name[position]
            if not different:
                return slot
    return NO_SLOT


@compiled_in_place
def admit(state: State, key: int, name: Array) -> int:
    """Give a new item a slot, evicting the least promising items until it and its name fit."""
    while True:
        end, slot, held = history_span(state), NO_SLOT, 0
        for other in range(SLOTS):
            end += state.name_length[other]
            held += state.key[other] != 0
            if not state.key[other] and slot == NO_SLOT:
                slot = other
        if slot != NO_SLOT and end + len(name) <= POOL:
            break
        _evict(state, _least_promising(state))
    for position in range(len(name)):
        state.pool[end + position] = name[position]
    state.key[slot], state.rank[slot] = key, held
    state.name_start[slot], state.name_length[slot] = end, len(name)
    return slot


@compiled_in_place
def _least_promising(state: State) -> int:
    worst, lowest = 0, f32(1e30)
    for slot in range(SLOTS):
        promise = log_count(state, MONTH, slot) - log2(state.since[slot] + 1)
        if state.key[slot] and promise < lowest:
            worst, lowest = slot, f32(promise)
    return worst


@compiled_in_place
def _evict(state: State, slot: int) -> None:
    start, length, rank = state.name_start[slot], state.name_length[slot], state.rank[slot]
    for position in range(start, POOL):
        state.pool[position] = state.pool[position + length] if position + length < POOL else 0
    for other in range(SLOTS):
        state.name_start[other] -= length * (state.name_start[other] > start)
        state.rank[other] -= state.rank[other] > rank
    for position in range(history_span(state)):
        state.pool[position] |= NO_SLOT * (state.pool[position] & SLOT_BITS == slot)
    for position in range(WINDOW):
        state.window_slot[position] |= NO_SLOT * (state.window_slot[position] & SLOT_BITS == slot)
    for count in range(COUNTS):
        state.count[count, slot] = 0
    for row in range(DAYPARTS + 2):
        state.when[row, slot] = 0
    for expert in range(EXPERTS):
        state.expert[expert, slot] = 0
    state.key[slot] = state.name_start[slot] = state.name_length[slot] = state.uses[slot] = 0
    state.dwell[slot] = state.interval[slot] = state.brief[slot] = state.stride[slot] = 0
