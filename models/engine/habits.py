"""The running statistics that each event adjusts: waits, choices and counts."""

import numpy as np

from nextcast.models.compiled import compiled_in_place
from nextcast.models.engine.experts import reward_experts
from nextcast.models.engine.items import log_count
from nextcast.models.engine.scales import seconds_byte, tally
from nextcast.models.engine.state import (
    ALL_WAITS,
    COUNT_FLOOR,
    COUNT_STEPS,
    COUNTS,
    HALF_LIVES,
    LAST_FIVE,
    LATEST_WAITS,
    NO_SLOT,
    OPENERS,
    RANKS,
    SLOT_WIDTH,
    SLOTS,
    WINDOW,
    State,
)
from nextcast.models.engine.window import IDLE_ENTRY, is_step
from nextcast.models.predictions import HORIZONS


@compiled_in_place
def learn_waits(state: State, now: int) -> None:
    """A target ends the wait of every event since the last target."""
    for back in range(state.waiting, 0, -1):
        position = (state.windowed - back) % WINDOW
        entry, wait = state.window_slot[position], now - state.window_clock[position]
        if entry == IDLE_ENTRY:
            continue
        slot, situation = entry & NO_SLOT, np.int64(entry >> SLOT_WIDTH)
        for row, memory in ((situation, 64), (ALL_WAITS, 256), (LATEST_WAITS, 8)):
            rate = 1 / min(state.targets + 4, memory)
            for horizon in range(len(HORIZONS)):
                within = wait <= HORIZONS[horizon]
                state.waits[row, horizon] += rate * (within - state.waits[row, horizon])
        if slot != NO_SLOT and is_step(state, entry):
            rate = 1 / min(state.uses[slot] + 1, 16)
            state.dwell[slot] = _towards(state.dwell[slot], seconds_byte(wait), rate)
            state.brief[slot] = _towards(state.brief[slot], 255 * (wait <= HORIZONS[0]), rate)
    state.waiting = 0


@compiled_in_place
def _towards(byte: int, goal: int, rate: float) -> int:
    return int(byte + rate * (float(goal) - byte) + 0.5)


@compiled_in_place
def learn_choice(state: State, slot: int) -> None:
    state.novelty += ((slot == NO_SLOT) - state.novelty) / min(state.targets + 3, 48)
    if slot != NO_SLOT:
        reward_experts(state, slot)
        tally(state.rank_counts[state.situation], min(state.rank[slot], RANKS - 1))
    state.targets += 1


@compiled_in_place
def count_use(state: State, slot: int, now: int, opener: bool) -> None:
    uses, elapsed = state.uses[slot], now - state.last_step_clock
    for count in range(COUNTS):
        kept = np.exp2(-np.float32(1 if count >= LAST_FIVE else elapsed) / HALF_LIVES[count])
        added = np.float32(opener or count != OPENERS)
        state.totals[count] = state.totals[count] * kept + added
        value = added + (np.exp2(log_count(state, count, slot)) * kept if uses else np.float32(0))
        stored = (np.log2(value + np.float32(1e-9)) - COUNT_FLOOR) * COUNT_STEPS + 0.5
        state.count[count, slot] = min(max(stored, 0), 65535)
    if uses:
        interval = seconds_byte(now - state.used[slot])
        state.interval[slot] = _towards(state.interval[slot], interval, 1 / min(uses, 8))
        stride = seconds_byte(state.since[slot])
        state.stride[slot] = _towards(state.stride[slot], stride, 1 / min(uses, 8))
    else:
        state.dwell[slot] = seconds_byte(60)
        state.brief[slot] = int(255 * state.waits[ALL_WAITS, 0])
    state.uses[slot] = min(uses + 1, 255)
    rank = state.rank[slot]
    for other in range(SLOTS):
        state.rank[other] += state.rank[other] < rank
        state.since[other] += state.since[other] < 65535
    state.rank[slot] = state.since[slot] = 0
    state.last_step_clock = state.used[slot] = now
