import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from nextcast.models.demand.backlog import Backlog
from nextcast.models.demand.protocol import MINUTE_MS
from nextcast.models.demand.usage import USAGE

minutes = st.lists(st.integers(0, 9), max_size=6)


@settings(deadline=None, derandomize=True)
@given(st.lists(st.tuples(minutes, st.sampled_from(["wait", "take", "drop"])), max_size=10))
def test_its_length_is_the_number_of_rows_that_wait(rounds):
    backlog, minute = Backlog(), 0
    for added, then in rounds:
        rows = np.zeros(len(added), USAGE)
        rows["time"] = np.array(added) * MINUTE_MS
        backlog.add(rows)
        if then == "take":
            backlog.take(minute, minute + 2)
            minute += 1
        elif then == "drop":
            backlog.drop(lambda rows: rows["time"] > 7 * MINUTE_MS)
        assert len(backlog) == len(backlog.rows())
