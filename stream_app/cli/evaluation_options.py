"""The options that say what `evaluate` compares, and how."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

import typer

from nextcast.models.errors import NextcastError
from nextcast.models.papers.settings import Direction, Settings, Weights, Window
from nextcast.stream_app.cli.option import option

if TYPE_CHECKING:
    from nextcast.models.evaluation.plan import Plan


def _scorer_option(name: str, help: str, least: float = 0) -> Any:
    def finite(value: float) -> float:
        if not math.isfinite(value):
            raise typer.BadParameter("give a finite number")
        return value

    return option(name, f"Frequency-recency: {help}", min=least, callback=finite)


@dataclass(frozen=True)
class EvaluationOptions:
    split: Annotated[
        Literal["current-model", "unseen-users", "last-tenth", "last-fifth"] | None,
        option(
            "split",
            "Test the current model as it is, or retrain for each fold of users or on the start of "
            "each user's log.  [default: the current model, unless it was trained on this log]",
        ),
    ] = None
    seed: Annotated[int, option("seed", "Seeds all training.", min=0, max=2**32 - 1)] = 0
    predictor: Annotated[
        list[str] | None,
        option("predictor", "Also run your own predictor; repeatable.", metavar="FILE.py:CLASS"),
    ] = None
    papers: Annotated[
        bool, option("papers", "Reproduce both papers. This trains networks, and takes minutes.")
    ] = False
    whatsnextapp: Annotated[bool, option("whatsnextapp", "Also train and test WhatsNextApp.")] = (
        False
    )
    all_variants: Annotated[
        bool,
        option("all-variants", "Run WhatsNextApp in three directions and five windows; slow."),
    ] = False
    next_ten: Annotated[bool, option("next-ten", "Also test the next ten apps.")] = False
    sweep: Annotated[
        bool, option("sweep", "Sweep frequency-recency's weights and windows, on any stream.")
    ] = False
    lsapp_records: Annotated[
        bool, option("lsapp-records", "Use LSApp's published protocol of 599,635 records.")
    ] = False
    frequency_weight: Annotated[
        float, _scorer_option("frequency-weight", "the weight of frequency.")
    ] = Weights.frequency
    recency_weight: Annotated[float, _scorer_option("recency-weight", "the weight of recency.")] = (
        Weights.recency
    )
    time_of_day_weight: Annotated[
        float, _scorer_option("time-of-day-weight", "the weight of the time of day.")
    ] = Weights.time_of_day
    training_days: Annotated[
        float, _scorer_option("training-days", "its training window.", 0.001)
    ] = Weights.training_days
    recency_hours: Annotated[
        float, _scorer_option("recency-hours", "its recency window.", 0.001)
    ] = Weights.recency_hours

    def plan(self, variant: Settings, announce: Callable[[str], None]) -> Plan:
        from nextcast.models.evaluation.plan import Plan
        from nextcast.models.evaluation.plugins import Plugin

        variants = [variant] if self.papers or self.whatsnextapp else []
        if self.all_variants:
            variants = [
                replace(variant, direction=direction, window=window)
                for direction in get_args(Direction)
                for window in get_args(Window)
            ]
        if not variants and variant != Settings():
            raise NextcastError("WhatsNextApp's options have no effect alone; add --whatsnextapp")
        weights = Weights(
            self.frequency_weight,
            self.recency_weight,
            self.time_of_day_weight,
            self.training_days,
            self.recency_hours,
        )
        return Plan(
            split=self.split,
            seed=self.seed,
            weights=weights,
            whatsnextapp=tuple(variants),
            both_splits=self.papers,
            next_ten=self.next_ten or self.papers,
            sweep=self.sweep,
            plugins=tuple(map(Plugin.load, self.predictor or ())),
            lsapp_records=self.lsapp_records,
            announce=announce,
        )
