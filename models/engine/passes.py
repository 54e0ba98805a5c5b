"""Running a batch through the feature pass, a model and the writer, in cache-sized pieces."""

import functools
import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace

import numpy as np

from nextcast.models.batch import EventBatch
from nextcast.models.compiled import Array, compiled
from nextcast.models.engine.model import Model, Scores, Vocabulary, model_tag
from nextcast.models.engine.observe import View, new_scratch, observe
from nextcast.models.engine.render import LONGEST_RECORD, OUTCOME, as_array, choose, write_lines
from nextcast.models.engine.state import SLOTS, STATE
from nextcast.models.engine.step import Step
from nextcast.models.events import Kind
from nextcast.models.predictions import HORIZONS
from nextcast.models.texts import Texts, pack

PIECE = 512  # events
_USUAL_RECORD = 720  # bytes
# Twice the cores, so that they stay busy when a few users make the lanes uneven.
_LANES, _LANES_FROM = 2 * min(os.cpu_count() or 1, 4), 16 * PIECE
_NEVER = 2**40
_NO_COPIES = np.zeros(0, STATE)
_NO_WITHIN = np.zeros((0, len(HORIZONS)), np.float32)
_NO_SCORES = Scores(np.zeros((0, SLOTS + 1), np.float32), None)


class _Workspace(threading.local):
    """Buffers that all of a thread's engines share."""

    def __init__(self) -> None:
        self.scratch = new_scratch()
        self.first = functools.cache(lambda size: self.view.first(size))

    @functools.cached_property
    def view(self) -> View:
        return View.with_room_for(PIECE, _NO_COPIES)


workspace = _Workspace()
_threads = functools.cache(lambda: ThreadPoolExecutor(_LANES))
os.register_at_fork(after_in_child=_threads.cache_clear)  # a child has none of them


def pack_batch(batch: EventBatch) -> Texts:
    return pack(batch.users + batch.items + batch.cells + batch.event_ids)


class Passes:
    """The passes for one stream under one model."""

    def __init__(self, kind: Kind, model: Model | None) -> None:
        self.model = model
        self.calls = kind == "contact"
        self.handover = model.handover if model else _NEVER
        self._tag = model_tag(model.version) if model else 0
        self._version = as_array(model.version if model else "")
        self._vocabulary = model.vocabulary if model else Vocabulary()

    def views(
        self,
        states: Array,
        rows: Array,
        numbers: Array,
        texts: Texts,
        positions: Array,
        accepted: Array,
        copy_states: bool,
    ) -> Iterator[View]:
        """Apply the events at these positions. Each view holds until the next is asked for."""
        view, scratch = workspace.view, workspace.scratch
        for start in range(0, len(positions), PIECE):
            piece = positions[start : start + PIECE]
            if copy_states:
                view = replace(view, copies=np.empty(len(piece), STATE))
            self.adopt(states, rows, piece)
            made = observe(
                states,
                rows,
                numbers,
                *texts,
                piece,
                self.calls,
                self.handover,
                accepted,
                view.moments,
                view.candidates,
                view.context,
                view.copies,
                scratch,
            )
            if made:
                yield view.first(made) if copy_states else workspace.first(made)

    def run(
        self, states: Array, rows: Array, batch: EventBatch, copies: list[Array] | None = None
    ) -> Step:
        """Apply the events and predict. `copies` is given the state after each prediction."""
        size, numbers, texts = len(rows), np.ascontiguousarray(batch.numbers), pack_batch(batch)
        copy_states = copies is not None or bool(self.model and self.model.reads_states)

        def run_lane(positions: Array) -> Step:
            accepted, outcomes = np.zeros(size, bool), np.empty(len(positions), OUTCOME)
            text = np.empty(len(positions) * _USUAL_RECORD + LONGEST_RECORD, np.uint8)
            made = end = 0
            for view in self.views(states, rows, numbers, texts, positions, accepted, copy_states):
                piece = outcomes[made : made + len(view.moments)]
                text, end = self.predict(states, view, True, numbers, texts, piece, text, end)
                made += len(piece)
                if copies is not None:
                    copies.append(view.copies)
            return Step(accepted, outcomes[:made], text[:end])

        if size < _LANES_FROM or copies is not None:
            return run_lane(np.arange(size))
        # Users share nothing, so a large batch's are dealt out to the cores.
        lanes = (np.flatnonzero(rows % _LANES == lane) for lane in range(_LANES))
        running = [_threads().submit(run_lane, lane) for lane in lanes if len(lane)]
        try:
            return Step.merge(size, [lane.result() for lane in running])
        finally:
            wait(running)  # after an error or an interrupt, none may still be writing to `states`

    def adopt(self, states: Array, rows: Array, positions: Array) -> None:
        strangers = _retag(states, rows, positions, self._tag)
        if self.model and len(strangers):
            self.model.adopt(states, strangers)

    def predict(
        self,
        states: Array,
        view: View,
        advance: bool,
        numbers: Array,
        texts: Texts,
        outcomes: Array,
        text: Array,
        end: int,
    ) -> tuple[Array, int]:
        """Fill `outcomes` and add to `text`. Returns the text, perhaps moved, and its end."""
        scores = self.model.score(view, states, advance) if self.model else _NO_SCORES
        moments, vocabulary = view.moments, self._vocabulary
        choose(
            states,
            moments,
            scores.chances,
            _NO_WITHIN if scores.within is None else scores.within,
            scores.suggested,
            scores.shares,
            vocabulary.keys,
            self._tag,
            outcomes,
        )
        names = (*texts, *vocabulary.texts, self._version)
        while True:
            written = write_lines(moments, outcomes, numbers, *names, self.calls, text, end)
            end = int(outcomes["end"][written - 1]) if written else end
            if written == len(moments):
                return text, end
            moments, outcomes = moments[written:], outcomes[written:]
            text = np.concatenate([text, np.empty_like(text)])


@compiled
def _retag(states: Array, rows: Array, positions: Array, tag: int) -> Array:
    """Give these events' users to a model. Returns those whose hidden state it must rebuild."""
    strangers, count = np.empty(len(positions), np.int64), 0
    for position in positions:
        state = states[rows[position]]
        if state.model != tag:
            state.model = tag
            strangers[count] = rows[position]
            count += state.events > 0
    return strangers[:count]
