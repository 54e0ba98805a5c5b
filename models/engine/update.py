"""How one event changes a user's state."""

from typing import Any

import numpy as np

from nextcast.models.batch import APP, CALL_MISSED, CALL_OUT
from nextcast.models.compiled import Array, compiled_in_place
from nextcast.models.engine.clock import day_type, daypart
from nextcast.models.engine.experts import consult_experts
from nextcast.models.engine.habits import count_use, learn_choice, learn_waits
from nextcast.models.engine.inputs import duration_byte, record_input
from nextcast.models.engine.items import admit, history_span
from nextcast.models.engine.scales import tally
from nextcast.models.engine.state import (
    EXPERTS,
    FORMAT,
    LATEST_WAITS,
    LONGEST_DWELL,
    MID_SESSION,
    NO_SLOT,
    OUTGOING,
    REPEAT,
    SCREEN_OFF,
    SCREEN_ON,
    SCREEN_UNKNOWN,
    SESSION_GAP,
    SESSION_START,
    SLOT_WIDTH,
    UNANSWERED,
    State,
)
from nextcast.models.predictions import HORIZONS

_USUAL_WAITS = np.array([[0.5, 0.7, 0.8, 0.9], [0.15, 0.3, 0.4, 0.6]])  # apps, calls


@compiled_in_place
def begin(state: State, calls: bool) -> None:
    state.format, state.calls, state.current, state.novelty = FORMAT, calls, NO_SLOT, 0.6
    for expert in range(EXPERTS):
        state.trust[expert] = 1 / EXPERTS
    for row in range(LATEST_WAITS + 1):
        for horizon in range(len(HORIZONS)):
            state.waits[row, horizon] = _USUAL_WAITS[int(calls), horizon]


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
        record_input(state, slot, situation, event.duration, local_time)
    if target:
        learn_waits(state, now)
        learn_choice(state, slot)
    if slot == NO_SLOT:
        slot = admit(state, key, name)
    if not repeat:
        count_use(state, slot, now, event.type == CALL_OUT if state.calls else situation != 0)
        tally(state.when[daypart(local_time)], slot)
        tally(state.when[day_type(local_time)], slot)
        tally(state.activity, daypart(local_time))
        _extend_history(state, slot | _manner(state, event, now, situation) << SLOT_WIDTH)
    state.session_length = 1 if is_resting(state, now) else min(state.session_length + 1, 255)
    state.last_clock, state.screen = now, SCREEN_ON if state.screen else SCREEN_UNKNOWN
    state.last_situation[slot] = state.situation = situation
    state.last_duration[slot] = duration_byte(event.duration)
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
def _extend_history(state: State, entry: int) -> None:
    """Shift the history by one byte, eight bytes at a time."""
    words = state.pool[: history_span(state)].view(np.uint64)
    carry = np.uint64(entry)
    for index in range(len(words)):
        word = words[index]
        words[index] = word << np.uint64(8) | carry
        carry = word >> np.uint64(56)
    state.steps += 1
