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
        self._advance(states, *_restart(states, rows))

    def score(self, view: View, states: Array, advance: bool) -> Scores:
        if advance:
            hidden = self._advance(states, *_steps_of(view.moments))
        else:
            hidden = states["hidden"][view.moments["row"]]
        inputs = {"hidden": hidden, "context": view.context, "candidates": view.candidates}
        chances, within = self._heads(inputs)
        return Scores(chances, within, self._suggested, self._shares)

    def _advance(self, states: Array, rows: Array, inputs: Array, stepped: Array) -> Array:
        """Step each row's LSTM where `stepped`. Returns the hidden state after each position."""
        hidden, order, runs, lengths = _plan(states, rows, stepped)
        while lengths:
            # Sequences are cut into powers of two, so few calls serve any mix with no padding.
            length = 1 << lengths.bit_length() - 1
            lengths -= length
            positions, block, before, cell = _gather(states, rows, inputs, order, runs, length)
            outputs, cell = self._memory({"inputs": block, "hidden": before, "cell": cell})
            _scatter(states, rows, positions, outputs, cell, hidden, order, stepped, not lengths)
        return hidden


@compiled
def _steps_of(moments: Array) -> tuple[Array, Array, Array]:
    rows, stepped = np.empty(len(moments), np.int64), np.empty(len(moments), np.bool_)
    inputs = np.empty((len(moments), INPUTS), np.uint8)
    for index in range(len(moments)):
        rows[index], stepped[index] = moments[index].row, moments[index].stepped
        copy_into(moments[index].input, inputs[index])
    return rows, inputs, stepped


@compiled
def _restart(states: Array, users: Array) -> tuple[Array, Array, Array]:
    """Clear these users' hidden state, and list the inputs that their windows kept."""
    rows = np.empty(len(users) * KEPT_INPUTS, np.int64)
    inputs, count = np.empty((len(rows), INPUTS), np.uint8), 0
    for row in users:
        state = states[row]
        state.hidden[:] = state.cell[:] = 0
        for step in range(max(state.steps - KEPT_INPUTS, 0), state.steps):
            rows[count] = row
            copy_into(state.inputs[step % KEPT_INPUTS], inputs[count])
            count += 1
    return rows[:count], inputs[:count], np.ones(count, np.bool_)


@compiled
def _plan(states: Array, rows: Array, stepped: Array) -> tuple[Array, Array, Array, int]:
    """Positions by user, each user's (start in that order, steps), and all step counts or-ed."""
    order = np.argsort(rows * len(rows) + np.arange(len(rows)))
    hidden = np.empty((len(rows), UNITS), np.float32)
    runs, users, lengths = np.zeros((len(rows), 2), np.int64), 0, 0
    for place, position in enumerate(order):
        if place == 0 or rows[position] != rows[order[place - 1]]:
            runs[users, 0] = place
            users += 1
        runs[users - 1, 1] += stepped[position]
        if not stepped[position]:
            copy_into(states[rows[position]].hidden, hidden[position])
    # Within a user's run, steps go first; `_scatter` fills in the other positions.
    steps_first = order.copy()
    for user in range(users):
        start, stop = runs[user, 0], runs[user + 1, 0] if user + 1 < users else len(rows)
        for position in order[start:stop]:
            steps_first[start] = position
            start += stepped[position]
        lengths |= runs[user, 1]
    return hidden, np.stack((order, steps_first)), runs[:users], lengths


@compiled
def _gather(
    states: Array, rows: Array, inputs: Array, order: Array, runs: Array, length: int
) -> tuple[Array, Array, Array, Array]:
    """The next `length` steps of each user whose count of steps has that bit."""
    users = np.arange(len(runs))[runs[:, 1] & length != 0]  # `flatnonzero` would import scipy
    positions = np.empty((length, len(users)), np.int64)
    block = np.empty((length, len(users), INPUTS), np.uint8)
    hidden, cell = (
        np.empty((1, len(users), UNITS), np.float32),
        np.empty((1, len(users), UNITS), np.float32),
    )
    for column, user in enumerate(users):
        for step in range(length):
            positions[step, column] = order[1, runs[user, 0] + step]
            copy_into(inputs[positions[step, column]], block[step, column])
        runs[user, 0] += length
        state = states[rows[positions[0, column]]]
        copy_into(state.hidden, hidden[0, column])
        copy_into(state.cell, cell[0, column])
    return positions, block, hidden, cell


@compiled_in_place
def _scatter(
    states: Array,
    rows: Array,
    positions: Array,
    outputs: Array,
    cell: Array,
    hidden: Array,
    order: Array,
    stepped: Array,
    last: bool,
) -> None:
    for column in range(positions.shape[1]):
        for step in range(len(positions)):
            copy_into(outputs[step, column], hidden[positions[step, column]])
        state = states[rows[positions[0, column]]]
        copy_into(outputs[-1, column], state.hidden)
        copy_into(cell[0, column], state.cell)
    for place in range(1, len(rows) if last else 0):
        position, before = order[0, place], order[0, place - 1]
        if not stepped[position] and rows[position] == rows[before]:
            copy_into(hidden[before], hidden[position])
