import numpy as np

from nextcast.models.batch import EventBatch
from nextcast.producers.simulator import simulate
from nextcast.producers.variations import vary


def test_a_copy_keeps_all_uses_of_some_items_in_their_order():
    log = EventBatch.concatenate(list(simulate(6, 3, seed=2))).of_kind("contact")
    copies = vary(log, seed=1, least_share=0.2)
    assert 0 < len(copies) < len(log) and set(copies.users).isdisjoint(log.users)
    for user in set(copies.users):
        copy = copies.take(np.array(copies.users) == user)
        real = log.take(
            (np.array(log.users) == user.split("~")[0]) & np.isin(log.items, copy.items)
        )
        assert copy.items == real.items and (copy.numbers == real.numbers).all()


def test_sessions_start_on_time_and_run_quicker():
    log = EventBatch.concatenate(list(simulate(1, 3, seed=2))).of_kind("app")
    real, quick = log.numbers["time"], vary(log, seed=1, least_share=1).numbers["time"]
    opens = np.diff(real, prepend=0) > 300_000
    assert (quick[opens] == real[opens]).all() and (np.diff(quick) >= 0).all()
    assert (quick <= real).all() and (quick < real).any()
