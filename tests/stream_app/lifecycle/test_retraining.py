from dataclasses import replace

import pytest

from nextcast.models.batch import EventBatch
from nextcast.models.model_file import ModelFile, base_model_bytes
from nextcast.models.store.records import Accuracy, Trial
from nextcast.producers.simulator import simulate
from nextcast.stream_app.lifecycle.retraining import retrain
from nextcast.stream_app.lifecycle.sample import Sample
from nextcast.stream_app.lifecycle.trial import verdict
from tests.models.store.test_store import publish
from tests.models.store.variants import variant


@pytest.fixture(scope="module")
def sample():
    with Sample("app", 10**6) as sample:
        for batch in simulate(40, 3):
            sample.add(batch)
        yield sample


def weak():
    """It never takes over from the frequency-recency scorer."""
    base = ModelFile.from_bytes(base_model_bytes("app"))
    return replace(base, settings=base.settings | {"handover": 10**6}).to_bytes()


@pytest.mark.parametrize("candidate", [weak, lambda: variant(1)], ids=["worse", "equal"])
def test_candidate_that_is_no_better_is_kept_with_the_reason(store, sample, candidate):
    outcome = retrain(store, sample, lambda *_: candidate(), "a test")
    assert (outcome.promoted, store.current("app")) == (False, None)
    (decision,) = store.entry("app", outcome.version).decisions
    assert decision.reason.startswith("not promoted: no better")


def test_winner_was_trained_from_the_current_model_on_earlier_events_only(store, sample):
    store.promote("app", store.add(weak(), "a test").version, "on request")
    given = []

    def fit(kind, batches, current):
        given.extend([EventBatch.concatenate(list(batches)), current])
        return variant(1)

    outcome = retrain(store, sample, fit, "a test")
    assert (outcome.promoted, store.current("app"), given[1]) == (True, outcome.version, weak())
    later = EventBatch.concatenate([batch for batch, held_out in sample.split() if held_out])
    assert given[0].numbers["time"].max() <= later.numbers["time"].min()
    assert len(later) / 2 < store.entry("app", outcome.version).trial.targets <= len(later)


def test_promotion_made_during_training_is_not_overridden(store, sample):
    store.promote("app", store.add(weak(), "a test").version, "on request")
    outcome = retrain(store, sample, lambda *_: publish(store, 2) and variant(1), "a test")
    assert outcome.reason == "the current model changed during training"
    assert store.current("app") != outcome.version


@pytest.mark.parametrize(
    ("targets", "error", "won", "reason"),
    [(5000, 0.004, True, "0.5100 against"), (5000, 0.006, False, "chance"), (199, 0, False, "few")],
)
def test_gain_counts_only_when_it_is_beyond_chance(targets, error, won, reason):
    result = verdict(Trial("v1", targets, Accuracy(0.51, {}), Accuracy(0.5, {}), error))
    assert result[0] == won
    assert reason in result[1]
