"""WhatsNextApp's preparation of a log: cleaning, vocabulary and padded sequences.

Katsarou, Yu and Beierle, "WhatsNextApp: LSTM-Based Next-App Prediction With App Usage Sequences",
IEEE Access 10, 2022, sections IV-B and V-A.
"""

import numpy as np

from nextcast.models.compiled import Array
from nextcast.models.papers.histories import Histories

PADDING = 0  # also stands for an app outside the vocabulary
_THIN_SHARE = 0.2
_VALIDATION_SHARE = 0.05


def clean_users(histories: Histories, among: Array, keep_thin: bool = False) -> Array:
    """Narrow a mask of users to those with no future timestamp and enough data.

    A thin user is in the lowest fifth at once by events, by days of recording and by distinct apps.
    """
    first, last = histories.starts[:-1], histories.starts[1:] - 1
    days = (histories.seconds[last] - histories.seconds[first]) / 86_400
    sizes = np.stack([last - first + 1, days, histories.items_known[last]])
    thin = (sizes < np.quantile(sizes[:, among], _THIN_SHARE, axis=1, keepdims=True)).all(axis=0)
    kept: Array = among & ~np.logical_or.reduceat(histories.future, first)
    return kept if keep_thin else kept & ~thin


def median_length(histories: Histories, rows: Array, window_s: int) -> int:
    """The median number of events in the windows of this size in which a user was active."""
    windows = np.stack([histories.user[rows], histories.seconds[rows] // window_s])
    changes = np.flatnonzero(np.diff(windows).any(axis=0))
    return int(np.ceil(np.median(np.diff(changes, prepend=-1, append=windows.shape[1] - 1))))


def most_frequent(histories: Histories, rows: Array, limit: int | None = None) -> Array:
    """The items in these rows, the most used first."""
    counts = np.bincount(histories.item[rows], minlength=len(histories.names))
    return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)][:limit]


def under_sample(labels: Array, random: np.random.Generator) -> Array:
    """Random positions in `labels`, with no label more often than the mean label."""
    shuffled = random.permutation(len(labels))
    order = shuffled[np.argsort(labels[shuffled], kind="stable")]
    _, firsts, counts = np.unique(labels[order], return_index=True, return_counts=True)
    place = np.arange(len(order)) - np.repeat(firsts, counts)
    kept: Array = order[place < np.ceil(counts.mean())]
    return np.sort(kept)


def tokens_of(keys: Array, vocabulary_keys: Array) -> Array:
    """Number apps by their place in the vocabulary, from 1."""
    order = np.argsort(vocabulary_keys)
    found = order[np.searchsorted(vocabulary_keys, keys, sorter=order) % len(order)]
    return np.where(vocabulary_keys[found] == keys, found + 1, PADDING)


class Sequences:
    """The network's inputs and labels, built for a few rows at a time."""

    def __init__(
        self, histories: Histories, vocabulary_keys: Array, window_s: int, length: int
    ) -> None:
        self.tokens = tokens_of(histories.keys, vocabulary_keys)[histories.item]
        self._histories = histories
        self._switches = np.flatnonzero(histories.counted)
        self._window_s = window_s
        self._back = np.arange(length)[::-1]

    def ending_at(self, rows: Array) -> Array:
        """[rows, length]: the latest apps within the window, oldest first, padded on the left."""
        places = np.searchsorted(self._switches, rows, side="right")[:, None] - 1 - self._back
        earlier = self._switches[np.maximum(places, 0)]
        user, seconds = self._histories.user, self._histories.seconds
        recent = (seconds[rows, None] - seconds[earlier] <= self._window_s) | (self._back == 0)
        inside = recent & (places >= 0) & (user[earlier] == user[rows, None])
        return np.where(inside, self.tokens[earlier], PADDING)


def runs_of_targets(histories: Histories, steps: int) -> Array:
    """[runs, steps]: the rows of every run of this many successive targets of one user."""
    targets = np.flatnonzero(histories.target)
    runs = targets[np.arange(len(targets) - steps + 1)[:, None] + np.arange(steps)]
    return np.compress(histories.user[runs[:, 0]] == histories.user[runs[:, -1]], runs, axis=0)


def hold_out(runs: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """Runs to validate on and runs to train on, which share no target.

    Neighbouring runs overlap, so they are drawn in blocks, and those at a block's edge are dropped.
    """
    block = 1 + 5 * (runs.shape[1] - 1)
    blocks = random.permutation(-(-len(runs) // block))
    order = (blocks[:, None] * block + np.arange(block)).ravel()
    held_out = int(np.ceil(len(runs) * _VALIDATION_SHARE))
    validation, training = np.split(runs[order[order < len(runs)]], [held_out])
    return validation, training[~np.isin(training, validation).any(axis=1)]
