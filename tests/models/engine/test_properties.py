import json
import multiprocessing
import os
from datetime import UTC, datetime, timedelta, timezone
from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from nextcast.models.engine.experts import SIGHTINGS, _find_sightings
from nextcast.models.engine.state import APP_HISTORY, CALL_HISTORY, NO_SLOT, POOL, STATE
from nextcast.models.events import AppEvent, EraseEvent
from tests.models.engine.feeding import (
    ARRIVAL,
    DAY,
    START,
    assert_alike,
    batch,
    engine,
    items,
    kinds,
    messy_log,
    opened,
    seeds,
)

quick = settings(max_examples=25, deadline=None, derandomize=True)


def predict(kind, events):
    return engine(kind).step(batch(events)).predictions()


@quick
@given(kinds, seeds, st.lists(st.integers(0, 700), max_size=12))
def test_batch_boundaries_and_restarts_change_no_prediction(kind, seed, cuts):
    events, found, changelog = messy_log(kind, seed, 700), [], {}
    bounds = [0, *sorted(cuts), len(events)]
    for start, stop in pairwise(bounds):
        restarted = engine(kind)
        for key, value in changelog.items():
            restarted.restore(key, value)
        found += restarted.step(batch(events[start:stop])).predictions()
        changelog.update(restarted.take_changes())
    assert_alike(found, predict(kind, events))


@quick
@given(kinds, seeds, st.integers(1, 299))
def test_the_start_of_a_log_does_not_depend_on_the_rest(kind, seed, cut):
    events = messy_log(kind, seed)
    start = predict(kind, events[:cut])
    assert_alike(start, predict(kind, events)[: len(start)])


@quick
@given(kinds, seeds)
def test_a_user_s_predictions_owe_nothing_to_other_users(kind, seed):
    events = messy_log(kind, seed)
    among_others = [p for p in predict(kind, events) if p.user == "u0"]
    assert_alike(among_others, predict(kind, [event for event in events if event.user == "u0"]))
    assert all(item.startswith("u0-") for p in among_others for item in items(p))


@quick
@given(kinds, seeds)
def test_predictions_keep_the_contract(kind, seed):
    events = messy_log(kind, seed)
    step = engine(kind).step(batch(events))
    predictions = step.predictions()
    assert len({p.id for p in predictions}) == len(predictions) > 0
    for row, prediction in zip(step.rows, predictions, strict=True):
        chances, within = [c.p for c in prediction.next], list(prediction.within.values())
        assert len(set(items(prediction))) == len(chances) <= 8
        assert chances == sorted(chances, reverse=True) and sum(chances) <= 1
        assert list(prediction.within) == [60, 300, 900, 3600] and within == sorted(within)
        assert kind == "contact" or events[row].app not in items(prediction)
    np.testing.assert_allclose(step.chances.sum(1), 1, atol=1e-4)


@quick
@given(kinds, seeds)
def test_asking_changes_nothing(kind, seed):
    asked = engine(kind)
    asked.step(batch(messy_log(kind, seed)))
    before = asked.dump()
    answer = asked.ask("u1", ARRIVAL, ahead=True)
    assert len(answer.reasons) == len(answer.prediction.next) > 0
    assert asked.dump() == before


names = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=60)


@settings(quick, max_examples=100)
@given(names, st.lists(names, min_size=2, max_size=2, unique=True))
def test_any_name_comes_back_as_it_went_in(user, apps):
    record = json.loads(engine().step(batch(opened(apps, user))).records()[1])
    assert (record["user"], record["next"][0]["item"]) == (user, apps[0])


@settings(quick, max_examples=200)
@given(st.datetimes(datetime(1970, 1, 3), datetime(9999, 12, 1)), st.integers(-1439, 1439))
def test_a_prediction_has_its_event_s_time_and_offset(moment, minutes):
    moment = moment.replace(microsecond=moment.microsecond // 1000 * 1000, tzinfo=UTC)
    local = moment.astimezone(timezone(timedelta(minutes=minutes)))
    (prediction,) = predict("app", [AppEvent("u", local, "mail")])
    assert (prediction.time, prediction.time.utcoffset()) == (local, local.utcoffset())


def test_a_batch_large_enough_for_two_cores_gives_the_same_predictions():
    events, piecemeal = messy_log("app", 1, 10_000), engine()
    pieces = (batch(events[start : start + 1000]) for start in range(0, len(events), 1000))
    assert_alike(
        predict("app", events), [p for b in pieces for p in piecemeal.step(b).predictions()]
    )


def test_erasures_within_a_batch_act_as_they_would_between_batches():
    events = messy_log("app", 3, 200)
    for place, user in ((0, "u2"), (60, "u0"), (61, "u1"), (150, "u0")):
        events.insert(place, EraseEvent(user, START + place * DAY // 100))
    events += events[:40]  # delivered again after their users were erased
    one_by_one = engine()
    steps = [one_by_one.step(batch([event])) for event in events]
    whole = engine().step(batch(events))
    assert whole.accepted.tolist() == [step.accepted[0] for step in steps]
    assert whole.rows.tolist() == [row for row, step in enumerate(steps) if len(step)]
    assert_alike(whole.predictions(), [p for step in steps for p in step.predictions()])


def test_a_forked_child_has_threads_of_its_own_for_large_batches():
    events = messy_log("app", 1, 10_000)
    expected = len(predict("app", events))
    child = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit(len(predict("app", events)) != expected), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


@settings(quick, max_examples=200)
@given(st.booleans(), seeds, st.integers(1, 600), st.integers(1, 32))
def test_sightings_are_the_earlier_uses_of_the_current_item(calls, seed, steps, slots):
    draw, state, backs = np.random.default_rng(seed), np.zeros(1, STATE), np.zeros(64, np.float32)
    history = draw.choice([*range(slots), NO_SLOT], POOL)
    state["pool"], state["calls"] = history | draw.integers(4, size=POOL) << 6, calls
    state["steps"] = steps
    known = min(steps, CALL_HISTORY if calls else APP_HISTORY)
    expected = [back for back in range(1, known - 1) if history[back] == history[0]]
    assert backs[: _find_sightings(state[0], backs)].tolist() == expected[: SIGHTINGS - 1]
