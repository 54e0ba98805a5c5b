"""Runs the forecaster and its baselines over overlaid phone-days, as `protocol` lays down."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from nextcast.models.batch import EventBatch
from nextcast.models.compiled import Array
from nextcast.models.demand import baselines
from nextcast.models.demand.bands import TOTAL
from nextcast.models.demand.channels import HORIZON_COUNT, NOW, by_class
from nextcast.models.demand.phone_days import TEST_DAY, overlay
from nextcast.models.demand.protocol import DAY_MINUTES, MINUTE_MS
from nextcast.models.demand.records import HORIZON_MINUTES
from nextcast.models.demand.settings import DemandSettings
from nextcast.models.demand.timeline import Timeline
from nextcast.models.demand.usage import Usage, joined, usage_of
from nextcast.models.engine.engine import Engine
from nextcast.models.engine.model import Model
from nextcast.models.errors import NextcastError
from nextcast.models.events import Kind

NEXTCAST, WITH_SCORER, WITHOUT_PREDICTIONS = (
    "Nextcast",
    "Nextcast, frequency-recency for the LSTM",
    "Nextcast, no predictions",
)
LAST_WINDOW, HOLD = "Last window", "Hold the screens"
BASELINES = (LAST_WINDOW, "Same time yesterday", "Holt-Winters", HOLD)
SMOOTHED = "Yesterday, smoothed"

_START, _END = TEST_DAY * DAY_MINUTES, (TEST_DAY + 1) * DAY_MINUTES
_ORIGINS = np.arange(_START, _END - HORIZON_MINUTES[-1] + 1)


class Backtest(NamedTuple):
    """The network's downlink in bit/s, from each minute of the test day until 23:00."""

    phones: int
    subscribers: int
    has_bytes: bool
    actual: Array  # [origin, horizon]
    bands: dict[str, Array]  # [origin, horizon, MEAN to P90] by variant of the forecaster
    baselines: dict[str, Array]  # [origin, horizon]


def backtest(
    batches: Iterable[EventBatch], models: Mapping[Kind, Model], settings: DemandSettings
) -> Backtest:
    with_model, with_scorer, local_times = _predict(batches, models)
    days = overlay(with_model, local_times)
    series, held, bands = forecast_days(days.usage, settings)
    actual = baselines.ahead(series, _ORIGINS)
    if not actual.any(0).all():
        raise NextcastError("the later days of these logs come to no traffic at these rates")
    blind = days.usage._replace(rows=days.usage.rows.copy())
    blind.rows["p"] = blind.rows["within"] = 0
    variants = {
        NEXTCAST: bands,
        WITH_SCORER: forecast_days(overlay(with_scorer, local_times).usage, settings)[2],
        WITHOUT_PREDICTIONS: forecast_days(blind, settings)[2],
    }
    methods = baselines.last_window, baselines.yesterday, baselines.holt_winters
    simple = dict(zip(BASELINES, (method(series, _ORIGINS) for method in methods), strict=False))
    simple[HOLD] = np.repeat(held[:, None], HORIZON_COUNT, 1)
    simple[SMOOTHED] = baselines.smoothed_yesterday(series, _ORIGINS)
    has_bytes = bool((with_model.rows["bytes"] >= 0).any())
    return Backtest(days.phones, days.subscribers, has_bytes, actual, variants, simple)


def _predict(
    batches: Iterable[EventBatch], models: Mapping[Kind, Model]
) -> tuple[Usage, Usage, Array]:
    """Usage under the models and under the scorer, each phone on its own true timeline."""
    engines = {kind: (Engine(kind, model), Engine(kind)) for kind, model in models.items()}
    parts: tuple[list[Usage], list[Usage]] = [], []
    local_times = [np.zeros(0, np.int64)]
    for whole in batches:
        for kind, pair in engines.items():
            if not len(batch := whole.of_kind(kind)):
                continue
            for engine, usages in zip(pair, parts, strict=True):
                usage, counted = usage_of(batch, engine.step(batch), kind == "contact")
                usages.append(usage)
            local = batch.numbers["time"] + batch.numbers["utc_offset"] * MINUTE_MS
            local_times.append(local[counted])
    apps = [app for usage in parts[0] for app in usage.apps]
    with_model, with_scorer = (Usage(joined([u.rows for u in part]), [], apps) for part in parts)
    return with_model, with_scorer, np.concatenate(local_times)


def forecast_days(usage: Usage, settings: DemandSettings) -> tuple[Array, Array, Array]:
    """Each minute's downlink; and by origin, the downlink at that instant and the bands."""
    timeline = Timeline(settings)
    timeline.add(usage)
    series, held = np.zeros(_END + 1), np.zeros(_END + 1)
    bands = np.zeros((_END + 1, HORIZON_COUNT, 4))
    for end in (_START, _END):
        for outlook in timeline.close_until(end):
            now = outlook.minute
            series[now - 1] = by_class(outlook.used)[-1, :, 0].sum()
            bands[now] = outlook.bands[-1, :, TOTAL, 0]
            held[now] = by_class(outlook.expected)[-1, NOW, :, 0].sum()
        # One phone's later days run side by side, so what it does on one must not teach another.
        timeline.forecaster.learns_from_phones = False
    return series, held[_ORIGINS], bands[_ORIGINS]
