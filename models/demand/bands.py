"""Quantiles around a mean, moved online until they cover what they should.

Traffic is taken to follow a gamma distribution, whose cube root is close to normal (Wilson and
Hilferty). Each quantile is a score on that normal scale, and descends River's pinball loss.
"""

import math

import numpy as np
from river import optim

from nextcast.models.compiled import Array, compiled, compiled_in_place
from nextcast.models.demand.channels import (
    CLASS_COUNT,
    HORIZON_COUNT,
    LINK_COUNT,
    NOW,
    OPEN_LESSONS,
    grown,
    lesson_slot,
)
from nextcast.models.demand.records import HORIZON_MINUTES

LEVELS = (0.1, 0.5, 0.9)
MEAN, P10, P50, P90 = range(4)  # the last axis of a band
CELLS, NETWORK = range(2)  # each has scores of its own; the pool takes the network's
SAMPLED_SCOPES = 256  # for each lesson
TOTAL = CLASS_COUNT  # after the classes

_LOSSES = [optim.losses.Quantile(level) for level in LEVELS]
_START = (-1.28, 0.0, 1.28)
_LEARNING_RATES = (0.02, 0.004, 0.02)  # the median of an ordinary day needs no chasing
_CHANCE = (0.2, 0.28, 0.3)  # by horizon: variance over the mean times one stream's rate
_COMMON = 0.03**2
_DOUBT = np.array([0.15, 0.3, 0.6]) ** 2  # at the start, while phones are still being met
_DOUBT_MINUTES = 120
_WIDEST = 4.0  # relative variance, past which the approximation fails
# The likeliest outcome is that no stream starts or stops, which draws the median to the traffic of
# this instant. The skew from starts and stops can move it only by a fraction of one stream.
_HOLD = 0.4  # times the variance over the mean
_SHAPE = (HORIZON_COUNT, CLASS_COUNT + 1, LINK_COUNT)


class Bands:
    """Scopes are numbered as the cells are, but number zero is the network."""

    def __init__(self) -> None:
        self.scores = np.tile(_START, (2, *_SHAPE, 1))
        self.age = np.zeros(1)  # in minutes
        self.carried = np.zeros((0, *_SHAPE[1:]))  # by scope, the sum of its minutes' bit/s
        self.minutes = np.full(OPEN_LESSONS, -1)
        self.sizes = np.zeros(OPEN_LESSONS, np.int64)
        self.scopes = np.zeros((OPEN_LESSONS, SAMPLED_SCOPES), np.int64)
        self.carried_then = np.zeros((OPEN_LESSONS, SAMPLED_SCOPES, *_SHAPE[1:]))
        self.shapes = np.zeros((OPEN_LESSONS, SAMPLED_SCOPES, *_SHAPE, 3), np.float32)

    def observe(self, traffic: Array) -> None:
        """Take the minute that has ended, [scope, class or total, link]."""
        self.age += 1
        self.carried = grown(self.carried, len(traffic))
        self.carried[: len(traffic)] += traffic

    def common(self) -> Array:
        """The relative variance, by horizon, that no number of users averages out."""
        common: Array = _COMMON + _DOUBT * math.exp(-self.age[0] / _DOUBT_MINUTES)
        return common

    def around(self, shapes: Array, cells: int) -> Array:
        """[scope, horizon, class or total, link, MEAN to P90]. The first scopes are cells."""
        return _bands(shapes, self.scores, cells)

    def open_lesson(self, minute: int, scopes: Array, shapes: Array) -> None:
        """Note these scopes' forecasts, the network's last."""
        slot, size = lesson_slot(minute), len(scopes)
        self.minutes[slot], self.sizes[slot], self.scopes[slot, :size] = minute, size, scopes
        self.carried_then[slot, :size], self.shapes[slot, :size] = self.carried[scopes], shapes

    def learn(self, minute: int) -> None:
        """Learn from each horizon that ends now."""
        for horizon, length in enumerate(HORIZON_MINUTES):
            slot = lesson_slot(minute - length)
            if self.minutes[slot] != minute - length:
                continue
            size = self.sizes[slot]
            carried = self.carried[self.scopes[slot, :size]] - self.carried_then[slot, :size]
            mean, root, _ = np.moveaxis(self.shapes[slot, :size, horizon], -1, 0)
            known = mean >= 1
            outcomes = (np.cbrt(carried / length / np.maximum(mean, 1)) - 1 + root**2) / root
            self._descend(self.scores[NETWORK, horizon], outcomes[-1:], known[-1:])
            if size > 1:
                self._descend(self.scores[CELLS, horizon], outcomes[:-1], known[:-1])

    @staticmethod
    def _descend(scores: Array, outcomes: Array, known: Array) -> None:
        scale = 1 / math.sqrt(len(outcomes))
        for level, loss in enumerate(_LOSSES):
            gradients = loss.gradient(outcomes, scores[..., level]) * known
            scores[..., level] -= _LEARNING_RATES[level] * scale * gradients.sum(0)
        scores.sort()


@compiled
def shapes_of(expected: Array, streams: Array, scales: Array, common: Array) -> Array:
    """[scope, horizon, class or total, link]: the mean, its cube root's spread, traffic now.

    `streams` [class, link] is one stream's usual bit/s; `scales` [scope, link] multiplies it.
    """
    shapes = np.empty((len(expected), *_SHAPE, 3), np.float32)
    for scope in range(len(expected)):
        for horizon in range(HORIZON_COUNT):
            for link in range(LINK_COUNT):
                total = spread = held = 0.0
                for kind in range(CLASS_COUNT):
                    mean = expected[scope, horizon, kind * LINK_COUNT + link]
                    variance = mean * streams[kind, link] * scales[scope, link] * _CHANCE[horizon]
                    shapes[scope, horizon, kind, link, 0] = mean
                    shapes[scope, horizon, kind, link, 1] = _root(mean, variance, common[horizon])
                    now = expected[scope, NOW, kind * LINK_COUNT + link]
                    shapes[scope, horizon, kind, link, 2] = now
                    total, spread, held = total + mean, spread + variance, held + now
                shapes[scope, horizon, TOTAL, link, 0] = total
                shapes[scope, horizon, TOTAL, link, 1] = _root(total, spread, common[horizon])
                shapes[scope, horizon, TOTAL, link, 2] = held
    return shapes


@compiled_in_place
def _root(mean: float, variance: float, common: float) -> float:
    return math.sqrt(min(variance / (mean * mean + 1) + common, _WIDEST)) / 3


@compiled
def _bands(shapes: Array, scores: Array, cells: int) -> Array:
    flat = shapes.reshape(len(shapes), -1, 3)
    levels = scores.reshape(2, -1, len(LEVELS))
    bands = np.empty((len(flat), flat.shape[1], 1 + len(LEVELS)), np.int64)
    for scope in range(len(flat)):
        group = CELLS if scope < cells else NETWORK
        for entry in range(flat.shape[1]):
            mean, root = flat[scope, entry, 0], flat[scope, entry, 1]
            bands[scope, entry, MEAN] = mean + 0.5
            for level in range(len(LEVELS)):
                cube_root = max(1 - root * root + levels[group, entry, level] * root, 0.0)
                bands[scope, entry, P10 + level] = mean * cube_root**3 + 0.5
            low, median, high = bands[scope, entry, P10:]
            reach = _HOLD * 9 * root * root * mean
            median += int(min(max(flat[scope, entry, 2] - median, -reach), reach))
            bands[scope, entry, P50] = min(max(median, low), high)
    return bands.reshape(len(flat), *_SHAPE, 1 + len(LEVELS))
