"""The one compiled pass over a batch, shared by serving, evaluation and training."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nextcast.models.batch import IDLE
from nextcast.models.compiled import Array, compiled_in_place, copy_into, prefetch
from nextcast.models.engine.clock import advance_clock
from nextcast.models.engine.experts import VOTES_SHAPE
from nextcast.models.engine.features import (
    CANDIDATE_FEATURES,
    CONTEXT_FEATURES,
    describe_candidates,
    describe_context,
)
from nextcast.models.engine.identity import SECOND_SEED, identify
from nextcast.models.engine.items import find
from nextcast.models.engine.scorer import calibrate, place_of, score_slots
from nextcast.models.engine.state import (
    ALL_WAITS,
    CALL_HISTORY,
    INPUTS,
    KEPT_INPUTS,
    NO_SLOT,
    POOL,
    SCREEN_OFF,
    SLOTS,
    State,
)
from nextcast.models.engine.update import apply_event, begin, is_target
from nextcast.models.engine.window import IDLE_ENTRY, is_duplicate, is_step, slide_window
from nextcast.models.predictions import HORIZONS, LIST_LENGTH
from nextcast.models.texts import FNV_SEED, Texts, key_of, text_at

NOT_A_TARGET = -1
_CACHE_LINE = 64  # bytes
ITEM, CELL, EVENT_ID = 1, 2, 3  # the order of a batch's packed columns, after the users

# What the pass notes for each prediction, since later events in the batch change the state.
MOMENT = np.dtype(
    [
        ("id", "u8", (2,)),
        ("position", "i8"),  # in the batch
        ("row", "i8"),  # in the table
        ("clock", "i8"),  # seconds
        ("history", "i4"),  # the user's events so far, this one included
        ("steps", "i4"),  # the LSTM's steps so far
        ("stepped", "i4"),  # the event is one of them
        ("key", "u4"),  # of the event's item
        ("scorer_rank", "i4"),
        ("cold", "i4"),  # the frequency-recency scorer answers
        ("keys", "u4", (SLOTS,)),
        ("scorer_chances", "f4", (SLOTS + 1,)),  # only when cold
        ("usual_within", "f4", (len(HORIZONS),)),
        ("input", "u1", (INPUTS,)),
        ("name_start", "u2", (SLOTS,)),
        ("name_length", "u1", (SLOTS,)),
        ("pool", "u1", (POOL,)),
    ],
    align=True,
)


@dataclass(slots=True)
class View:
    """Users as they stood at n moments."""

    moments: Array  # [n] of MOMENT
    candidates: Array  # [n, CANDIDATE_FEATURES, SLOTS]
    context: Array  # [n, CONTEXT_FEATURES]
    copies: Array  # [n] of STATE: the whole state at each moment, where that was asked for

    @classmethod
    def with_room_for(cls, size: int, copies: Array) -> View:
        candidates = np.zeros((size, CANDIDATE_FEATURES, SLOTS), np.float32)
        context = np.zeros((size, CONTEXT_FEATURES), np.float32)
        return cls(np.zeros(size, MOMENT), candidates, context, copies)

    def first(self, n: int) -> View:
        return View(self.moments[:n], self.candidates[:n], self.context[:n], self.copies[:n])


def new_scratch() -> Array:
    return np.zeros(VOTES_SHAPE, np.float32)


@compiled_in_place
def observe(
    states: Array,
    rows: Array,
    numbers: Array,
    text_data: Array,
    text_starts: Array,
    positions: Array,
    calls: bool,
    handover: int,
    accepted: Array,
    moments: Array,
    candidates: Array,
    context: Array,
    copies: Array,
    scratch: Array,
) -> int:
    """Apply the events at `positions`, describing the user after each. Returns how many moments."""
    texts, size, made = Texts(text_data, text_starts), len(numbers), 0
    for index, position in enumerate(positions):
        state, event = states[rows[position]], numbers[position]
        # Among many users a state is rarely in the cache, so ask for the next one now.
        next_row = rows[positions[min(index + 1, len(positions) - 1)]]
        coming = states.ctypes.data + np.uint64(next_row * states.itemsize)
        for line in range(0, states.itemsize, _CACHE_LINE):
            prefetch(coming + np.uint64(line))
        user, name = text_at(texts, position), text_at(texts, ITEM * size + position)
        cell = text_at(texts, CELL * size + position)
        event_id = text_at(texts, EVENT_ID * size + position)
        identity = identify(FNV_SEED, event, user, name, cell, event_id, calls)
        if is_duplicate(state, identity):
            continue
        accepted[position] = True
        if not state.format:
            begin(state, calls)
        advance_clock(state, event.time, event.arrival)
        if event.type == IDLE:
            state.screen = SCREEN_OFF
            slide_window(state, identity, IDLE_ENTRY)
            continue
        moment = moments[made]
        moment.id[0] = identity
        moment.id[1] = identify(SECOND_SEED, event, user, name, cell, event_id, calls)
        moment.position, moment.row, moment.key = position, rows[position], key_of(name)
        slot = find(state, moment.key, name)
        moment.scorer_rank = _scorer_rank(state, event.type, slot, scratch[0])
        entry = apply_event(state, event, moment.key, name, slot, scratch)
        slide_window(state, identity, entry)
        moment.steps, moment.stepped = state.steps, is_step(state, entry)
        local_time = event.time + event.utc_offset * 60_000
        now = state.clock // 1000
        look(state, now, local_time, handover, moment, candidates[made], context[made], scratch)
        if len(copies):
            copies[made] = state
        made += 1
    return made


@compiled_in_place
def _scorer_rank(state: State, event_type: int, slot: int, scores: Array) -> int:
    if not is_target(state, event_type, slot):
        return NOT_A_TARGET
    if slot == NO_SLOT:
        return LIST_LENGTH
    score_slots(state, int(state.last_clock), scores)
    return min(place_of(state, scores, slot), LIST_LENGTH)


@compiled_in_place
def look(
    state: State,
    now: int,
    local_time: int,
    handover: int,
    moment: Any,
    candidates: Array,
    context: Array,
    scratch: Array,
) -> None:
    """Describe a user at the time of asking, without changing them."""
    describe_candidates(state, now, local_time, candidates)
    describe_context(state, now, local_time, context)
    moment.clock, moment.history, moment.cold = now, state.events, state.events < handover
    if moment.cold:
        score_slots(state, now, scratch[0])
        calibrate(state, scratch[0], moment.scorer_chances)
    copy_into(state.waits[ALL_WAITS], moment.usual_within)
    copy_into(state.inputs[(state.steps - 1) % KEPT_INPUTS], moment.input)
    copy_into(state.key, moment.keys)
    copy_into(state.name_start, moment.name_start)
    copy_into(state.name_length, moment.name_length)
    copy_into(state.pool[CALL_HISTORY:], moment.pool[CALL_HISTORY:])
