"""What each group of features is worth, and where the LSTM overtakes the scorer.

    python -m tests.benchmarks.ablation app|contact LOG

Folds 1 and 2 take turns to train and to test; fold 0 is left alone.
"""

import dataclasses
import sys
from pathlib import Path

import numpy as np
import torch

from nextcast.models.batch import EventBatch
from nextcast.models.engine import features as f
from nextcast.models.engine import state
from nextcast.models.engine.engine import Engine
from nextcast.models.model_file import load_model
from nextcast.models.ranker.fitting import Fitting
from nextcast.models.ranker.network import Network
from nextcast.models.ranker.samples import Sampler
from nextcast.models.ranker.training import train
from nextcast.producers.logs.reading import read_logs

EPOCHS, STRETCH = 4, 32
TRUST = [*range(f.FIRST_TRUST, f.FIRST_WAIT)]
FOLLOWING = [*range(f.FIRST_EXPERT + state.FOLLOWS, f.FIRST_EXPERT + state.FREQUENT)]
SHARES = [f.FIRST_EXPERT + e for e in (state.FREQUENT, state.RECENT)]
GROUPS = {  # candidate rows and context columns that are zeroed
    "nothing": ([], []),
    "the LSTM's inputs": ([], []),
    "what follows what, and the blend": ([*FOLLOWING, f.BLEND, f.IS_RETURN], [f.RETURNS]),
    "decayed shares": ([*range(f.FIRST_SHARE, f.FIRST_EXPERT), *SHARES, f.USES], []),
    "weights per user": ([f.BLEND, f.FIRST_EXPERT + state.USUAL_RANK], TRUST),
    "time of day": ([f.DAYPART_SHARE, f.SAME_TIME_OF_DAY], [f.HOUR_SINE, f.HOUR_COSINE]),
    "weekday or weekend": ([f.DAY_TYPE_SHARE], [f.IS_WEEKEND]),
    "session starts, call direction and length": (
        [f.SECOND_SITUATION, f.THIRD_SITUATION, f.LAST_DURATION, f.FIRST_SHARE + state.OPENERS],
        [f.NOW_SECOND_SITUATION, f.NOW_THIRD_SITUATION, f.NOW_DURATION, f.SESSION_LENGTH],
    ),
}


def without(samples, group):
    rows, columns = GROUPS[group]
    questions = samples.questions.copy()
    questions["candidates"][:, rows] = questions["context"][:, columns] = 0
    inputs = samples.inputs * (group != "the LSTM's inputs")
    return dataclasses.replace(samples, questions=questions, inputs=inputs)


def score(learning, testing):
    torch.manual_seed(0)
    network, _ = Fitting(learning, 0).run(Network(), False, EPOCHS, lambda _: None)
    test = Fitting(testing, 0)
    test.checking = np.concatenate([test.learning, test.checking])
    epoch = test.check(network, 0)
    return epoch.loss, 100 * epoch.recall_at_1, 100 * epoch.recall_at_8


def as_newcomers(batch):
    """Every stretch of a user's events as a new user's."""
    seen, users = {}, []
    for user in batch.users:
        seen[user] = seen.get(user, -1) + 1
        users.append(f"{user}/{seen[user] // STRETCH}")
    return dataclasses.replace(batch, users=users)


def main(kind, log):
    torch.set_num_threads(1)
    events = EventBatch.concatenate(list(read_logs([Path(log)]))).of_kind(kind)
    folds = [events.take(np.array(events.users).astype(int) % 3 == fold) for fold in (1, 2)]
    outcomes = []
    for learning, testing in (folds, folds[::-1]):
        model = load_model(train(kind, [learning], popular_apps=False).data)
        model.handover = 0
        step = Engine(kind, model).step(as_newcomers(testing))
        outcomes.append(step.outcomes[step.rank >= 0])
    judged = np.concatenate(outcomes)
    print("events so far: targets, recall@1 and @3 of the LSTM, then of the scorer")
    for first, last in ((1, 2), (3, 4), (5, 6), (7, 8), (9, 12), (13, 20), (21, STRETCH)):
        part = judged[(judged["history"] > first) & (judged["history"] <= last + 1)]
        hits = [100 * (part[by] < k).mean() for by in ("rank", "scorer_rank") for k in (1, 3)]
        print(f"{first} to {last}: {len(part)}", np.round(hits, 1))
    samplers = [Sampler(kind, 0) for _ in folds]
    for sampler, fold in zip(samplers, folds, strict=True):
        sampler.add(fold)
    samples = [sampler.finish() for sampler in samplers]
    print("without: loss, recall@1, recall@8")
    for group in GROUPS:
        one, other = (without(part, group) for part in samples)
        print(f"{group}:", np.mean([score(one, other), score(other, one)], 0).round(3), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
