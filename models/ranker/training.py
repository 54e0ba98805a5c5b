"""From events to a model file."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import torch

from nextcast.models.batch import EventBatch
from nextcast.models.engine.features import CANDIDATE_FEATURES, CONTEXT_FEATURES, FEATURE_VERSION
from nextcast.models.engine.state import INPUTS, SLOTS, UNITS
from nextcast.models.errors import NextcastError
from nextcast.models.evaluation.fingerprint import Fingerprint
from nextcast.models.events import Kind
from nextcast.models.model_file import ModelFile
from nextcast.models.onnx_graph import export_graph
from nextcast.models.ranker.fitting import Epoch, Fitting
from nextcast.models.ranker.network import Network
from nextcast.models.ranker.popular import PopularApps
from nextcast.models.ranker.samples import Sampler

METHOD = "ranker"
MOST_EPOCHS = 30
HANDOVER = {"app": 21, "contact": 4}  # the LSTM answers from this event on; see docs/accuracy.md
LEAST_TARGETS = 100
_WEIGHTS = "weights."


@dataclass(frozen=True, slots=True)
class Trained:
    data: bytes  # the model file
    best: Epoch

    @property
    def summary(self) -> str:
        return f"best at {describe(self.best)}"


def describe(epoch: Epoch) -> str:
    return (
        f"epoch {epoch.number}: held-out loss {epoch.loss:.3f}, "
        f"recall@1 {epoch.recall_at_1:.1%}, recall@8 {epoch.recall_at_8:.1%}"
    )


def train(
    kind: Kind,
    batches: Iterable[EventBatch],
    seed: int = 0,
    start_from: bytes | None = None,
    progress: Callable[[str], None] | None = None,
    epochs: int = MOST_EPOCHS,
    popular_apps: bool = True,
) -> Trained:
    """Train a ranker on this kind's events, from scratch or further from a model file.

    A user with an erasure among the events is left out. With `popular_apps`, the model
    keeps the names of apps that many users share; otherwise it holds no name at all.
    """
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # the network is too small to gain from more, and runs repeat exactly
    network, parent = Network(), ModelFile.from_bytes(start_from) if start_from else None
    if parent and (parent.method, parent.settings.get("features")) != (METHOD, FEATURE_VERSION):
        parent = None  # another network's weights are no place to start from
    if parent:
        network.load_state_dict(
            {k: torch.tensor(parent.tensors[_WEIGHTS + k]) for k in network.state_dict()}
        )
    sampler, popular = Sampler(kind, seed), PopularApps()
    fingerprint = Fingerprint(parent.tensors["fingerprint"] if parent else None)
    for mixed in batches:
        batch = mixed.of_kind(kind)
        sampler.add(batch)
        fingerprint.add(batch)
        if popular_apps:
            popular.add(batch)
    samples = sampler.finish()
    targets = samples.targets
    fitting = Fitting(samples, seed) if targets >= LEAST_TARGETS else None
    if not fitting or not len(fitting.checking):
        noun = "app switches" if kind == "app" else "calls"
        raise NextcastError(f"{targets} usable {noun} are too few to train on; give a longer log")
    say = progress or (lambda _: None)
    network, best = fitting.run(network, bool(parent), epochs, lambda epoch: say(describe(epoch)))
    settings = {
        "features": FEATURE_VERSION,
        "handover": HANDOVER[kind],
        "popular": popular.shares(without=sampler.erased),
    }
    tensors = {_WEIGHTS + name: value.numpy() for name, value in network.state_dict().items()}
    state = (torch.zeros(1, 2, UNITS), [1])
    steps = (torch.zeros(3, 2, INPUTS, dtype=torch.uint8), [0, 1])
    tensors["memory.onnx"] = export_graph(
        network.memory, {"inputs": steps, "hidden": state, "cell": state}
    )
    tensors["heads.onnx"] = export_graph(
        network.heads,
        {
            "hidden": (torch.zeros(2, UNITS), [0]),
            "context": (torch.zeros(2, CONTEXT_FEATURES), [0]),
            "candidates": (torch.zeros(2, CANDIDATE_FEATURES, SLOTS), [0]),
        },
    )
    tensors["fingerprint"] = fingerprint.sketch()
    return Trained(ModelFile(METHOD, kind, settings, tensors).to_bytes(), best)
