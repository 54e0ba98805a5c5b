import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nextcast.models.batch import split_time
from nextcast.models.errors import NextcastError
from nextcast.models.events import AppEvent, CallEvent, decode_events, encode_event
from nextcast.models.predictor import Predictor
from tests.models.engine.feeding import START, batch, items, kinds, messy_log, opened, seeds

APP = {"type": "app", "user": "u1", "time": "2026-03-01T08:15:00+01:00", "app": "mail"}


def reason_for(record):
    events, reasons = decode_events([record])
    return reasons.get(0) or batch(events).faults().get(0)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"time": "2026-03-01T08:15:00"}, "timezone"),
        ({"time": "0001-01-01T00:00:00+01:00"}, "1970"),
        ({"time": -1}, ">= 0"),
        ({"user": " "}, "user is empty"),
        ({"app": ""}, "app is empty"),
        ({"app": "é" * 128}, "longer than 255 bytes"),
        ({"user": "a\0b"}, "NUL"),
        ({"type": "sms"}, "type"),
        ({"extra": "x" * 20_000}, "larger than"),
    ],
)
def test_a_bad_record_has_a_reason(change, cause):
    assert cause in reason_for(json.dumps(APP | change).encode())


def test_unknown_fields_are_ignored():
    assert reason_for(json.dumps(APP | {"battery": {"level": [1]}}).encode()) is None


def test_nesting_is_bounded_by_the_size_of_a_record():
    def nested(depth):
        return json.dumps(APP | {"x": "here"}).replace('"here"', "[" * depth + "]" * depth).encode()

    assert reason_for(nested(8000)) is None
    assert "larger than" in reason_for(nested(8200))


values = (
    st.none() | st.integers() | st.floats() | st.text() | st.sampled_from(["call", "idle", "out"])
)
fields = st.sampled_from([*APP, "contact", "direction", "duration", "cell", "event_id", "bytes_up"])
records = st.binary() | st.dictionaries(fields, values).map(lambda d: json.dumps(APP | d).encode())


@settings(max_examples=300, deadline=None, derandomize=True)
@given(records)
def test_any_record_is_refused_or_predicted_from(record):
    if reason_for(record) is None:
        (event,), _ = decode_events([record])
        assert len(Predictor().feed_many([event])) == isinstance(event, AppEvent | CallEvent)
    else:
        assert reason_for(record).strip()


@settings(max_examples=20, deadline=None, derandomize=True)
@given(kinds, seeds)
def test_events_survive_columns_and_the_wire(kind, seed):
    columns = batch(messy_log(kind, seed, 50))
    again = batch(decode_events(map(encode_event, columns.to_events()))[0])
    assert (again.users, again.items) == (columns.users, columns.items)
    assert (again.numbers == columns.numbers).all()


def test_mixed_events_give_predictions_in_their_order():
    first, second = opened(["mail", "maps"])
    predictions = Predictor().feed_many([first, CallEvent("u", START, "ann", "in"), second])
    assert [(p.kind, items(p)) for p in predictions] == [
        ("app", []),
        ("contact", ["ann"]),
        ("app", ["mail"]),
    ]


def test_one_bad_event_stops_a_whole_feed_before_any_is_applied():
    predictor = Predictor()
    for bad in (APP | {"app": ""}, {"type": "app"}, AppEvent("u1", "yesterday", "mail"), object()):
        with pytest.raises(NextcastError, match="bad event"):
            predictor.feed_many([APP, bad])
    assert predictor.ask("u1") is None


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.datetimes(datetime(1900, 1, 1), timezones=st.timezones()))
def test_a_time_in_any_zone_splits_into_its_moment_and_offset(time):
    milliseconds = (time - datetime.fromtimestamp(0, UTC)) // timedelta(milliseconds=1)
    assert split_time(time) == (milliseconds, time.utcoffset() // timedelta(minutes=1))
