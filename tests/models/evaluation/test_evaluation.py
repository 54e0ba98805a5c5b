import msgspec
import numpy as np
import pytest

from nextcast.models.engine.engine import Engine
from nextcast.models.errors import NextcastError
from nextcast.models.evaluation import comparison, stream
from nextcast.models.evaluation.baselines import rankings
from nextcast.models.evaluation.evaluation import evaluate
from nextcast.models.evaluation.lists import ranks_of
from nextcast.models.evaluation.plan import Plan
from nextcast.models.evaluation.plugins import Plugin
from nextcast.models.evaluation.stream import Stream, gather
from nextcast.models.events import AppEvent, EraseEvent, IdleEvent
from nextcast.models.model_file import base_model
from nextcast.models.papers.settings import Weights
from nextcast.producers.logs.reading import read_logs
from tests.manual import examples
from tests.models.papers.samples import apps, at, batch_of, cycling_apps, random_log


def run(events, kind="app", **plan):
    return evaluate([batch_of(events)], {kind: base_model(kind)}, Plan(**plan))


def recalls(found):
    return {m.method: [r.value for r in m.recall] for m in found.comparisons[0].overall.methods}


@pytest.fixture
def trainings(monkeypatch):
    """Records the events that each fold would train on, and serves the base model instead."""
    recorded = []

    def record(stream, fold, plan):
        recorded.append([e for b, _ in stream.batches_up_to(fold.training) for e in b.to_events()])
        return base_model(stream.histories.kind)

    monkeypatch.setattr(comparison, "_retrain", record)
    return recorded


@pytest.mark.parametrize("kind", ["app", "contact"])
def test_recall_is_what_the_serving_engine_itself_scores(kind):
    events = random_log(kind, 0, length=150)
    if kind == "app":
        events += [IdleEvent(event.user, event.time + 1) for event in events[::7]]
        events += [AppEvent(event.user, event.time + 2, event.app) for event in events[:400:5]]
    ranks = Engine(kind, base_model(kind)).step(batch_of(events)).rank
    found = run(events, kind)
    assert found.comparisons[0].split == "current-model"
    assert found.comparisons[0].overall.targets == (ranks >= 0).sum()
    expected = [(ranks[ranks >= 0] < k).mean() for k in range(1, 9)]
    assert recalls(found)["Nextcast"] == pytest.approx(expected)


def test_duplicates_and_erased_users_change_no_figure():
    events = random_log("app", 0)
    gone = [*apps("abcabc", "gone"), EraseEvent("gone", at(900)), IdleEvent("asleep", at(5))]
    assert run(events + events[::3] + gone) == run(events)


def test_slices_share_out_all_targets():
    found = run(random_log("app", 0, users=6, length=130)).comparisons[0]
    assert [part.targets for part in found.by_history] == [6 * 19, 6 * 80, 6 * 30]
    assert sum(part.targets for part in found.by_socialness) == found.overall.targets


def test_each_fold_trains_without_its_test_users(trainings):
    run(random_log("app", 0, users=4), split="unseen-users")
    users = [{event.user for event in events} for events in trainings]
    assert users == [{"1", "2"}, {"0", "2", "3"}, {"0", "1", "3"}]


def test_last_tenth_trains_on_the_start_and_tests_the_end(trainings):
    events = [*apps("ab" * 10), IdleEvent("u", at(30)), IdleEvent("u", at(18.5 * 60))]
    assert run(events, split="last-tenth").comparisons[0].overall.targets == 2
    assert len(trainings[0]) == 19
    assert max(event.time.timestamp() for event in trainings[0]) * 1000 == at(17 * 60)


def test_next_ten_is_judged_step_by_step():
    found = run(cycling_apps(cycle="abc", length=100), next_ten=True).comparisons[0].next_ten
    ours, alternating = found
    assert ours.runs == 3 * 90 and ours.recall[9].value > 0.5
    assert [round(step.value) for step in alternating.recall] == [0, 0, 0, 0, 1, 1, 0, 0, 0, 0]


def test_a_log_with_nothing_to_predict_is_refused():
    with pytest.raises(NextcastError, match="nothing to predict"):
        run(apps("aaa"))


def test_a_stream_too_small_for_the_split_does_not_cost_the_others_figures(trainings):
    log = batch_of(random_log("app", 0) + random_log("contact", 0, users=1))
    models = {kind: base_model(kind) for kind in ("app", "contact")}
    found = evaluate([log], models, Plan(split="unseen-users"))
    assert [comparison.kind for comparison in found.comparisons] == ["app"]
    assert "No contact figures" in found.notes[0]


def test_too_large_a_log_is_refused_before_it_is_all_read(monkeypatch):
    monkeypatch.setattr(stream, "MAX_EVENTS", 10)
    with pytest.raises(NextcastError, match="--since"):
        gather(iter(lambda: batch_of(apps("abc")), None))


def test_plugin_is_fitted_on_training_users_and_judged_like_the_rest(trainings):
    class Follower:
        def fit(self, events):
            self.trained_on = {event.user for event in events}

        def feed(self, event):
            assert event.user not in self.trained_on
            return {event.app: 0.5, "abcdea"["abcde".index(event.app) + 1]: 0.4, "z": 0.1}

    found = run(cycling_apps(), split="unseen-users", plugins=(Plugin("mine", Follower),))
    assert recalls(found)["mine"] == [1] * 8
    assert found.comparisons[0].calibration[-1].first_place.stated == pytest.approx([0.8])


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ("'a'", "list of names"),
        ("[1, 2]", "by their texts"),
        ("{'a': 3}", "probabilities"),
        ("{'a': float('nan')}", "probabilities"),
        ("1 / 0", "mine.py line 3: ZeroDivisionError"),
    ],
)
def test_a_faulty_plugin_is_named_with_the_cause(tmp_path, answer, message):
    (tmp_path / "mine.py").write_text(f"class Mine:\n  def feed(self, event):\n    return {answer}")
    with pytest.raises(NextcastError, match=message):
        run(apps("bcbc"), plugins=(Plugin.load(f"{tmp_path}/mine.py:Mine"),))


def test_the_manuals_examples_run(tmp_path):
    (tmp_path / "examples.py").write_text("\n".join(examples("accuracy.md", "python")))
    plugin = Plugin.load(f"{tmp_path}/examples.py:SameHour")
    found = run(apps("ab" * 10), plugins=(plugin,))
    assert recalls(found)[plugin.name][0] == pytest.approx(18 / 19)
    assert msgspec.json.decode(msgspec.json.encode(found), type=type(found)) == found


@pytest.mark.parametrize(
    ("name", "kind", "targets", "expected"),
    [
        (
            "ubiqlog-apps.csv.gz",
            "app",
            140_006,
            [[28.3, 53.9, 64.5, 72.8], [25.2, 49.0, 60.4, 70.2], [25.8, 48.4, 59.9, 69.3]],
        ),
        (
            "ubiqlog-calls.csv",
            "contact",
            9446,
            [[39.4, 64.6, 72.1, 77.8], [44.2, 63.3, 70.4, 76.4], [26.8, 45.4, 54.8, 64.6]],
        ),
    ],
)
def test_baselines_give_the_reference_figures(shared_data, name, kind, targets, expected):
    histories = Stream.of(kind, gather(read_logs([shared_data / name]))).histories
    rows, keys = np.flatnonzero(histories.target), rankings(histories, Weights())
    assert len(rows) == targets
    methods = ("frequency-recency", "most recent", "most frequent")
    for method, figures in zip(methods, expected, strict=True):
        ranks = ranks_of(histories, keys[method], rows)
        assert [100 * (ranks < k).mean() for k in (1, 3, 5, 8)] == pytest.approx(figures, abs=0.06)


@pytest.mark.parametrize(("name", "kind"), [("apps.csv.gz", "app"), ("calls.csv", "contact")])
def test_base_models_refuse_a_disguised_piece_of_ubiqlog(shared_data, name, kind):
    log = gather(read_logs([shared_data / f"ubiqlog-{name}"]))
    piece = log.take(np.flatnonzero(np.array(log.users) == "13")[:150])
    piece.users[:] = ["someone"] * len(piece)
    piece.numbers["time"] += 86_400_000
    with pytest.raises(NextcastError, match="was trained on"):
        evaluate([piece], {kind: base_model(kind)}, Plan(split="current-model"))
