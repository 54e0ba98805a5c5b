"""Simple predictors of the next item, and the weights that each user's events give them."""

import numpy as np

from nextcast.models.compiled import Array, compiled_in_place, inlined, trailing_zeros
from nextcast.models.engine.items import history_span, log_count
from nextcast.models.engine.scales import exp2, f32
from nextcast.models.engine.state import (
    APP_HISTORY,
    EXPERTS,
    FOLLOWS,
    FOLLOWS_ALIKE,
    FOLLOWS_LATELY,
    FOLLOWS_PAIR,
    FREQUENT,
    LAST_FIVE,
    NO_SLOT,
    OUTGOING,
    RANKS,
    RECENT,
    SLOT_BITS,
    SLOT_WIDTH,
    SLOTS,
    THREE_DAYS,
    USUAL_RANK,
    State,
)

SIGHTINGS = 64  # earlier uses of the current item that are looked at
_SIGHTINGS_ROW = EXPERTS
VOTES_SHAPE = (EXPERTS + 1, NO_SLOT + 1)  # scratch space: each expert's votes, then the sightings
_MANNER_WEIGHTS = np.array([1, 0.35, 0.15, 0.1], f32)  # by how far two manners differ
_EACH_BYTE, _BYTES_TO_BITS = np.uint64(0x0101010101010101), np.uint64(0x0102040810204080)
_EACH_SLOT = _EACH_BYTE * np.uint64(SLOT_BITS)
_SMOOTHING = f32(0.5)  # votes for no item, so that a single sighting is not certainty


@compiled_in_place
def is_candidate(state: State, slot: int) -> bool:
    return bool((state.key[slot] != 0) & ((state.calls != 0) | (slot != state.current)))


@compiled_in_place
def chance(state: State, expert: int, slot: int) -> np.float32:
    root = f32(state.expert[expert, slot]) * f32(1 / 255)
    return root * root


@compiled_in_place
def blended_chance(state: State, slot: int) -> np.float32:
    blend = f32(0)
    for expert in range(EXPERTS):
        blend += state.trust[expert] * chance(state, expert, slot)
    return blend


@compiled_in_place
def reward_experts(state: State, slot: int) -> None:
    """One step of online expectation-maximisation towards the experts that foresaw this item."""
    floor = f32(0.002)
    total = blended_chance(state, slot) + floor
    rate = f32(max(1 / (state.targets + 8), 1 / 64))
    for expert in range(EXPERTS):
        credit = state.trust[expert] * (chance(state, expert, slot) + floor) / total
        kept = f32(0.98) * credit + f32(0.02 / EXPERTS)  # no expert is ever written off
        state.trust[expert] += rate * (kept - state.trust[expert])


@compiled_in_place
def consult_experts(state: State, votes: Array) -> None:
    """Store what each expert expects after the step that was just added to the history."""
    for expert in range(EXPERTS):
        for slot in range(NO_SLOT + 1):
            votes[expert, slot] = 0
    _vote_by_sightings(state, votes)
    held = 0
    for slot in range(SLOTS):
        held += state.key[slot] != 0
        votes[FREQUENT, slot] = exp2(log_count(state, THREE_DAYS, slot))
    for slot in range(SLOTS):
        votes[RECENT, slot] = f32(4) * exp2(log_count(state, LAST_FIVE, slot))
    older = f32(1) / f32(max(held - RANKS + 1, 1))
    for slot in range(SLOTS):
        rank = min(state.rank[slot], RANKS - 1)
        usual = f32(state.rank_counts[state.situation, rank] + RANKS - rank)
        votes[USUAL_RANK, slot] = usual * (older if rank == RANKS - 1 else f32(1))
    for expert in range(EXPERTS):
        if not state.calls:
            votes[expert, state.current] = 0
        _store_chances(votes[expert][: len(state.key)], state.key, state.expert[expert])


@inlined
def _store_chances(votes: Array, keys: Array, out: Array) -> None:
    total = np.int32(0)  # in whole numbers, which add up the same in any order
    for slot in range(len(votes)):
        votes[slot] *= f32(keys[slot] != 0)
        total = np.int32(total + np.int32(votes[slot] * f32(1024)))
    scale = f32(255 * 255) / (f32(total) * f32(1 / 1024) + _SMOOTHING)
    for slot in range(len(votes)):
        out[slot] = np.int32(np.sqrt(votes[slot] * scale))


@compiled_in_place
def _follower(state: State, back: int) -> int:
    """The slot that was chosen right after a step. Index 0 of the history is the newest."""
    entry = state.pool[np.uint64(back - 1)]
    chosen = (state.calls == 0) | (entry >> SLOT_WIDTH & OUTGOING != 0)
    return np.uint64(entry & SLOT_BITS if chosen else NO_SLOT)  # type: ignore[return-value]


@compiled_in_place
def _slot_at(state: State, back: int) -> int:
    return np.uint64(state.pool[np.uint64(back)] & SLOT_BITS)  # type: ignore[return-value]


@compiled_in_place
def _manner_weight(state: State, back: int) -> np.float32:
    difference = np.int64(state.pool[np.uint64(back)] >> SLOT_WIDTH) - (state.pool[0] >> SLOT_WIDTH)
    return f32(_MANNER_WEIGHTS[np.uint64(abs(difference))])


@compiled_in_place
def _find_sightings(state: State, backs: Array) -> int:
    """Note how far back the current item was used, latest first. Returns how many times."""
    words, wanted = state.pool[:APP_HISTORY].view(np.uint64), _EACH_BYTE * _slot_at(state, 0)
    found, end = 0, min(state.steps, history_span(state)) - 1
    for start in range(0, end, 64):
        matches = np.uint64(0)  # a bit for each of 64 entries, compared eight at a time
        for word in range(8):
            differences = (words[start // 8 + word] ^ wanted) & _EACH_SLOT
            same = ~(differences + _EACH_SLOT) >> np.uint64(SLOT_WIDTH) & _EACH_BYTE
            matches |= same * _BYTES_TO_BITS >> np.uint64(56) << np.uint64(8 * word)
        while matches:
            back = start + trailing_zeros(matches)
            if back >= end or found == SIGHTINGS - 1:
                return found
            backs[found] = back
            found += back > 0
            matches &= matches - np.uint64(1)
    return found


@compiled_in_place
def _vote_by_sightings(state: State, votes: Array) -> None:
    """What happened around earlier uses of the current item."""
    found, before = _find_sightings(state, votes[_SIGHTINGS_ROW]), _slot_at(state, 1)
    slow = fast = pair_weight = f32(1)
    returns, weights, pairs = f32(0), f32(0), 0
    for sighting in range(found):
        back = int(votes[_SIGHTINGS_ROW, sighting])
        follower, leader = _follower(state, back), _slot_at(state, back + 1)
        votes[FOLLOWS, follower] += slow
        votes[FOLLOWS_ALIKE, follower] += slow * _manner_weight(state, back)
        votes[FOLLOWS_LATELY, follower] += fast
        votes[FOLLOWS_PAIR, follower] += pair_weight * f32(leader == before)
        returns += slow * f32(follower == leader)
        weights += slow
        slow *= f32(0.99)
        fast *= f32(0.75)
        pair_weight *= f32(1) - f32(0.06) * f32(leader == before)
        pairs += leader == before
    state.returns = (returns + f32(0.3)) / (weights + f32(1))
    state.matches[0], state.matches[1] = found, pairs
