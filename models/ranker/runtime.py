"""Serving the ranker: each user's events in a batch go through the LSTM as one sequence."""

import numpy as np

from nextcast.models.compiled import Array, compiled, compiled_in_place, copy_into
from nextcast.models.engine.features import FEATURE_VERSION
from nextcast.models.engine.model import Scores, Vocabulary
from nextcast.models.engine.observe import View
from nextcast.models.engine.state import INPUTS, KEPT_INPUTS, UNITS
from nextcast.models.errors import NextcastError
from nextcast.models.model_file import ModelFile
from nextcast.models.onnx_graph import load_graph

_EVENT = np.dtype([("row", "i8"), ("stepped", "i8"), ("input", "u1", (INPUTS,))])  # as in MOMENT
# Rows of a plan: the events' positions, user by user; those of the steps alone; and for each
# user, where their next step is among those, and how many they have left.
_BY_USER, _STEPS, _NEXT_STEP, _STEPS_LEFT = range(4)


class Ranker:
    reads_states = False

    def __init__(self, file: ModelFile) -> None:
        if file.settings["features"] != FEATURE_VERSION:
            raise NextcastError(
                f"the model needs feature version {file.settings['features']}, and this release "
                f"computes {FEATURE_VERSION}; upgrade Nextcast or train the model again"
            )
        self.kind, self.version = file.kind, file.version
        self.handover: int = file.settings["handover"]
        self.fingerprint = file.tensors["fingerprint"]
        popular: dict[str, float] = file.settings["popular"]
        self.vocabulary = Vocabulary(sorted(popular, key=lambda app: -popular[app]))
        self._suggested = np.arange(len(popular))[None]
        self._shares = np.array([[popular[app] for app in self.vocabulary.names]], np.float32)
        self._memory = load_graph(file.tensors["memory.onnx"])
        self._heads = load_graph(file.tensors["heads.onnx"])

    def adopt(self, states: Array, rows: Array) -> None:
        self._advance(states, _restart(states, rows))

    def score(self, view: View, states: Array, advance: bool) -> Scores:
        moments = view.moments
        hidden = self._advance(states, moments) if advance else states["hidden"][moments["row"]]
        inputs = {"hidden": hidden, "context": view.context, "candidates": view.candidates}
        chances, within = self._heads(inputs)
        return Scores(chances, within, self._suggested, self._shares)

    def _advance(self, states: Array, events: Array) -> Array:
        """Step the LSTM through events with the fields of _EVENT. Returns its output after each."""
        hidden = np.empty((len(events), UNITS), np.float32)
        plan, lengths = _plan(states, events, hidden)
        while lengths:
            # Sequences are cut into powers of two, so few calls serve any mix with no padding.
            length = 1 << lengths.bit_length() - 1
            lengths -= length
            inputs, before, cell = _gather(states, events, plan, length)
            outputs, cell = self._memory({"inputs": inputs, "hidden": before, "cell": cell})
            _scatter(states, events, plan, outputs, cell, hidden, not lengths)
        return hidden


@compiled
def _restart(states: Array, users: Array) -> Array:
    """Clear these users' hidden state, and list the inputs that their windows kept."""
    events, count = np.empty(len(users) * KEPT_INPUTS, _EVENT), 0
    for row in users:
        state = states[row]
        state.hidden[:] = state.cell[:] = 0
        for step in range(max(state.steps - KEPT_INPUTS, 0), state.steps):
            events[count].row, events[count].stepped = row, 1
            copy_into(state.inputs[step % KEPT_INPUTS], events[count].input)
            count += 1
    return events[:count]


@compiled
def _plan(states: Array, events: Array, hidden: Array) -> tuple[Array, int]:
    """Sort the events by user. Returns the plan, and all users' counts of steps or-ed."""
    plan = np.zeros((_STEPS_LEFT + 1, len(events)), np.int64)
    for position, event in enumerate(events):
        plan[_BY_USER, position] = event.row * len(events) + position
    plan[_BY_USER].sort()
    user, row, steps = -1, -1, 0
    for place in range(len(events)):
        position = plan[_BY_USER, place] = plan[_BY_USER, place] % len(events)
        if events[position].row != row:
            user, row = user + 1, events[position].row
            plan[_NEXT_STEP, user] = steps
        if events[position].stepped:
            plan[_STEPS, steps] = position
            plan[_STEPS_LEFT, user] += 1
            steps += 1
        else:  # `_scatter` corrects this if a step of the user's comes before it
            copy_into(states[row].hidden, hidden[position])
    lengths = 0
    for count in plan[_STEPS_LEFT]:
        lengths |= count
    return plan, lengths


@compiled
def _gather(states: Array, events: Array, plan: Array, length: int) -> tuple[Array, Array, Array]:
    """The next `length` inputs, and the state, of each user who has that many steps left."""
    users = 0
    for count in plan[_STEPS_LEFT]:
        users += count >= length
    inputs = np.empty((length, users, INPUTS), np.uint8)
    hidden, cell = np.empty((1, users, UNITS), np.float32), np.empty((1, users, UNITS), np.float32)
    column = 0
    for user in range(len(events)):
        if plan[_STEPS_LEFT, user] >= length:
            positions = plan[_STEPS, plan[_NEXT_STEP, user] :]
            for step in range(length):
                copy_into(events[positions[step]].input, inputs[step, column])
            state = states[events[positions[0]].row]
            copy_into(state.hidden, hidden[0, column])
            copy_into(state.cell, cell[0, column])
            column += 1
    return inputs, hidden, cell


@compiled_in_place
def _scatter(
    states: Array,
    events: Array,
    plan: Array,
    outputs: Array,
    cell: Array,
    hidden: Array,
    last: bool,
) -> None:
    length, column = len(outputs), 0
    for user in range(len(events)):
        if plan[_STEPS_LEFT, user] >= length:
            positions = plan[_STEPS, plan[_NEXT_STEP, user] :]
            for step in range(length):
                copy_into(outputs[step, column], hidden[positions[step]])
            state = states[events[positions[0]].row]
            copy_into(outputs[-1, column], state.hidden)
            copy_into(cell[0, column], state.cell)
            plan[_NEXT_STEP, user] += length
            plan[_STEPS_LEFT, user] -= length
            column += 1
    for place in range(1, len(events) if last else 0):
        position, before = plan[_BY_USER, place], plan[_BY_USER, place - 1]
        if not events[position].stepped and events[position].row == events[before].row:
            copy_into(hidden[before], hidden[position])
