"""A phone's expected demand, as a weighted sum of terms. Each term is a factor times a vector."""

from typing import Any, NamedTuple

import numpy as np

from nextcast.models.compiled import Array, compiled_in_place, inlined
from nextcast.models.demand.catalogue import VOICE_APP
from nextcast.models.demand.channels import (
    CALLS_CHANNEL,
    CHANNELS,
    HORIZON_COUNT,
    MEASURE_OF_CHANNEL,
    SCREENS_CHANNEL,
)
from nextcast.models.demand.phones import HABIT_KEPT, RECENT_KEPT
from nextcast.models.demand.pricing import write_rates
from nextcast.models.demand.protocol import SECOND_MS
from nextcast.models.demand.records import HORIZON_MINUTES
from nextcast.models.demand.usage import NEXT_APPS
from nextcast.models.demand.vectors import add_product, set_scaled
from nextcast.models.demand.waits import lasting, not_yet, usual_dwell

(
    STAYS,  # the app on screen, for as long as such apps usually stay on this phone
    NO_SWITCH,  # the same app, by the predicted chance of no switch
    NEXT_APP,  # the predicted next apps, by the chance of a switch
    NEXT_SESSION,  # the same while the screen is off
    IN_CALL,  # a voice call in progress
    NEXT_CALL,  # a voice call, by its predicted chance
    # These four fill the time that STAYS leaves, since a screen shows one app at a time.
    RECENT,  # the phone's last few minutes
    HABIT,  # its last few days, scaled to the time of day
    HOUR_ON,  # an average phone at this time of day, while the screen is on
    HOUR_OFF,  # and while it is off
) = range(TERMS := 10)
_SCREEN, _NEXT, _VOICE, _RECENT, _HABIT, _HOUR = range(6)  # vectors; one _HOUR for each horizon
_VECTOR_OF_TERM = (_SCREEN, _SCREEN, _NEXT, _NEXT, _VOICE, _VOICE, _RECENT, _HABIT, _HOUR, _HOUR)

_STRANGER = 0.05  # added to familiarity, so that a phone's first hours do not pass for its habit
_CALL_MEDIAN = 120.0  # seconds


class Moment(NamedTuple):
    """What all phones' terms share at the end of a minute, and room for one phone's own."""

    time: int
    apps: Array
    prices: Array  # [app, channel]: the demand of one screen on each app
    call: Array  # [channel]: that of one voice call
    busyness: Array  # [horizon]: this time of day over the day's mean
    vectors: Array  # [vector, channel]
    factors: Array  # [horizon, term]


def moment_at(time: int, apps: Array, hour: Array, busyness: Array) -> Moment:
    """`hour` [horizon, channel] is an average phone's demand at this time of day."""
    prices = np.zeros((len(apps), CHANNELS), np.float32)
    write_rates(apps, prices)
    vectors = np.zeros((_HOUR + HORIZON_COUNT, CHANNELS), np.float32)
    vectors[_VOICE], vectors[_HOUR:] = prices[VOICE_APP], hour
    prices[:, SCREENS_CHANNEL] = vectors[_VOICE, CALLS_CHANNEL] = 1
    factors = np.zeros((HORIZON_COUNT, TERMS), np.float32)
    return Moment(time, apps, prices, vectors[_VOICE], busyness, vectors, factors)


@inlined
def add_expected(phone: Any, moment: Moment, weights: Array, expected: Array) -> None:
    """Add to `expected` [horizon, channel], with `weights` [horizon, term, channel]."""
    _describe(phone, moment)
    for horizon in range(HORIZON_COUNT):
        for term in range(TERMS):
            factor = moment.factors[horizon, term]
            if factor:
                vector = moment.vectors[_vector_of(term, horizon)]
                add_product(expected[horizon], factor, (weights[horizon, term], vector))


@compiled_in_place
def write_terms(phones: Array, rows: Array, moment: Moment, out: Array) -> None:
    """Add these phones' unweighted terms to `out` [phone, horizon, measure, term]."""
    for index in range(len(rows)):
        _describe(phones[rows[index]], moment)
        for horizon in range(HORIZON_COUNT):
            for term in range(TERMS):
                factor = moment.factors[horizon, term]
                vector = moment.vectors[_vector_of(term, horizon)]
                for channel in range(CHANNELS):
                    measure = MEASURE_OF_CHANNEL[channel]
                    out[index, horizon, measure, term] += factor * vector[channel]


@compiled_in_place
def _vector_of(term: int, horizon: int) -> int:
    return _HOUR + horizon if term >= HOUR_ON else _VECTOR_OF_TERM[term]


@inlined
def _describe(phone: Any, moment: Moment) -> None:
    vectors, prices = moment.vectors, moment.prices
    set_scaled(vectors[_SCREEN], 1, prices[phone.app])
    set_scaled(vectors[_NEXT], phone.p[0], prices[phone.next[0]])
    for place in range(1, NEXT_APPS):
        add_product(vectors[_NEXT], phone.p[place], (prices[phone.next[place]],))
    set_scaled(vectors[_RECENT], (1 - RECENT_KEPT) / RECENT_KEPT, phone.recent[:])
    set_scaled(vectors[_HABIT], 1, phone.habit[:])
    for horizon in range(HORIZON_COUNT):
        for term in range(TERMS):
            moment.factors[horizon, term] = 0
    _screen_factors(phone, moment)
    if phone.call_from:
        _call_factors(phone, moment.time, moment.factors)


@inlined
def _screen_factors(phone: Any, moment: Moment) -> None:
    now = moment.time
    left, waited = (phone.screen_until - now) / SECOND_MS, (now - phone.app_predicted) / SECOND_MS
    no_switch = not_yet(phone.app_within[:], waited)
    habit = (1 - HABIT_KEPT) / (phone.familiarity + _STRANGER)
    for horizon in range(HORIZON_COUNT):
        span, out = 60.0 * HORIZON_MINUTES[horizon], moment.factors[horizon]
        switch = 1 - not_yet(phone.app_within[:], waited + span / 2) / no_switch
        if left > 0:
            shown = (now - phone.screen_from) / SECOND_MS
            median = shown + usual_dwell(phone, moment.apps[phone.app])
            out[STAYS] = lasting(median, min(span, left)) / span
            out[NO_SWITCH] = (1 - switch) * min(span, left) / span
            out[NEXT_APP], out[HOUR_ON] = switch, 1 - out[STAYS]
        else:
            out[NEXT_SESSION], out[HOUR_OFF] = switch, 1
        out[RECENT] = 1 - out[STAYS]
        out[HABIT] = (1 - out[STAYS]) * habit * moment.busyness[horizon]


@compiled_in_place
def _call_factors(phone: Any, now: int, factors: Array) -> None:
    waited = (now - phone.call_from) / SECOND_MS
    no_call = not_yet(phone.call_within[:], waited)
    for horizon in range(HORIZON_COUNT):
        minutes, out = HORIZON_MINUTES[horizon], factors[horizon]
        span = 60.0 * minutes
        out[NEXT_CALL] = (1 - not_yet(phone.call_within[:], waited + span) / no_call) / minutes
        if now < phone.call_until:
            out[IN_CALL] = lasting(waited + _CALL_MEDIAN, span) / span
