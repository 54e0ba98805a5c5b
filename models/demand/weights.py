"""The terms' weights, fitted online to what sampled phones went on to do."""

import numpy as np

from nextcast.models.compiled import Array, compiled_in_place
from nextcast.models.demand import terms
from nextcast.models.demand.channels import (
    CALLS,
    HORIZON_COUNT,
    MEASURE_OF_CHANNEL,
    MEASURES,
    OPEN_LESSONS,
    lesson_slot,
)
from nextcast.models.demand.records import HORIZON_MINUTES
from nextcast.models.demand.terms import TERMS

SAMPLED_PHONES = 512  # for each lesson
_MEMORY = 200_000  # samples
_MEMORY_LESSONS = 8000  # about four weeks, for small populations
_START_SAMPLES = 100  # the starting weights count for as much as so many
_SWEEPS = 3  # of coordinate descent after each lesson

_START = np.zeros((HORIZON_COUNT, MEASURES, TERMS))
for _term, _by_horizon in {
    terms.STAYS: (0.7, 0.6, 0.5),
    terms.NO_SWITCH: (0.2, 0.15, 0.15),
    terms.NEXT_APP: (0.3, 0.3, 0.3),
    terms.NEXT_SESSION: (0.1, 0.1, 0.1),
    terms.IN_CALL: (1.0, 1.0, 1.0),
    terms.NEXT_CALL: (0.5, 0.5, 0.5),
    terms.RECENT: (0.2, 0.2, 0.15),
    terms.HABIT: (0.05, 0.1, 0.25),
    terms.HOUR_ON: (0.3, 0.35, 0.4),
    terms.HOUR_OFF: (0.1, 0.25, 0.5),
}.items():
    _START[:, :, _term] = np.array(_by_horizon)[:, None]
_START[:, CALLS, terms.IN_CALL] = 0
_START[:, CALLS, terms.HOUR_ON] = _START[:, CALLS, terms.HOUR_OFF] = 0.5


class TermWeights:
    """Non-negative least squares for each horizon and measure, drawn towards starting weights."""

    def __init__(self) -> None:
        self.values = _START.copy()
        self.gram = np.zeros((HORIZON_COUNT, MEASURES, TERMS, TERMS))
        self.moments = np.zeros((HORIZON_COUNT, MEASURES, TERMS))
        self.samples = np.zeros(HORIZON_COUNT)
        # Lessons whose outcomes are still to come.
        self.minutes = np.full(OPEN_LESSONS, -1)
        self.sizes = np.zeros(OPEN_LESSONS, np.int64)
        self.rows = np.zeros((OPEN_LESSONS, SAMPLED_PHONES), np.int64)
        self.totals = np.zeros((OPEN_LESSONS, SAMPLED_PHONES, MEASURES))
        self.terms = np.zeros((OPEN_LESSONS, SAMPLED_PHONES, *self.moments.shape), np.float32)

    def by_channel(self) -> Array:
        """[horizon, term, channel]"""
        return np.ascontiguousarray(self.values[:, MEASURE_OF_CHANNEL].swapaxes(1, 2), np.float32)

    def open_lesson(self, minute: int, phones: Array, rows: Array) -> Array:
        """Note these phones. Returns the blank array into which their terms go."""
        slot, size = lesson_slot(minute), len(rows)
        self.minutes[slot], self.sizes[slot], self.rows[slot, :size] = minute, size, rows
        self.totals[slot, :size] = phones["total"][rows]
        self.terms[slot, :size] = 0
        return self.terms[slot, :size]

    def learn(self, minute: int, phones: Array) -> None:
        """Learn from each horizon that ends now."""
        for horizon, length in enumerate(HORIZON_MINUTES):
            slot = lesson_slot(minute - length)
            if self.minutes[slot] != minute - length:
                continue
            size = self.sizes[slot]
            kept = 1 - max(size / _MEMORY, 1 / _MEMORY_LESSONS)
            gram, moments = self.gram[horizon], self.moments[horizon]
            gram *= kept
            moments *= kept
            lesson = self.rows[slot, :size], self.totals[slot], self.terms[slot]
            added = _add_samples(phones, *lesson, minute - length, horizon, gram, moments)
            self.samples[horizon] = samples = kept * self.samples[horizon] + added
            _descend(gram, moments, _START[horizon], samples, self.values[horizon])


@compiled_in_place
def _add_samples(
    phones: Array,
    rows: Array,
    totals: Array,
    sampled: Array,
    opened: int,
    horizon: int,
    gram: Array,
    moments: Array,
) -> int:
    added = 0
    for index in range(len(rows)):
        phone = phones[rows[index]]
        # The user has been forgotten since, or was too new for their terms to mean much.
        if not phone.last_arrival or phone.joined > opened - HORIZON_MINUTES[horizon]:
            continue
        added += 1
        for measure in range(MEASURES):
            outcome = (phone.total[measure] - totals[index, measure]) / HORIZON_MINUTES[horizon]
            values = sampled[index, horizon, measure]
            for term in range(TERMS):
                moments[measure, term] += values[term] * outcome
                for other in range(TERMS):
                    gram[measure, term, other] += np.float64(values[term]) * values[other]
    return added


@compiled_in_place
def _descend(gram: Array, moments: Array, start: Array, samples: float, weights: Array) -> None:
    for _ in range(_SWEEPS):
        for measure in range(MEASURES):
            for term in range(TERMS):
                own = gram[measure, term, term]
                if own <= 0:
                    continue
                pull = own * _START_SAMPLES / samples
                rest = moments[measure, term] + pull * start[measure, term]
                for other in range(TERMS):
                    rest -= gram[measure, term, other] * weights[measure, other] * (other != term)
                weights[measure, term] = max(rest / (own + pull), 0.0)
