import json
import socket
from itertools import islice

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from nextcast.stream_app.http import demand
from nextcast.stream_app.http.board import Board
from tests.conftest import wait_until
from tests.stream_app.http.serving import congestion, forecast, publish, serving


def events_of(reply):
    """Each server-sent event's fields."""
    fields = {}
    for line in reply.iter_lines(chunk_size=None, decode_unicode=True, delimiter="\n"):
        if line:
            name, _, fields[name] = line.partition(": ")
        elif "data" in fields:
            yield fields | {"data": json.loads(fields["data"])}
            fields = {}


def open_streams(api):
    return int(float(api("/metrics").text.split("\nnextcast_http_streams ")[1].split()[0]))


def test_cells_history_and_warnings_follow_the_topic(connection):
    with serving(connection, {"*": (5_000_000, None)}) as api:
        assert api("/v1/demand/cells").json() == {"time": None, "total": 0, "cells": []}
        assert api("/v1/demand/pool").json()["forecasts"] == []
        first = [forecast(0, "A/1"), forecast(0, "B"), congestion(0, "B"), forecast(0)]
        second = [forecast(1, "A/1"), forecast(1, "C", 3_000_000), congestion(1, "C")]
        cleared = [congestion(1, "B", "cleared"), b"junk", *first, forecast(1)]
        publish(connection, first + second + cleared)
        cells = api.eventually("/v1/demand/cells", lambda c: c["time"] == "2026-03-02T08:01:00Z")
        assert [load["cell"] for load in cells["cells"]] == ["C", "A/1"]
        assert api("/v1/demand/cells?skip=1&limit=1").json()["cells"] == cells["cells"][1:]
        series = api("/v1/demand/cells/A%2F1?minutes=60").json()
        assert [f["id"] for f in series["forecasts"]] == ["0/A/1", "1/A/1"]
        assert series["capacity"] == {"downlink": 5_000_000, "uplink": None}
        assert [f["id"] for f in api("/v1/demand/network").json()["forecasts"]] == ["1/None"]
        assert [w["cell"] for w in api("/v1/demand/warnings").json()["warnings"]] == ["C"]
        assert api("/v1/demand/cells/D").status_code == 404


def test_a_new_worker_knows_a_warning_from_before_the_records_that_it_reads(
    connection, monkeypatch
):
    monkeypatch.setattr(demand, "KEPT_RECORDS", 3)
    last = [forecast(9, "B", 3_000_000), forecast(9, "C"), forecast(9)]
    publish(connection, [congestion(0, "B"), *last])
    with serving(connection, {"*": (5_000_000, None)}) as api:
        assert [w["cell"] for w in api("/v1/demand/warnings").json()["warnings"]] == ["B"]


def test_a_stream_is_filtered_and_resumes_after_its_last_event(api):
    with api("/v1/demand/stream?cell=A&scope=network", stream=True) as reply:
        publish(
            api.worker.connection,
            [forecast(0, "A"), forecast(0, "B"), congestion(0, "A"), forecast(0)],
        )
        seen = list(islice(events_of(reply), 3))
    assert [(e["event"], e["data"]["cell"]) for e in seen] == [
        ("forecast", "A"),
        ("congestion", "A"),
        ("forecast", None),
    ]
    with api("/v1/demand/stream", headers={"Last-Event-ID": seen[0]["id"]}, stream=True) as reply:
        assert next(events_of(reply))["data"]["cell"] == "B"
    wait_until(lambda: not open_streams(api))


def test_a_stream_that_resumes_beyond_the_end_of_a_new_topic_goes_on(api, monkeypatch):
    monkeypatch.setattr(demand, "_KEEP_ALIVE_SECONDS", 0.05)
    with api("/v1/demand/stream", headers={"Last-Event-ID": "999999"}, stream=True) as reply:
        chunks = reply.iter_content(None)
        next(chunk for chunk in chunks if chunk.endswith(b":\n\n"))
        publish(api.worker.connection, [forecast(0, "anew")])
        assert any(b"anew" in chunk for chunk in islice(chunks, 1000))
    wait_until(lambda: not open_streams(api))


def test_a_client_that_reads_nothing_holds_up_nobody_and_is_dropped(api, monkeypatch):
    flood = [forecast(minute, f"cell{n}") for minute in range(1, 11) for n in range(1000)]  # 10 MB
    monkeypatch.setattr(demand, "STUCK_SECONDS", 5)
    with socket.socket() as stuck:
        stuck.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stuck.connect(("127.0.0.1", int(api.url.rpartition(":")[2])))
        stuck.sendall(b"GET /v1/demand/stream HTTP/1.1\r\nHost: localhost\r\n\r\n")
        wait_until(lambda: open_streams(api))
        with api("/v1/demand/stream?cell=cell999", stream=True) as reply:
            publish(api.worker.connection, flood)
            ids = [event["data"]["id"] for event in islice(events_of(reply), 10)]
        assert ids == [f"{minute}/cell999" for minute in range(1, 11)]
        wait_until(lambda: not open_streams(api))


def test_a_client_that_is_too_far_behind_is_told_what_it_missed(connection, monkeypatch):
    monkeypatch.setattr(demand, "KEPT_RECORDS", 2)
    publish(connection, list(map(forecast, range(6))))
    with serving(connection) as api:
        reply = api("/v1/demand/stream", headers={"Last-Event-ID": "0"}, stream=True)
        gap, following = islice(events_of(reply), 2)
    assert (gap["event"], gap["data"], following["id"]) == ("gap", {"missed": 3}, "4")


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(1, 80), st.integers(1, 12))
def test_history_is_bounded_but_for_a_cell_that_somebody_watches(cells, minutes):
    board, names = Board({}, kept=50), [f"c{n}" for n in range(cells)]
    for minute in range(minutes):
        values = [msgspec.json.encode(forecast(minute, cell)) for cell in [*names, None]]
        board.add(range(minute * 100, minute * 100 + len(values)), values)
        board.series("cell", "c0", 180)
    assert len(board.series("cell", "c0", 180)) == minutes
    others = [len(board.series("cell", name, 180)) for name in names[1:]]
    assert all(others)
    assert sum(others) <= max(50, cells)
    assert len(board.after(-1, 1000)) == min(50, minutes * (cells + 1))
