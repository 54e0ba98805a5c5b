"""`evaluate --demand`: the backtest as JSON, tables and charts."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
import numpy as np

from nextcast.models.batch import EventBatch
from nextcast.models.demand.backtest import BASELINES, NEXTCAST, Backtest, backtest
from nextcast.models.demand.bands import P10, P50, P90
from nextcast.models.demand.scores import Figure, HorizonScores, score
from nextcast.models.demand.settings import DemandSettings
from nextcast.models.engine.model import Model
from nextcast.models.evaluation.report import Chart, Section, Series, Table
from nextcast.models.events import Kind

_MEASURES = {
    "wape": ("WAPE, %", "Nextcast's point forecast is its p50."),
    "gain": ("Nextcast's WAPE is lower by, %", ""),
    "pinball": (
        "Pinball loss, % of mean traffic",
        "Averaged over p10, p50 and p90. A baseline's band is the best fixed one in hindsight.",
    ),
    "coverage": ("Outcomes between p10 and p90, %", ""),
}


def run_backtest(
    batches: Iterable[EventBatch], models: Mapping[Kind, Model], settings: DemandSettings
) -> tuple[dict[str, Any], list[Section]]:
    result = backtest(batches, models, settings)
    scores = score(result)
    summary = {
        "phones": result.phones,
        "subscribers": result.subscribers,
        "logs_hold_bytes": result.has_bytes,
        "models": {kind: model.version for kind, model in models.items()},
        "horizons": msgspec.to_builtins(scores),
    }
    rates = "rates learned on the earlier days" if result.has_bytes else "assumed rates"
    text = (
        f"Each of {result.subscribers} later days of {result.phones} phone(s) is a subscriber "
        "of one cell, fitted on as many earlier days. Brackets hold 95% confidence intervals. "
        f"{'' if result.has_bytes else 'These logs hold no bytes. '}"
        f"The outcome is time on screen priced at {rates}, so this measures how well usage is "
        "forecast. Holt-Winters is given the smoothing that proves best on the test day."
    )
    tables = [_table(scores, measure) for measure in _MEASURES] + [_lstm_table(scores)]
    charts = [
        _wape_chart(scores),
        *(_day_chart(result, h, s.minutes) for h, s in enumerate(scores)),
    ]
    return summary, [Section("Downlink forecasts", text, [*tables, *charts])]


def _cell(figure: Figure) -> str:
    return f"{figure.value:.1f} ({figure.low:.1f} to {figure.high:.1f})"


def _columns(scores: list[HorizonScores]) -> list[str]:
    return [f"{horizon.minutes} min" for horizon in scores]


def _table(scores: list[HorizonScores], measure: str) -> Table:
    rows = []
    for name in scores[0].methods:
        figures = [getattr(horizon.methods[name], measure) for horizon in scores]
        if None not in figures and (name, measure) != (NEXTCAST, "gain"):
            rows.append([name, *map(_cell, figures)])
    title, note = _MEASURES[measure]
    return Table(title, ["Method", *_columns(scores)], rows, note)


def _lstm_table(scores: list[HorizonScores]) -> Table:
    row = ["Lost without predictions", *(_cell(horizon.lstm_share) for horizon in scores)]
    title = "The LSTM's share of the gain over the last window, %"
    return Table(title, ["", *_columns(scores)], [row])


def _wape_chart(scores: list[HorizonScores]) -> Chart:
    series = [
        Series(name, _columns(scores), [horizon.methods[name].wape.value for horizon in scores])
        for name in (NEXTCAST, *BASELINES)
    ]
    return Chart("Error by horizon", "Horizon", "WAPE, %", series)


def _day_chart(result: Backtest, horizon: int, minutes: int) -> Chart:
    hours = (np.arange(len(result.actual)) / 60).tolist()
    band = (result.bands[NEXTCAST][:, horizon].T / 1e6).tolist()
    series = [
        Series(NEXTCAST, hours, band[P50], band[P10], band[P90]),
        Series("Actual", hours, (result.actual[:, horizon] / 1e6).tolist()),
    ]
    return Chart(f"The next {minutes} minutes", "Hour of the test day", "Mbit/s", series)
