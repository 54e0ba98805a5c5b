"""What the network sees: a function of a user's state and the time of asking. It only reads.

No feature names an app or a contact, so a model trained on some phones works on others.
Any change here, or to the LSTM's inputs, needs a new FEATURE_VERSION.
"""

import numpy as np

from nextcast.models.compiled import Array, compiled_in_place, inlined
from nextcast.models.engine.clock import DAY, day_type, daypart
from nextcast.models.engine.experts import blended_chance, chance, is_candidate
from nextcast.models.engine.inputs import IN_GAP, dial
from nextcast.models.engine.items import log_count
from nextcast.models.engine.scales import Real, f32, log2
from nextcast.models.engine.state import (
    ALL_WAITS,
    COUNTS,
    DAYPARTS,
    EXPERTS,
    HALF_HOUR,
    KEPT_INPUTS,
    LATEST_WAITS,
    MONTH,
    OPENERS,
    REPEAT,
    SIX_HOURS,
    WEEKEND,
    State,
)
from nextcast.models.engine.update import is_resting
from nextcast.models.predictions import HORIZONS

FEATURE_VERSION = 1

# Rows of a candidate's features
(
    ALLOWED,
    RANK,
    IS_LAST,
    IS_RETURN,
    AGE,
    SINCE,
    USES,
    DWELL,
    INTERVAL,
    STRIDE,
    LAST_DURATION,
    SECOND_SITUATION,
    THIRD_SITUATION,
    DAYPART_SHARE,
    DAY_TYPE_SHARE,
    SAME_TIME_OF_DAY,
    BLEND,
    FIRST_SHARE,
) = range(18)
FIRST_EXPERT = FIRST_SHARE + COUNTS
CANDIDATE_FEATURES = FIRST_EXPERT + EXPERTS

# Columns of the context, which all candidates share
(
    ELAPSED,
    RESTING,
    HOUR_SINE,
    HOUR_COSINE,
    IS_WEEKEND,
    EVENTS,
    NOVELTY,
    RETURNS,
    LAST_GAP,
    SESSION_LENGTH,
    BUSY_LATELY,
    BUSY_TODAY,
    ACTIVITY_NOW,
    ACTIVITY_NEXT,
    NOW_SECOND_SITUATION,
    NOW_THIRD_SITUATION,
    NOW_DURATION,
    NOW_DWELL,
    NOW_SHARE,
    NOW_OPENER_SHARE,
    NOW_WITHIN_MINUTE,
    FIRST_MATCHES,
) = range(22)
FIRST_TRUST = FIRST_MATCHES + 2
FIRST_WAIT = FIRST_TRUST + EXPERTS
CONTEXT_FEATURES = FIRST_WAIT + 3 * len(HORIZONS)

_BYTE = f32(1 / 128)


@compiled_in_place
def _scaled_share(log_share: Real) -> np.float32:
    """From -1, for a thousandth or less, to 1 for the whole."""
    return max(f32(log_share), f32(-10)) * f32(0.2) + f32(1)


@compiled_in_place
def describe_candidates(state: State, now: int, local_time: int, out: Array) -> None:
    """Fill `out`, [CANDIDATE_FEATURES, SLOTS]. Short loops let the compiler vectorise each."""
    slots = out.shape[1]  # given the constant, it would unroll them instead
    for slot in range(slots):
        out[ALLOWED, slot] = is_candidate(state, slot)
    first, returns = 1 - state.calls, f32(2) * state.returns
    for slot in range(slots):
        rank = state.rank[slot]
        out[RANK, slot] = log2(f32(rank) + f32(1)) * f32(0.5) - f32(1)
        out[IS_LAST, slot] = rank == first
        out[IS_RETURN, slot] = returns * f32(rank == 1)
    for slot in range(slots):
        age = f32(np.float64(now) - state.used[slot])  # AVX2 cannot convert 64-bit integers
        out[AGE, slot] = log2(age + f32(1)) * f32(0.2) - f32(2.5)
        days = age * f32(1000 / DAY)
        off_the_hour = abs(days - f32(int(days + f32(0.5))))
        out[SAME_TIME_OF_DAY, slot] = (f32(1) - f32(4) * off_the_hour) * f32(days > f32(0.5))
    for slot in range(slots):
        out[SINCE, slot] = log2(f32(state.since[slot]) + f32(1)) * f32(0.25) - f32(1)
    for slot in range(slots):
        out[USES, slot] = log2(f32(state.uses[slot]) + f32(1)) * f32(0.25) - f32(1)
    _spread(state.dwell, out[DWELL])
    _spread(state.interval, out[INTERVAL])
    for slot in range(slots):
        out[STRIDE, slot] = f32(state.stride[slot]) * f32(0.25 / 11) - f32(1)
    _spread(state.last_duration, out[LAST_DURATION])
    for slot in range(slots):
        out[SECOND_SITUATION, slot] = state.last_situation[slot] == 1
        out[THIRD_SITUATION, slot] = state.last_situation[slot] == 2
    half_part = DAY // DAYPARTS // 2
    early, late = daypart(local_time - half_part), daypart(local_time + half_part)
    _shares(state.when[early], state.when[late], out[DAYPART_SHARE])
    days_like_this = state.when[day_type(local_time)]
    _shares(days_like_this, days_like_this, out[DAY_TYPE_SHARE])
    for slot in range(slots):
        out[BLEND, slot] = _scaled_share(log2(blended_chance(state, slot) + f32(0.001)))
    for count in range(COUNTS):
        total = log2(state.totals[count] + f32(0.1))
        for slot in range(slots):
            out[FIRST_SHARE + count, slot] = _scaled_share(log_count(state, count, slot) - total)
    for expert in range(EXPERTS):
        for slot in range(slots):
            smoothed = chance(state, expert, slot) + f32(0.008)
            out[FIRST_EXPERT + expert, slot] = log2(smoothed) * f32(0.3) + f32(1.5)


@inlined
def _spread(values: Array, out: Array) -> None:
    for slot in range(len(out)):
        out[slot] = f32(values[slot]) * f32(2) * _BYTE - f32(1.5)


@inlined
def _shares(counts: Array, more_counts: Array, out: Array) -> None:
    total = 16
    for slot in range(len(out)):
        total += counts[slot] + more_counts[slot]
    log_total = log2(total)
    for slot in range(len(out)):
        count = f32(counts[slot]) + f32(more_counts[slot]) + f32(2)
        out[slot] = _scaled_share(log2(count) - log_total)


@compiled_in_place
def describe_context(state: State, now: int, local_time: int, out: Array) -> None:
    """Fill `out`, [CONTEXT_FEATURES]."""
    current, elapsed = state.current, now - state.last_clock
    out[ELAPSED] = log2(elapsed + 1) * 0.15
    out[RESTING] = is_resting(state, now)
    out[HOUR_SINE] = dial(0, local_time) * _BYTE - 1
    out[HOUR_COSINE] = dial(1, local_time) * _BYTE - 1
    out[IS_WEEKEND] = day_type(local_time) == WEEKEND
    out[EVENTS] = log2(min(state.steps, 1024)) * 0.25 - 2
    out[NOVELTY] = log2(state.novelty + 0.01) * 0.4 + 1.5
    out[RETURNS] = state.returns * 4 - 1
    out[LAST_GAP] = state.inputs[(state.steps - 1) % KEPT_INPUTS, IN_GAP] * 2 * _BYTE - 1
    out[SESSION_LENGTH] = log2(state.session_length) * 0.5 - 1
    out[BUSY_LATELY] = log2(state.totals[HALF_HOUR]) * 0.5 - 1
    out[BUSY_TODAY] = log2(state.totals[SIX_HOURS]) * 0.4 - 1.5
    activity = 32
    for part in range(DAYPARTS):
        activity += state.activity[part]
    out[ACTIVITY_NOW] = log2((state.activity[daypart(local_time)] + 4) / activity) * 0.7 + 2
    next_hour = daypart(local_time + DAY // 24)
    out[ACTIVITY_NEXT] = log2((state.activity[next_hour] + 4) / activity) * 0.7 + 2
    out[NOW_SECOND_SITUATION] = state.situation == 1
    out[NOW_THIRD_SITUATION] = state.situation == 2
    out[NOW_DURATION] = state.last_duration[current] * 4 * _BYTE - 1.7
    out[NOW_DWELL] = state.dwell[current] * 4 * _BYTE - 2.5
    for column, count in ((NOW_SHARE, MONTH), (NOW_OPENER_SHARE, OPENERS)):
        total = log2(state.totals[count] + 0.1)
        out[column] = _scaled_share(log_count(state, count, current) - total)
    out[NOW_WITHIN_MINUTE] = _log_odds(state.brief[current] / 255)
    for order in range(2):
        out[FIRST_MATCHES + order] = log2(state.matches[order] + 1) * 0.4 - 1
    for expert in range(EXPERTS):
        out[FIRST_TRUST + expert] = log2(state.trust[expert]) * 0.4 + 1.5
    repeated = state.last_clock != state.last_step_clock
    situation = REPEAT if repeated else np.int64(state.situation)
    for group, row in enumerate((situation, ALL_WAITS, LATEST_WAITS)):
        for horizon in range(len(HORIZONS)):
            out[FIRST_WAIT + group * len(HORIZONS) + horizon] = _log_odds(state.waits[row, horizon])


@compiled_in_place
def _log_odds(share: float) -> float:
    return float(log2((share + 0.02) / (1.02 - share)) * 0.4)
