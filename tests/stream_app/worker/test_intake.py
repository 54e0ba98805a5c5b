import asyncio
from types import SimpleNamespace

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nextcast.models.engine.engine import Engine
from nextcast.models.errors import NextcastError
from nextcast.producers.topics import BACKFILL_HEADER
from nextcast.stream_app.worker.delivery import Fetch
from nextcast.stream_app.worker.intake import decode_json, sort_out
from nextcast.stream_app.worker.rejected import decode_rejected

STORED = (
    b'{"version":1,"id":"t:2:7","reason":"why","topic":"t","partition":2,"offset":7,"arrival":5,'
    b'"size":2,"backfill":false,"encoding":"base64","key":null,"value":"//4="}'
)
GOOD = {"type": "app", "user": "u", "time": 1_700_000_000_000, "app": "mail"}
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just("erase"),
    lambda inner: st.lists(inner, max_size=2),
    max_leaves=3,
)
times = st.sampled_from(["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", 2**63, -1])
fields = st.sampled_from([*GOOD, "cell", "event_id", "bytes_down"])
mutated = st.dictionaries(fields, anything | times, max_size=2).map(
    lambda changes: msgspec.json.encode(GOOD | changes)
)
records = st.tuples(
    st.just(b"u") | st.none() | st.binary(), mutated | st.none() | st.binary(), st.booleans()
)
fuzz = settings(deadline=None, derandomize=True, max_examples=200)


@fuzz
@given(st.lists(records, max_size=8))
def test_every_record_is_either_applied_or_rejected_with_its_bytes(drawn):
    fetched = [
        SimpleNamespace(
            offset=offset, timestamp=1, key=key, value=value, headers=[(BACKFILL_HEADER, b"")] * old
        )
        for offset, (key, value, old) in enumerate(drawn)
    ]
    fetch = Fetch(None, "events", 0, fetched, repeat=False)
    runs, rejected = asyncio.run(sort_out(fetch, "app", 1, decode_json))
    taken = [record.offset for run in runs for record in run.records]
    assert taken == sorted(taken)
    assert sorted(taken + [record.offset for record in rejected]) == list(range(len(drawn)))
    for run in runs:
        assert {drawn[record.offset][2] for record in run.records} == {run.backfill}
        assert run.batch.users == [record.key.decode() for record in run.records]
        Engine("app").step(run.batch).predictions()
    for record in map(decode_rejected, map(msgspec.json.encode, rejected)):
        assert (*record.original(), record.backfill) == drawn[record.offset]


def test_a_stored_rejection_still_opens_and_a_newer_one_is_refused():
    assert decode_rejected(STORED).original() == (None, b"\xff\xfe")
    with pytest.raises(NextcastError, match=r"format 2.*upgrade"):
        decode_rejected(b'{"version":2}')


@fuzz
@given(st.integers(0, len(STORED)), st.binary(min_size=1, max_size=3))
def test_a_damaged_rejection_opens_or_gives_a_message(position, noise):
    try:
        rejected = decode_rejected(STORED[:position] + noise + STORED[position + len(noise) :])
    except NextcastError as error:
        assert "rejected" in str(error)
    else:
        assert len(rejected.original()) == 2
