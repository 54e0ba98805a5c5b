"""How one event changes a user's state."""

import math
from typing import Any

import numpy as np

from nextcast.models.batch import APP, CALL_MISSED, CALL_OUT
from nextcast.models.compiled import Array, compiled_in_place
from nextcast.models.engine.clock import DAY, day_type, daypart
from nextcast.models.engine.experts import blended_chance, consult_experts, reward_experts
from nextcast.models.engine.items import admit, history_span, log_count
from nextcast.models.engine.scales import seconds_byte, tally
from nextcast.models.engine.state import (
    ALL_WAITS,
    COUNT_FLOOR,
    COUNT_STEPS,
    COUNTS,
    EXPERTS,
    FOLLOWS,
    FOLLOWS_PAIR,
    FORMAT,
    FREQUENT,
    HALF_LIVES,
    KEPT_INPUTS,
    LAST_FIVE,
    LATEST_WAITS,
    LONGEST_DWELL,
    MID_SESSION,
    NO_SLOT,
    OPENERS,
    OUTGOING,
    RANKS,
    RECENT,
    REPEAT,
    SCREEN_OFF,
    SCREEN_ON,
    SCREEN_UNKNOWN,
    SESSION_GAP,
    SESSION_START,
    SITUATIONS,
    SLOT_WIDTH,
    SLOTS,
    UNANSWERED,
    WINDOW,
    State,
)
from nextcast.models.predictions import HORIZONS

# A window entry is a slot, with the event's situation above it.
IDLE_ENTRY = 255

_USUAL_WAITS = np.array([[0.5, 0.7, 0.8, 0.9], [0.15, 0.3, 0.4, 0.6]])  # apps, calls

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
def begin(state: State, calls: bool) -> None:
    state.format, state.calls, state.current, state.novelty = FORMAT, calls, NO_SLOT, 0.6
    for expert in range(EXPERTS):
        state.trust[expert] = 1 / EXPERTS
    for row in range(LATEST_WAITS + 1):
        for horizon in range(len(HORIZONS)):
            state.waits[row, horizon] = _USUAL_WAITS[int(calls), horizon]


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


@compiled_in_place
def is_resting(state: State, now: int) -> bool:
    """Whether the user's next event would start a session."""
    longest = LONGEST_DWELL if state.screen == SCREEN_ON else SESSION_GAP
    return bool(state.screen == SCREEN_OFF or now - state.last_clock > longest or not state.events)


@compiled_in_place
def is_target(state: State, event_type: int, slot: int) -> bool:
    """Whether the user's last prediction was about this event."""
    switched = event_type == APP and (slot == NO_SLOT or slot != state.current)
    return bool(state.events > 0 and (switched or event_type == CALL_OUT))


@compiled_in_place
def apply_event(state: State, event: Any, key: int, name: Array, slot: int, votes: Array) -> int:
    """Learn from an app or call event whose item is in `slot`. Returns its window entry."""
    now, local_time = state.clock // 1000, event.time + event.utc_offset * 60_000
    target = is_target(state, event.type, slot)
    repeat = not state.calls and state.events > 0 and not target  # the current app again
    if state.calls:
        situation = event.type - CALL_OUT
    else:
        situation = SESSION_START if is_resting(state, now) else MID_SESSION
    if not repeat:
        _record_input(state, slot, situation, event.duration, local_time)
    if target:
        _learn_waits(state, now)
        _learn_choice(state, slot)
    if slot == NO_SLOT:
        slot = admit(state, key, name)
    if not repeat:
        _count_use(state, slot, now, event.type == CALL_OUT if state.calls else situation != 0)
        tally(state.when[daypart(local_time)], slot)
        tally(state.when[day_type(local_time)], slot)
        tally(state.activity, daypart(local_time))
        _extend_history(state, slot | _manner(state, event, now, situation) << SLOT_WIDTH)
    state.session_length = 1 if is_resting(state, now) else min(state.session_length + 1, 255)
    state.last_clock, state.screen = now, SCREEN_ON if state.screen else SCREEN_UNKNOWN
    state.last_situation[slot] = state.situation = situation
    state.last_duration[slot] = _duration_byte(event.duration)
    state.current, state.utc_offset = slot, event.utc_offset
    state.events += 1
    consult_experts(state, votes)
    return int(slot | (REPEAT if repeat else situation) << SLOT_WIDTH)


@compiled_in_place
def _manner(state: State, event: Any, now: int, situation: int) -> int:
    """The two bits that the history keeps beside the slot."""
    if state.calls:
        unanswered = event.type == CALL_MISSED or event.duration == 0
        return int(UNANSWERED * unanswered | OUTGOING * (event.type == CALL_OUT))
    gap = now - state.last_clock
    return 3 if situation == SESSION_START else int((gap > 5) + (gap > 35))


@compiled_in_place
def _duration_byte(seconds: float) -> int:
    return seconds_byte(30.0 if seconds < 0 else seconds)  # an unknown length is a usual one


@compiled_in_place
def _record_input(state: State, slot: int, situation: int, duration: float, local: int) -> None:
    """Describe the item just chosen, as it stood before the choice, for the LSTM."""
    now, row = state.clock // 1000, state.inputs[state.steps % KEPT_INPUTS]
    for column in range(len(row)):
        row[column] = 0
    row[IN_GAP] = seconds_byte(now - state.last_clock)
    row[IN_HOUR_SINE], row[IN_HOUR_COSINE] = dial(0, local), dial(1, local)
    row[IN_SECOND_SITUATION] = 255 * (situation == 1)
    row[IN_THIRD_SITUATION] = 255 * (situation == 2)
    row[IN_DURATION] = _duration_byte(duration)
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


@compiled_in_place
def _learn_waits(state: State, now: int) -> None:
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
def _learn_choice(state: State, slot: int) -> None:
    state.novelty += ((slot == NO_SLOT) - state.novelty) / min(state.targets + 3, 48)
    if slot != NO_SLOT:
        reward_experts(state, slot)
        tally(state.rank_counts[state.situation], min(state.rank[slot], RANKS - 1))
    state.targets += 1


@compiled_in_place
def _count_use(state: State, slot: int, now: int, opener: bool) -> None:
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


@compiled_in_place
def _extend_history(state: State, entry: int) -> None:
    """Shift the history by one byte, eight bytes at a time."""
    words = state.pool[: history_span(state)].view(np.uint64)
    carry = np.uint64(entry)
    for index in range(len(words)):
        word = words[index]
        words[index] = word << np.uint64(8) | carry
        carry = word >> np.uint64(56)
    state.steps += 1
