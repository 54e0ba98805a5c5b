import pytest

from nextcast.models.evaluation import fingerprint
from nextcast.models.evaluation.fingerprint import Fingerprint, seen_users
from nextcast.models.events import AppEvent
from tests.models.papers.samples import apps, batch_of, random_log

LOG = random_log("app", 0, length=300, longest_gap=3000)


def sketch_of(events, parent=None):
    marks, batch = Fingerprint(parent), batch_of(events)
    for start in range(0, len(batch), 7):
        marks.add(batch.take(slice(start, start + 7)))
    return marks.sketch()


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (LOG, {"0", "1", "2"}),
        (LOG[::5], {"0", "1", "2"}),
        (LOG[350:353], {"1"}),
        (LOG[350:351], {"1"}),
        ([AppEvent("x", e.time + 7_200_000, e.app.upper()) for e in LOG[400:440]], {"x"}),
        ([*LOG[:50], *random_log("app", 1)[40:]], {"0"}),
        (random_log("app", 1, users=30, length=300, longest_gap=3000), set()),
    ],
    ids=["same", "thinned", "cut", "one event", "renamed, shifted and cut", "mixed", "unrelated"],
)
def test_training_data_is_recognised_in_any_guise(log, expected):
    assert seen_users(sketch_of(LOG), batch_of(log)) == expected


def test_training_on_a_thinned_log_is_recognised_in_the_whole():
    assert seen_users(sketch_of(LOG[::10]), batch_of(LOG)) == {"0", "1", "2"}


def test_events_shared_here_and_there_by_chance_are_not_taken_for_the_same_data():
    other = random_log("app", 1, length=300, longest_gap=3000)
    shared = [LOG[10], LOG[10], LOG[200], LOG[400]]
    assert not seen_users(sketch_of(LOG), batch_of(other + shared))


def test_a_shared_steady_rhythm_is_not_taken_for_the_same_data():
    sketch = sketch_of(apps("ab" * 50, "ann", gap=600))
    assert not seen_users(sketch, batch_of(apps("cd" * 50, "bob", gap=600)))


def test_further_training_remembers_the_parents_data():
    sketch = sketch_of(LOG[300:600], parent=sketch_of(LOG[:300]))
    assert seen_users(sketch, batch_of(LOG)) == {"0", "1"}


def test_a_full_sketch_stays_bounded_and_still_knows_every_user(monkeypatch):
    monkeypatch.setattr(fingerprint, "SKETCH_SIZE", 100)
    monkeypatch.setattr(fingerprint, "_BLOCK", 200)
    sketch = sketch_of(LOG)
    assert sketch.nbytes == 800
    assert seen_users(sketch, batch_of(LOG)) == {"0", "1", "2"}
