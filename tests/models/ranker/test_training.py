import copy

import numpy as np
import pytest
import torch

from nextcast.models.engine.engine import Engine
from nextcast.models.engine.state import UNITS
from nextcast.models.errors import NextcastError
from nextcast.models.events import AppEvent, EraseEvent
from nextcast.models.model_file import ModelFile, load_model
from nextcast.models.ranker import samples as sampling
from nextcast.models.ranker.network import Network
from nextcast.models.ranker.samples import CANDIDATE_STEP, UNKNOWN, Sampler
from nextcast.models.ranker.training import HANDOVER, train
from tests.models.engine.feeding import DAY, HOUR, START, batch, items, messy_log, opened


def population(users):
    """Everyone goes round four shared apps and one of their own."""
    apps = ["mail", "maps", "news", "chat"]
    return [e for n in users for e in opened([*apps, f"own-{n}"] * 12, f"u{n}")]


@pytest.fixture(scope="module")
def trained():
    return train("app", [batch(population(range(12)))], seed=1, epochs=3).data


def sample(events):
    sampler = Sampler("app", 0)
    sampler.add(batch(events))
    return sampler.finish()


def test_training_learns_what_holds_for_an_unseen_user(trained):
    step = Engine("app", load_model(trained)).step(batch(population([99])))
    assert (step.rank[HANDOVER["app"] :] == 0).all()


def test_the_same_seed_gives_the_same_file(trained):
    assert train("app", [batch(population(range(12)))], seed=1, epochs=3).data == trained


def test_only_widely_shared_apps_are_suggested(trained):
    first = Engine("app", load_model(trained)).step(batch(opened(["mail"]))).predictions()[0]
    assert set(items(first)) == {"maps", "news", "chat"} and b"own-" not in trained


def test_an_erased_user_does_not_count():
    events = [*population(range(10)), EraseEvent("u3", START + DAY)]
    assert load_model(train("app", [batch(events)], epochs=1).data).vocabulary.names == []
    samples = sample(events)
    assert set(samples.questions["row"][samples.segment >= 0]) == set(range(10)) - {3}


def test_the_export_that_serves_equals_the_torch_network(trained):
    events, network = messy_log("app", 5, 70, users=1), Network().eval()
    tensors = ModelFile.from_bytes(trained).tensors
    network.load_state_dict(
        {k: torch.tensor(tensors[f"weights.{k}"]) for k in network.state_dict()}
    )
    samples, blank = sample(events), torch.zeros(1, 1, UNITS)
    asked, model, seen = samples.questions["delay"] == 0, load_model(trained), []
    score = model.score
    model.score = lambda view, *rest: seen.append(copy.deepcopy(view)) or score(view, *rest)
    step = Engine("app", model).step(batch(events))
    (view,) = seen
    stored = samples.questions["candidates"][asked] * CANDIDATE_STEP
    np.testing.assert_allclose(stored, view.candidates, atol=CANDIDATE_STEP / 2)
    np.testing.assert_allclose(samples.questions["context"][asked], view.context, atol=5e-3)
    with torch.no_grad():
        outputs, _ = network.memory(torch.tensor(samples.inputs[:1]).transpose(0, 1), blank, blank)
        features = torch.tensor(view.context), torch.tensor(view.candidates)
        chances, within = network.heads(outputs[samples.step[asked].tolist(), 0], *features)
    np.testing.assert_allclose(step.chances[step.by_model], chances[step.by_model], atol=1e-4)
    np.testing.assert_allclose(step.within, within, atol=1e-4)


def test_an_unfinished_wait_counts_only_for_horizons_that_the_log_covers():
    samples = sample([*opened("ab", "waits"), AppEvent("other", START + HOUR // 6, "a")])
    first, unfinished, last = np.flatnonzero(samples.questions["delay"] == 0)
    assert samples.choice[unfinished] == UNKNOWN and not samples.ended[unfinished].any()
    assert samples.at_risk[unfinished].tolist() == [True, True, False, False]
    assert samples.ended[first].all() and samples.at_risk[first].tolist() == [True] + [False] * 3
    assert not samples.at_risk[last].any()


def test_a_long_log_is_sampled_down_with_its_answers_intact(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_QUESTIONS", 1000)
    samples = sample(opened("abc" * 4000))
    asked = (samples.segment >= 0) & (samples.questions["delay"] == 0)
    history = samples.questions["history"][asked]
    assert 100 < asked.sum() <= 1000 and history.max() > 6000
    inner = (history > 3) & (history < 12_000)
    assert (samples.choice[asked][inner] == history[inner] % 3).all()


def test_too_short_a_log_is_refused():
    with pytest.raises(NextcastError, match="too few"):
        train("app", [batch(opened("abab"))])
