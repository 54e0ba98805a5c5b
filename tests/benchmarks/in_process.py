"""The Python API and training, against the BiLSTM in the same process and on one thread."""

import time
from itertools import islice

import numpy as np
import torch

from nextcast.models.batch import EventBatch
from nextcast.models.engine.engine import Engine
from nextcast.models.model_file import base_model, load_model
from nextcast.models.papers import whatsnextapp
from nextcast.models.papers.histories import Histories
from nextcast.models.papers.settings import Settings
from nextcast.models.predictor import Predictor
from nextcast.models.ranker.training import MOST_EPOCHS
from nextcast.models.ranker.training import train as train_ranker
from nextcast.producers.logs.reading import read_logs
from nextcast.stream_app.lifecycle.live_scores import LiveScores
from tests.benchmarks.bench import ROOT, Figure
from tests.benchmarks.peers.bilstm import BATCH, WINDOW, BiLSTM
from tests.benchmarks.population import HISTORY, Population, app_names

_REAL_LOG = ROOT.parent / "shared" / "data" / "ubiqlog-apps.csv.gz"


def _calls_per_second(call, arguments, seconds=2):
    for argument in islice(arguments, 20):
        call(argument)
    started, count = time.perf_counter(), 0
    for argument in arguments:
        call(argument)
        count += 1
        if time.perf_counter() - started > seconds:
            break
    return count / (time.perf_counter() - started)


def _forward_rate(size):
    model = BiLSTM(app_names())
    tokens = torch.randint(1, len(model.apps), (size, WINDOW))
    with torch.inference_mode():
        return size * _calls_per_second(model.network, (tokens for _ in range(10**9)))


def batched_forward_rate(bench):
    return _forward_rate(BATCH)


def api(bench):
    """One event through `Predictor.feed`, against the BiLSTM's forward pass on one window."""
    population, predictor = Population(100), Predictor()
    for batch in population.traffic(2 * HISTORY * population.users):
        predictor.step(batch)
    events = next(population.traffic(50_000)).to_events()
    ours, theirs = _calls_per_second(predictor.feed, iter(events)), _forward_rate(1)
    yield Figure("BiLSTM on one window", 1e6 / theirs, "µs")
    yield Figure("one event through the API", 1e6 / ours, "µs")
    yield Figure("API / BiLSTM on one window", ours / theirs, "x", at_least=2)


def live_scoring(bench):
    """What it costs a worker to score its predictions and watch for drift."""
    engine, scores = Engine("app", base_model("app")), LiveScores()
    steps = [engine.step(batch) for batch in Population(1000).traffic(100_000, piece=100)]
    started = time.process_time()
    for step in steps:
        scores.observe(step)
    microseconds = (time.process_time() - started) * 1e6 / sum(map(len, steps))
    yield Figure("live scoring per event, batches of 100", microseconds, "µs", at_most=0.3)


def train(bench):
    """Training time to the BiLSTM's best recall@8, on some 20,000 events of a real log."""
    return _race(bench, bench.scaled(20_000))


def train_full(bench):
    """The same on the whole log, which takes the BiLSTM a few minutes."""
    return _race(bench, np.inf)


def _race(bench, most_events):
    """Both learn from the first nine tenths of each user's events, and are tested on the rest."""
    torch.set_num_threads(1)
    batch, histories = _whole_users(bench.options.log or _REAL_LOG, most_events)
    sizes = np.diff(histories.starts)[histories.user]
    training = histories.position < 0.9 * sizes
    targets = np.flatnonzero(histories.target & ~training)
    truth = histories.keys[histories.item[targets]]
    earlier = batch.take(np.sort(histories.batch_rows[training]))

    def ours(epochs):
        """Recall@8 through the engine, and the time from events to a finished model file."""
        started = time.process_time()
        trained = train_ranker("app", [earlier], epochs=epochs)
        seconds = time.process_time() - started
        step = Engine("app", load_model(trained.data)).step(batch)
        asked = np.searchsorted(step.rows, histories.batch_rows[targets - 1])
        return (step.keys[asked] == truth[:, None]).any(axis=1).mean(), seconds

    # This compiles and imports, which neither side is charged for.
    train_ranker("app", [earlier.take(slice(5000))], epochs=1)

    epochs, started = [], time.process_time()  # (recall@8, training seconds so far)

    def score(_, model):
        nonlocal started
        paused = time.process_time()
        keys = model.predict(histories, targets - 1)[0][:, 0]
        epochs.append(((keys == truth[:, None]).any(axis=1).mean(), paused - started))
        started += time.process_time() - paused

    whatsnextapp.fit(histories, training, Settings(), after_epoch=score)
    recall, seconds = max(epochs, key=lambda epoch: epoch[0])
    for allowed in (1, 2, 4, MOST_EPOCHS):
        our_recall, our_seconds = ours(allowed)
        if our_recall >= recall:
            break
    size = f"{len(histories):,} events"
    yield Figure(f"BiLSTM's best recall@8, {size}", 100 * recall, "%")
    yield Figure(f"BiLSTM's time to reach it, {size}", seconds, "CPU s")
    yield Figure(f"train's recall@8, {size}", 100 * our_recall, "%", at_least=100 * recall)
    yield Figure(f"train's time with --epochs {allowed}, {size}", our_seconds, "CPU s")
    yield Figure(f"BiLSTM's time / train's, {size}", seconds / our_seconds, "x", at_least=20)


def _whole_users(log, most_events):
    """The first users by name whose app events, without duplicates, reach this number."""
    if not log.exists():
        raise RuntimeError("accuracy needs a real log of app use; pass one as --log")
    batch = EventBatch.concatenate(list(read_logs([log]))).of_kind("app")
    batch = batch.take(Engine("app").step(batch).accepted)
    _, user, sizes = np.unique(batch.users, return_inverse=True, return_counts=True)
    batch = batch.take((sizes.cumsum() - sizes)[user] < most_events)
    return batch, Histories.of("app", batch)
