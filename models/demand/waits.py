"""How long an app stays on screen, and how long until the next switch or call."""

import math
from typing import Any

import numpy as np

from nextcast.models.compiled import Array, compiled_in_place, inlined
from nextcast.models.demand.pricing import class_of
from nextcast.models.demand.records import CLASSES
from nextcast.models.predictions import HORIZONS

# Seconds on screen at a stretch, by class, until the app's own are known.
_LONG_DWELL = {"video": 900.0, "calls": 600.0, "games": 300.0}
_FIRST_DWELL = np.array([_LONG_DWELL.get(name, 120.0) for name in CLASSES])
_APP_DWELL_WEIGHT = 600.0  # seconds of a phone's own use, as which other phones' count
_LEAST_CHANCE = 1e-3


@compiled_in_place
def usual_dwell(phone: Any, app: Any) -> float:
    """The length of the stretch that a random moment on this app falls in, in seconds."""
    first, own = _FIRST_DWELL[class_of(app)], phone.dwell[class_of(app)]
    anyone = (app.dwell[1] + first * first) / (app.dwell[0] + first)
    return float((own[1] + _APP_DWELL_WEIGHT * anyone) / (own[0] + _APP_DWELL_WEIGHT))


@compiled_in_place
def lasting(median: float, span: float) -> float:
    """The expected seconds, out of `span`, of a wait with a heavy (Lomax) tail and this median."""
    return median * math.log1p(span / median)


@inlined
def not_yet(within: Array, seconds: float) -> float:
    """The chance that the predicted event has not come after so long. It is never zero."""
    start, before, chance = 0.0, 1.0, 1.0
    for knot in range(len(HORIZONS)):
        end, after = HORIZONS[knot], max(min(1.0 - within[knot], before), _LEAST_CHANCE)
        chance += (after - before) * min(max((seconds - start) * (1 / (end - start)), 0.0), 1.0)
        start, before = end, after
    return chance * math.sqrt(start / max(seconds, start)) if before < 1 else 1.0
