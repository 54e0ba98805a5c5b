"""A backtest's figures, with confidence intervals from a block bootstrap over the day."""

import msgspec
import numpy as np

from nextcast.models.compiled import Array
from nextcast.models.demand.backtest import (
    BASELINES,
    LAST_WINDOW,
    NEXTCAST,
    WITHOUT_PREDICTIONS,
    Backtest,
)
from nextcast.models.demand.bands import LEVELS, MEAN, P10, P50, P90
from nextcast.models.demand.protocol import BOOTSTRAP_BLOCK_MINUTES, BOOTSTRAP_SAMPLES
from nextcast.models.demand.records import HORIZON_MINUTES

BY_MEAN = "Nextcast, mean for p50"


class Figure(msgspec.Struct, frozen=True):
    """A percentage and its 95% confidence interval."""

    value: float
    low: float
    high: float


class MethodScores(msgspec.Struct, frozen=True):
    """Pinball loss is averaged over the three quantiles, as a percentage of mean traffic."""

    wape: Figure
    pinball: Figure
    coverage: Figure | None  # of p10 to p90
    gain: Figure  # by how much Nextcast's WAPE is lower than this method's


class HorizonScores(msgspec.Struct, frozen=True):
    minutes: int
    methods: dict[str, MethodScores]
    best_baseline: str
    lstm_share: Figure  # of the gain over the last window, the part lost without predictions


def score(result: Backtest) -> list[HorizonScores]:
    draws = _draws(len(result.actual))
    return [_score(result, horizon, draws) for horizon in range(len(HORIZON_MINUTES))]


def _score(result: Backtest, horizon: int, draws: Array) -> HorizonScores:
    actual = result.actual[:, horizon]
    points = {name: bands[:, horizon, P50] for name, bands in result.bands.items()}
    quantiles = {name: bands[:, horizon, P10:] for name, bands in result.bands.items()}
    points[BY_MEAN] = result.bands[NEXTCAST][:, horizon, MEAN]
    quantiles[BY_MEAN] = quantiles[NEXTCAST]
    for name, forecasts in result.baselines.items():
        # A baseline has no band, so it is given the best fixed one in hindsight.
        points[name] = point = forecasts[:, horizon]
        quantiles[name] = np.maximum(point[:, None] + np.quantile(actual - point, LEVELS), 0)
    errors = {name: draws @ np.abs(point - actual) for name, point in points.items()}
    traffic, own = draws @ actual, errors[NEXTCAST]
    methods = {}
    for name, band in quantiles.items():
        short, levels = actual[:, None] - band, np.array(LEVELS)
        pinball = np.maximum(levels * short, (levels - 1) * short).mean(1)
        inside = (band[:, 0] <= actual.round()) & (actual.round() <= band[:, P90 - P10])
        methods[name] = MethodScores(
            wape=_figure(errors[name], traffic),
            pinball=_figure(draws @ pinball, traffic),
            coverage=_figure(draws @ inside, draws.sum(1)) if name in result.bands else None,
            gain=_figure(errors[name] - own, errors[name]),
        )
    best = min(BASELINES, key=lambda name: errors[name][0])
    share = _figure(errors[WITHOUT_PREDICTIONS] - own, errors[LAST_WINDOW] - own)
    return HorizonScores(HORIZON_MINUTES[horizon], methods, best, share)


def _draws(origins: int) -> Array:
    """How often each origin is drawn, [sample, origin]. The first sample is the day as it was."""
    blocks = -(-origins // BOOTSTRAP_BLOCK_MINUTES)
    starts = np.random.default_rng(0).integers(origins, size=(BOOTSTRAP_SAMPLES, blocks, 1))
    drawn = (starts + np.arange(BOOTSTRAP_BLOCK_MINUTES)).reshape(len(starts), -1) % origins
    counts = [np.bincount(sample[:origins], minlength=origins) for sample in drawn]
    return np.array([np.ones(origins), *counts])


def _figure(part: Array, whole: Array) -> Figure:
    ratios = 100 * np.divide(part, whole, out=np.zeros(len(part)), where=whole != 0)
    low, high = np.percentile(ratios[1:], (2.5, 97.5))
    return Figure(*(round(float(value), 2) for value in (ratios[0], low, high)))
