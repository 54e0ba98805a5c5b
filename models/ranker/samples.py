"""Training samples, drawn from the engine's own feature pass in bounded memory.

A user's steps are cut into segments. Once too many are held, half of them are dropped, and
later ones are kept at that lower rate.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from nextcast.models.batch import ERASE, EventBatch
from nextcast.models.compiled import Array, compiled_in_place
from nextcast.models.engine.features import (
    ALLOWED,
    CANDIDATE_FEATURES,
    CONTEXT_FEATURES,
    describe_candidates,
    describe_context,
)
from nextcast.models.engine.observe import NOT_A_TARGET, View
from nextcast.models.engine.passes import Passes, pack_batch
from nextcast.models.engine.state import INPUTS, SLOTS
from nextcast.models.engine.table import UserTable
from nextcast.models.events import Kind
from nextcast.models.predictions import HORIZONS

SEGMENT = 64  # steps
MOST_QUESTIONS = 400_000
MOST_USERS = 50_000
CANDIDATE_STEP = 1 / 32  # features lie within ±4, and a byte each halves what training holds
UNKNOWN = -1  # the user's next event, if there is one, is no target
_LOOK_PAST = 16  # steps after a segment in which its last answers are sought
_LATER_SHARE = {"app": 0.3, "contact": 1.0}  # of events that are also asked about later
_LONGEST_DELAY = 86_400  # seconds

_PLACE = [("row", "i4"), ("history", "i4"), ("steps", "i4"), ("clock", "i8")]
_EVENT = np.dtype(
    [*_PLACE, ("key", "u4"), ("target", "?"), ("stepped", "?"), ("input", "u1", (INPUTS,))]
)
_QUESTION = np.dtype(
    [
        *_PLACE,
        ("time", "i8"),  # of asking, in epoch seconds
        ("delay", "i4"),  # after the event
        ("keys", "u4", (SLOTS,)),
        ("context", "f2", (CONTEXT_FEATURES,)),
        ("candidates", "i1", (CANDIDATE_FEATURES, SLOTS)),  # in steps of CANDIDATE_STEP
    ],
    align=True,
)


@dataclass(frozen=True, slots=True)
class Samples:
    inputs: Array  # [segments, SEGMENT, INPUTS]
    users: Array  # [segments] whose each is; a user's are in order of time
    questions: Array  # of _QUESTION; the arrays below have one entry for each
    segment: Array  # -1 for a question that is not to be used
    step: Array  # in its segment
    choice: Array  # a slot, SLOTS for something new, or UNKNOWN
    ended: Array  # [.., 4] the wait ended within this horizon
    at_risk: Array  # [.., 4] it passed the horizon before, and the log runs on past this one

    @property
    def targets(self) -> int:
        asked_at_once = self.questions["delay"] == 0
        return int(((self.segment >= 0) & (self.choice != UNKNOWN) & asked_at_once).sum())


class Sampler:
    def __init__(self, kind: Kind, seed: int) -> None:
        self._passes, self._table = Passes(kind, None), UserTable()
        self._random, self._seed = np.random.default_rng(seed), seed
        self._later_share = _LATER_SHARE[kind]
        self._rate, self._log_end, self._asked = 1.0, 0, 0
        self._events = [np.empty(0, _EVENT)]
        self._questions = np.empty(MOST_QUESTIONS + 2048, _QUESTION)  # touched only as it fills
        self.erased: set[str] = set()

    def add(self, batch: EventBatch) -> None:
        erasing = batch.numbers["type"] == ERASE
        self.erased.update(batch.take(erasing).users)
        known = self._table.row_of
        room = max(MOST_USERS - len(known), 0)
        admitted = set([user for user in dict.fromkeys(batch.users) if user not in known][:room])
        batch = batch.take(
            ~erasing & np.array([u in known or u in admitted for u in batch.users], bool)
        )
        numbers, rows = batch.numbers, self._table.rows_for(batch.users)
        believable = numbers["time"][numbers["time"] <= numbers["arrival"]]
        self._log_end = max(self._log_end, int(believable.max(initial=0)) // 1000)
        accepted, states = np.zeros(len(batch), bool), self._table.states
        texts, everyone = pack_batch(batch), np.arange(len(batch))
        for view in self._passes.views(states, rows, numbers, texts, everyone, accepted, True):
            self._keep(view, numbers[view.moments["position"]])
            while self._asked > MOST_QUESTIONS:
                self._thin()

    def finish(self) -> Samples:
        events, questions = np.concatenate(self._events), self._questions[: self._asked]
        events = events[np.argsort(_serial(events))]
        stepped = events[events["stepped"] & self._is_kept(events)]
        segments, segment_of = np.unique(_segment(stepped), return_inverse=True)
        inputs = np.zeros((len(segments), SEGMENT, INPUTS), np.uint8)
        inputs[segment_of, (stepped["steps"] - 1) % SEGMENT] = stepped["input"]
        choice, wait, usable = self._answers(events, questions)
        erased = [self._table.row_of.get(user, -1) for user in self.erased]
        usable &= ~np.isin(questions["row"], erased)
        horizons = np.array(HORIZONS)
        ended = wait[:, None] <= horizons
        at_risk = (wait[:, None] > [-1, *HORIZONS[:-1]]) & (
            questions["time"][:, None] + horizons <= (self._log_end or np.inf)
        )
        segment = np.where(usable, np.searchsorted(segments, _segment(questions)), -1)
        step = (questions["steps"] - 1) % SEGMENT
        return Samples(inputs, segments >> 32, questions, segment, step, choice, ended, at_risk)

    def _answers(self, events: Array, questions: Array) -> tuple[Array, Array, Array]:
        """Each question's choice and wait, and whether it can be used."""
        serials = _serial(events)
        at = np.searchsorted(serials, _serial(questions))
        run_ends = np.flatnonzero(np.diff(serials, append=-1) != 1)
        last = run_ends[np.searchsorted(run_ends, at)]
        targets = np.append(np.flatnonzero(events["target"]), len(events))
        target = targets[np.searchsorted(targets, at, side="right")]
        answered = target <= last
        answer, following = events[np.minimum(target, last)], events[np.minimum(at + 1, last)]
        allowed = questions["candidates"][:, ALLOWED] > 0
        held = (questions["keys"] == answer["key"][:, None]) & allowed
        choice = np.where(
            answered & (target == at + 1), np.where(held.any(1), held.argmax(1), SLOTS), UNKNOWN
        )
        wait = np.where(answered, answer["clock"] - questions["clock"], np.inf)
        unfinished = answer["history"] == self._table.states["events"][questions["row"]]
        overtaken = (
            (at < last) & (questions["delay"] > 0) & (following["clock"] <= questions["clock"])
        )
        return choice, wait, (answered | unfinished) & ~overtaken

    def _keep(self, view: View, numbers: Array) -> None:
        moments, kept = view.moments, self._is_kept(view.moments)
        near = np.flatnonzero(kept | self._is_kept(moments, _LOOK_PAST))
        events = np.empty(len(near), _EVENT)
        _copy(moments, near, events, ("key", "stepped", "input"))
        events["target"] = moments["scorer_rank"][near] != NOT_A_TARGET
        self._events.append(events)
        now = np.flatnonzero(kept)
        self._ask(view, numbers, now, np.zeros(len(now), np.int64))
        # Delays are drawn blind; those that a later event overtakes are dropped in the end.
        later = now[self._random.random(len(now)) < self._later_share]
        delays = (_LONGEST_DELAY ** self._random.random(len(later))).astype(np.int64)
        local_times = numbers["time"] + numbers["utc_offset"] * 60_000
        _describe_later(view.copies, later, delays, local_times, view.candidates, view.context)
        self._ask(view, numbers, later, delays)

    def _ask(self, view: View, numbers: Array, chosen: Array, delays: Array) -> None:
        questions = self._questions[self._asked : self._asked + len(chosen)]
        _copy(view.moments, chosen, questions, ("keys",))
        questions["clock"] += delays
        questions["time"], questions["delay"] = numbers["time"][chosen] // 1000 + delays, delays
        questions["context"] = view.context[chosen]
        _store_candidates(view.candidates, chosen, questions["candidates"])
        self._asked += len(chosen)

    def _is_kept(self, places: Array, back: int = 0) -> Array:
        drawn = (_segment(places, back) + self._seed).astype(np.uint64)
        for _ in range(2):
            drawn = (drawn ^ drawn >> 29) * np.uint64(0xBF58476D1CE4E5B9)
        kept: Array = drawn / 2.0**64 <= self._rate
        return kept

    def _thin(self) -> None:
        self._rate /= 2
        events = np.concatenate(self._events)
        self._events = [events[self._is_kept(events) | self._is_kept(events, _LOOK_PAST)]]
        kept = self._questions[: self._asked][self._is_kept(self._questions[: self._asked])]
        self._questions[: len(kept)], self._asked = kept, len(kept)


def _copy(moments: Array, chosen: Array, records: Array, fields: Iterable[str]) -> None:
    for field in (*(name for name, _ in _PLACE), *fields):
        records[field] = moments[field][chosen]


def _serial(places: Array) -> Array:
    serials: Array = places["row"].astype(np.int64) << 32 | places["history"]
    return serials


def _segment(places: Array, back: int = 0) -> Array:
    segments: Array = np.maximum(places["steps"] - 1 - back, 0) // SEGMENT
    return places["row"].astype(np.int64) << 32 | segments  # type: ignore[no-any-return]


@compiled_in_place
def _store_candidates(candidates: Array, chosen: Array, stored: Array) -> None:
    for place in range(len(chosen)):
        for feature in range(CANDIDATE_FEATURES):
            values, out = candidates[chosen[place], feature], stored[place, feature]
            for slot in range(SLOTS):
                steps = np.rint(values[slot] * np.float32(1 / CANDIDATE_STEP))
                out[slot] = min(max(np.int32(steps), -127), 127)


@compiled_in_place
def _describe_later(
    states: Array,
    chosen: Array,
    delays: Array,
    local_times: Array,
    candidates: Array,
    context: Array,
) -> None:
    for place in range(len(chosen)):
        index, delay = chosen[place], delays[place]
        now, local_time = states[index].clock // 1000 + delay, local_times[index] + delay * 1000
        describe_candidates(states[index], now, local_time, candidates[index])
        describe_context(states[index], now, local_time, context[index])
