"""What the engine needs of a model."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from nextcast.models.compiled import Array
from nextcast.models.engine.observe import View
from nextcast.models.events import Kind
from nextcast.models.texts import item_keys, pack


class Vocabulary:
    """Apps that a model may name although the user has not opened them."""

    def __init__(self, names: Sequence[str] = ()) -> None:
        self.names = list(names)
        self.texts = pack(self.names)
        self.keys = item_keys(self.names)


class Scores(NamedTuple):
    """A model's answer for the n moments of a view, as C-contiguous, writable arrays."""

    chances: Array  # float32 [n, SLOTS + 1]; 0 for what is no candidate; the last: something new
    within: Array | None  # float32 [n, 4]; None leaves it to each user's own past waits
    suggested: Array = np.zeros((1, 0), np.int64)  # [n or 1, k] in the vocabulary, best first
    shares: Array = np.zeros((1, 0), np.float32)  # [n or 1, k] their shares of "something new"


class Model(Protocol):
    kind: Kind
    version: str
    vocabulary: Vocabulary
    fingerprint: Array  # of its training data
    handover: int  # the model answers from a user's n-th event on
    reads_states: bool  # it needs `View.copies`, which costs about a microsecond an event

    def adopt(self, states: Array, rows: Array) -> None:
        """Rebuild the hidden state of these users, which another model last saw."""

    def score(self, view: View, states: Array, advance: bool) -> Scores:
        """Score each moment. With `advance`, each is a new event of user `moments["row"]`."""


def model_tag(version: str) -> int:
    """A version as state stores it. Zero stands for the frequency-recency scorer."""
    return zlib.crc32(version.encode()) or 1
