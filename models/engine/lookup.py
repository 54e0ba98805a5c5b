"""A prediction for a later moment than the user's last event, with a reason for each item."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from nextcast.models.batch import NUMBERS, split_time
from nextcast.models.compiled import Array
from nextcast.models.engine.ahead import with_apps_ahead
from nextcast.models.engine.clock import clock_at
from nextcast.models.engine.identity import user_hashes
from nextcast.models.engine.observe import View, look
from nextcast.models.engine.passes import Passes, workspace
from nextcast.models.engine.render import LONGEST_RECORD, OUTCOME
from nextcast.models.engine.state import (
    FOLLOWS,
    FOLLOWS_PAIR,
    FREQUENT,
    MISSED,
    RECENT,
    SLOTS,
    WINDOW,
    State,
)
from nextcast.models.engine.step import Step
from nextcast.models.errors import NextcastError
from nextcast.models.predictions import Prediction
from nextcast.models.texts import pack

_REASONS = {
    FOLLOWS_PAIR: ("often follows the last two apps", "often called after the last two calls"),
    FOLLOWS: ("often follows the current app", "often called after the last contact"),
    RECENT: ("used recently", "in touch recently"),
    FREQUENT: ("used often", "in touch often"),
}


@dataclass(frozen=True, slots=True)
class Answer:
    prediction: Prediction
    reasons: list[str]  # the strongest simple evidence for each item of `next`


def answer(passes: Passes, copy: Array, user: str, time: datetime | int, ahead: bool) -> Answer:
    """`copy` is a throwaway array of the user's one state. Epoch times take their last offset."""
    if isinstance(time, datetime) and time.utcoffset() is None:
        raise NextcastError(
            "the time of asking has no zone; give it one, or pass epoch milliseconds"
        )
    milliseconds, utc_offset = split_time(time)
    if isinstance(time, int):
        utc_offset = int(copy["utc_offset"][0])
    numbers = np.zeros(1, NUMBERS)
    numbers["time"], numbers["utc_offset"] = milliseconds, utc_offset
    passes.adopt(copy, np.arange(1), np.arange(1))
    view, state = View.with_room_for(1, copy), copy[0]
    now, local_time = clock_at(state, milliseconds), milliseconds + utc_offset * 60_000
    features = view.candidates[0], view.context[0]
    look(state, now, local_time, passes.handover, view.moments[0], *features, workspace.scratch)
    last_event = int(state["window_id"][(state["windowed"] - 1) % WINDOW])
    view.moments["id"] = int(user_hashes(pack([user]))[0]), last_event << 32 ^ milliseconds
    outcomes, text = np.empty(1, OUTCOME), np.empty(LONGEST_RECORD, np.uint8)
    text, end = passes.predict(copy, view, False, numbers, pack([user]), outcomes, text, 0)
    step = Step(np.ones(1, bool), outcomes, text[:end])
    reasons = [_reason(state, slot) for slot in outcomes["choices"][0][step.keys[0] > 0]]
    if ahead:
        step = with_apps_ahead(passes, step, copy, numbers)
    return Answer(step.predictions()[0], reasons)


def _reason(state: State, slot: int) -> str:
    if slot >= SLOTS:
        return "popular with other users"
    if state["last_situation"][slot] == MISSED:
        return "their last call was missed"
    strongest = max(_REASONS, key=lambda expert: (state["expert"][expert, slot], expert))
    return _REASONS[strongest][state["calls"]]
