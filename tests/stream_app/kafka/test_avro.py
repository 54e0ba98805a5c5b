"""The registry here is a small server of our own, which answers as Confluent's REST API does."""

import io
import json
import threading
from base64 import b64encode
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fastavro
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nextcast.models.errors import NextcastError
from nextcast.models.events import AppEvent, CallEvent, IdleEvent
from nextcast.producers.partitioning import partition_of
from nextcast.producers.sender import Sender
from nextcast.stream_app.kafka.avro import AvroEvents
from tests.manual import examples
from tests.stream_app.worker.running import predictions, rejections, running

[EVENT] = map(json.loads, examples("operations.md", "json"))
KIND = {"type": "enum", "name": "Kind", "symbols": ["app", "idle"]}
FIELDS = [
    {"name": "type", "type": "Kind"},
    {"name": "user", "type": "string"},
    {"name": "time", "type": {"type": "long", "logicalType": "timestamp-millis"}},
    {"name": "blob", "type": "bytes"},
]
REFERRING = {"type": "record", "name": "Screen", "fields": FIELDS}
ANSWERS = {
    "/schemas/types": ["AVRO", "PROTOBUF"],
    "/schemas/ids/1": {"schema": json.dumps(EVENT)},
    "/schemas/ids/2": {
        "schema": json.dumps(REFERRING),
        "references": [{"name": "Kind", "subject": "kind", "version": 3}],
    },
    "/subjects/kind/versions/3": {"schema": json.dumps(KIND)},
    "/schemas/ids/3": {"schema": "message E {}", "schemaType": "PROTOBUF"},
}
NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


class Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        status, answer = self.server.outage or 200, ANSWERS.get(self.path)
        if self.headers["Authorization"] != f"Basic {b64encode(b'me:secret').decode()}":
            status = 401
        elif answer is None:
            status, answer = 404, {"error_code": 40403, "message": "Schema not found"}
        self.wfile.write(f"HTTP/1.0 {status} X\r\n\r\n{json.dumps(answer)}".encode())


@pytest.fixture(scope="module")
def registry():
    with ThreadingHTTPServer(("127.0.0.1", 0), Registry) as server:
        server.asked, server.outage = [], None
        server.url = f"http://me:secret@127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def framed(number=1, schema=EVENT, **fields):
    fastavro.schemaless_writer(data := io.BytesIO(), schema, {"user": "u"} | fields)
    return b"\0" + number.to_bytes(4) + data.getvalue()


def opened(app, number=1):
    return framed(number, type="app", time=NOON.isoformat(), app=app)


def test_avro_gives_the_same_events_as_json_and_can_share_its_topic(registry):
    inlined = REFERRING | {"fields": [{"name": "type", "type": KIND}, *FIELDS[1:]]}
    values = [
        opened("mail"),
        framed(type="call", time=NOON.isoformat(), contact="c9", direction="out", duration=4),
        framed(2, inlined, type="idle", time=NOON, blob=b"\xff"),
        b'{"type":"idle","user":"u","time":5}',
    ]
    call, idle = CallEvent("u", NOON, "c9", "out", 4), IdleEvent("u", NOON)
    expected = [AppEvent("u", NOON, "mail"), call, idle, IdleEvent("u", 5)]
    assert AvroEvents(registry.url).decode(values) == (expected, {})


def test_unusable_records_get_reasons_and_each_schema_is_fetched_once(registry):
    avro = AvroEvents(registry.url)
    values = [opened("a", 9), opened("a", 3), opened("a")[:-9], opened(None), None]
    registry.asked.clear()
    reasons = avro.decode(values)[1]
    assert avro.decode(values) == ([], reasons)
    for row, words in enumerate(["no schema 9", "PROTOBUF", "not an Avro", "$.app", "empty"]):
        assert words in reasons[row]
    assert len(registry.asked) == 3


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.binary(max_size=40), max_size=10))
def test_any_bytes_give_an_event_or_a_reason(registry, bodies):
    events, reasons = AvroEvents(registry.url).decode([b"\0\0\0\0\1" + body for body in bodies])
    assert len(events) + len(reasons) == len(bodies)


def test_an_outage_rejects_nothing_and_shows_no_password(registry, monkeypatch):
    avro = AvroEvents(registry.url, retries=0)
    with monkeypatch.context() as patch, pytest.raises(NextcastError, match="wait in") as raised:
        patch.setattr(registry, "outage", 503)
        avro.decode([opened("mail")])
    assert "secret" not in str(raised.value)
    assert avro.decode([opened("mail")])[0] == [AppEvent("u", NOON, "mail")]
    with pytest.raises(NextcastError, match="refused the sign-in"):
        AvroEvents(registry.url.replace("secret", "wrong"))


def test_a_worker_predicts_from_avro_events(registry, connection):
    def prepare(worker):
        worker.decode = AvroEvents(registry.url).decode_on_loop

    with running(connection, prepare) as worker, Sender(connection) as sender:
        values = [opened("mail"), opened("maps", 9), opened("maps")]
        home = partition_of("u", worker.partitions)
        sender.send_records(connection.events_topic("app"), home, [b"u"] * 3, values)
        worker.drain()
    assert [[c.item for c in p.next] for p in predictions(connection)] == [[], ["mail"]]
    assert [record.original()[1] for record in rejections(connection)] == [values[1]]
