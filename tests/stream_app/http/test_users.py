import gzip
import json
import subprocess
import time
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nextcast.models.predictor import Predictor
from nextcast.producers.logs.event_json import event_lines
from nextcast.producers.topics import topic_offsets
from nextcast.stream_app.http.bodies import MAX_BODY_BYTES
from tests.conftest import wait_until
from tests.manual import examples
from tests.stream_app.http.serving import calls, of_user, opens
from tests.stream_app.worker.running import rejections, simulated

JSON, LINES = {"Content-Type": "application/json"}, {"Content-Type": "application/x-ndjson"}


def on_kafka(api):
    connection = api.worker.connection
    topics = map(connection.events_topic, ("app", "contact"))
    return sum(topic_offsets(connection, topics, "end").values())


def test_a_lookup_equals_the_engine_in_process(api):
    batch, predictor = simulated(users=3, days=3), Predictor()
    predictor.step(batch)
    assert api("/v1/events", "POST", LINES, data=event_lines(batch)).json()["accepted"] == len(
        batch
    )
    api.worker.drain()
    later = int(batch.numbers["time"].max()) + 3_600_000
    for user in set(batch.users):
        expected = predictor.engines["app"].ask(user, later, ahead=True)
        found = api(of_user(user, f"next-apps?time={later}")).json()
        assert found["source"] == "lstm"
        assert [c["item"] for c in found["next"]] == [c.item for c in expected.prediction.next]
        assert [c["reason"] for c in found["next"]] == expected.reasons
        ten = api(of_user(user, f"next-ten-apps?time={later}")).json()["apps"]
        assert [step["item"] for step in ten] == expected.prediction.ahead
        assert len(ten) == 10


def test_a_missed_call_is_given_as_the_reason(api):
    api.post(calls("caller", "c1", "c2") + calls("caller", "c3", direction="missed"))
    found = api.eventually(of_user("caller", "next-contacts"), lambda a: len(a["next"]) == 3)
    assert {c["item"]: c["reason"] for c in found["next"]}["c3"] == "their last call was missed"
    assert api(of_user("caller", "next-apps")).status_code == 404


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("time=2026-03-02T21:00:00%2B09:00", "2026-03-02T21:00:00+09:00"),
        ("time=2026-03-02T21:00:00+09:00", "2026-03-02T21:00:00+09:00"),
        ("time=1772452800000&offset=+05:30", "2026-03-02T17:30:00+05:30"),
        ("time=2026-03-02T12:00:00Z&offset=-0800", "2026-03-02T04:00:00-08:00"),
    ],
)
def test_a_lookup_is_for_the_local_moment_that_is_asked_for(api, query, expected):
    api.post(opens("traveller", "mail", "maps"))
    assert api.eventually(of_user("traveller", f"next-apps?{query}"))["time"] == expected


def test_a_plain_lookup_is_for_now_in_the_zone_of_the_users_last_event(api):
    api.post(opens("far", "a", "b", start=datetime.fromisoformat("2026-03-02T08:00:00+09:00")))
    asked = datetime.fromisoformat(api.eventually(of_user("far", "next-apps"))["time"])
    assert abs(asked.timestamp() - time.time()) < 60
    assert asked.strftime("%z") == "+0900"


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("time=2026-03-02T08:00:00", "with an offset"),
        ("time=0001-01-01T00:00:00Z", "outside the years"),
        ("time=-1", "epoch milliseconds"),
        ("time=1&time=2", "more than once"),
        ("offset=25:00", "such as +01:00"),
        ("offset=Z%0A", "such as +01:00"),
        ("at=1", "this route takes time, offset"),
    ],
)
def test_a_bad_query_is_refused_with_its_cure(api, query, cause):
    reply = api(of_user("u", f"next-apps?{query}"))
    assert reply.status_code == 400
    assert cause in reply.json()["error"]


@pytest.mark.parametrize("user", ["a/b", "a%2Fb", "{x} ?#&+", "Zoë 😀", "line\nbreak"])
def test_any_user_id_can_be_looked_up(api, user):
    api.post(opens(user, "mail", "maps"))
    assert api.eventually(of_user(user, "next-apps"))["user"] == user


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.binary(min_size=1, max_size=300), st.text(max_size=30))
def test_no_id_or_time_breaks_a_lookup(api, user, moment):
    path = "/v1/users/x" + "".join(f"%{byte:02X}" for byte in user) + "/next-apps"
    assert api(path, params={"time": moment} if len(moment) % 2 else {}).status_code in (400, 404)


def test_events_are_on_kafka_by_the_time_of_the_answer(api):
    before, events = on_kafka(api), [e for n in range(20) for e in opens(f"many{n}", "a", "b")]
    body = gzip.compress(json.dumps(events + calls("many1", "c1")).encode())
    reply = api("/v1/events", "POST", JSON | {"Content-Encoding": "gzip"}, data=body)
    assert (reply.status_code, reply.json()) == (202, {"accepted": 41})
    assert on_kafka(api) == before + 41
    api.worker.drain()
    assert not rejections(api.worker.connection)


def test_a_file_with_a_byte_order_mark_can_be_posted(api):
    body = json.dumps(opens("marked", "a", "b")).encode("utf-8-sig")
    assert api("/v1/events", "POST", JSON, data=body).json() == {"accepted": 2}


def test_one_bad_event_keeps_the_whole_request_off_kafka(api):
    before, (good,) = on_kafka(api), opens("u", "mail")
    reply = api("/v1/events", "POST", json=[good, {"type": "app"}, good | {"app": " "}, good])
    assert reply.status_code == 422
    assert reply.json()["events"] == {
        "1": "Object missing required field `user`",
        "2": "app is empty",
    }
    assert on_kafka(api) == before


@pytest.mark.parametrize(
    ("headers", "body", "status"),
    [
        ({"Content-Type": "text/plain"}, b"{}", 415),
        (JSON, b"[" * 100_000, 400),
        (JSON, b"\xff", 422),
        (JSON, b"", 422),
        (JSON, b" " * (MAX_BODY_BYTES + 1), 413),
        (JSON, iter([b" " * MAX_BODY_BYTES, b" "]), 413),
        (JSON | {"Content-Encoding": "gzip"}, gzip.compress(b" " * 20 * MAX_BODY_BYTES), 413),
    ],
    ids=["type", "nesting", "bytes", "empty", "large", "chunked", "compressed"],
)
def test_a_bad_body_is_refused(api, headers, body, status):
    assert api("/v1/events", "POST", headers, data=body).status_code == status


def test_an_erased_user_stays_forgotten_when_their_events_are_posted_again(api):
    history = opens("leaver", "a", "b") + calls("leaver", "c1")
    api.post(history)
    api.eventually(of_user("leaver", "next-contacts"))
    reply = api(of_user("leaver"), "DELETE")
    assert reply.status_code == 202
    assert datetime.fromisoformat(reply.json()["time"]) <= datetime.now(UTC)
    api.post(history)
    api.worker.drain()
    for what in ("next-apps", "next-contacts"):
        assert api(of_user("leaver", what)).status_code == 404


def test_erasing_a_phone_number_warns_that_it_may_have_been_hashed(api):
    assert "hash" in api(of_user("+33612345678"), "DELETE").json()["warning"]


def test_the_commands_in_the_manual_work(api):
    blocks = [block for block in examples("http.md", "sh") if block.startswith("curl")]
    assert len(blocks) >= 3
    for block in blocks:
        script = block.replace("http://127.0.0.1:6066", api.url)
        script = script.replace("curl ", "curl --fail --noproxy '*' ")
        assert wait_until(lambda s=script: not subprocess.run(["sh", "-ec", s]).returncode, 30)
