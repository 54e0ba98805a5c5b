"""Altered copies of a log's users, which widen what the base models learn from.

`python -m nextcast.producers.variations LOG COPIES LEAST_SHARE` prints them as JSON Lines.
"""

import sys
from dataclasses import replace

import numpy as np

from nextcast.models.batch import APP, EventBatch
from nextcast.models.engine.state import SESSION_GAP
from nextcast.models.texts import item_keys
from nextcast.producers.logs.event_json import event_lines
from nextcast.producers.logs.reading import read_logs

_QUICKEST_PACE = 0.2  # of the real gaps within a session


def vary(log: EventBatch, seed: int, least_share: float) -> EventBatch:
    """Each user again, with a random share of their apps or contacts and quicker sessions."""
    random, users, keys = np.random.default_rng(seed), np.array(log.users), item_keys(log.items)
    copies = []
    for user in dict.fromkeys(log.users):
        rows = np.flatnonzero(users == user)
        items, item = np.unique(keys[rows], return_inverse=True)
        kept = random.random(len(items)) < least_share ** random.random()
        copy = _quickened(log.take(rows[kept[item]]), _QUICKEST_PACE ** random.random())
        copies.append(replace(copy, users=[f"{user}~{seed}"] * len(copy)))
    return EventBatch.concatenate(copies)


def _quickened(events: EventBatch, pace: float) -> EventBatch:
    """Sessions of apps start when they did, and run at this pace."""
    numbers = events.numbers.copy()
    times = numbers["time"]
    opens = (np.diff(times, prepend=0) > SESSION_GAP * 1000) | (numbers["type"] != APP)
    starts = np.maximum.accumulate(times * opens)
    numbers["time"] = starts + (times - starts) * pace
    return replace(events, numbers=numbers)


if __name__ == "__main__":
    path, count, share = sys.argv[1:]
    whole = EventBatch.concatenate(list(read_logs([path])))
    sys.stdout.buffer.writelines(
        event_lines(vary(whole, n, float(share))) for n in range(int(count))
    )
