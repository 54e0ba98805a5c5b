"""Decides whether a candidate beats the current model."""

from collections.abc import Iterable

import numpy as np

from nextcast.models.batch import EventBatch
from nextcast.models.engine.engine import Engine
from nextcast.models.engine.model import Model
from nextcast.models.store.records import Trial
from nextcast.stream_app.lifecycle.ranks import OUTCOMES, RECIPROCAL, accuracy

MIN_TARGETS = 200
MIN_STANDARD_ERRORS = 2.0


def run_trial(candidate: Model, current: Model, split: Iterable[tuple[EventBatch, bool]]) -> Trial:
    """Serve the events with both models as a worker would, and score the held-out ones."""
    engines = Engine(candidate.kind, candidate), Engine(current.kind, current)
    pairs = np.zeros((OUTCOMES, OUTCOMES), np.int64)  # [candidate's rank, current's rank]
    for batch, held_out in split:
        new, old = (engine.step(batch).rank for engine in engines)
        if held_out:
            np.add.at(pairs, (new[new >= 0], old[new >= 0]), 1)
    targets = int(pairs.sum())
    shares, gains = pairs / max(targets, 1), RECIPROCAL[:, None] - RECIPROCAL
    variance = (shares * (gains - (shares * gains).sum()) ** 2).sum()
    return Trial(
        against=current.version,
        targets=targets,
        candidate=accuracy(pairs.sum(axis=1)),
        current=accuracy(pairs.sum(axis=0)),
        standard_error=float(np.sqrt(variance / max(targets, 1))),
    )


def verdict(trial: Trial) -> tuple[bool, str]:
    """Whether the candidate won, and why."""
    if (targets := trial.targets) < MIN_TARGETS:
        return False, f"{targets} held-out targets are too few to judge; it takes {MIN_TARGETS}"
    new, old = trial.candidate.mean_reciprocal_rank, trial.current.mean_reciprocal_rank
    figures = (
        f"mean reciprocal rank {new:.4f} against {old:.4f} for {trial.against}"
        f" on {targets:,} later targets"
    )
    if new <= old:
        return False, f"no better: {figures}"
    if new - old <= MIN_STANDARD_ERRORS * (error := trial.standard_error):
        return False, f"the gain may be chance (standard error {error:.4f}): {figures}"
    return True, figures
