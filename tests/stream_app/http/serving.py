"""A worker with its HTTP server, a client that holds each answer to the OpenAPI file, and data."""

import json
import re
import tempfile
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import requests
from jsonschema import Draft202012Validator

from nextcast.models.demand import records
from nextcast.models.store.store import ModelStore
from nextcast.stream_app.http import server
from nextcast.stream_app.http.settings import HttpSettings
from nextcast.stream_app.lifecycle.extension import Lifecycle
from tests.conftest import produce, wait_until
from tests.manual import DOCS
from tests.stream_app.worker.running import running

OPENAPI = json.loads((DOCS / "schemas" / "openapi.json").read_text())
OPERATOR, PLANNER = "operator-token-for-tests", "planner-token-for-tests"
TOKENS = {"token": OPERATOR, "planner_token": PLANNER}
MORNING = datetime(2026, 3, 2, 8, tzinfo=UTC)


class Client:
    def __init__(self, url, token=None):
        self.url, self.token = url, token

    def __call__(self, path, method="GET", headers=(), **more):
        sent = ({"Authorization": f"Bearer {self.token}"} if self.token else {}) | dict(headers)
        with requests.Session() as session:
            session.trust_env = False
            reply = session.request(method, self.url + path, headers=sent, timeout=60, **more)
        _check_against_openapi(method, path.partition("?")[0], reply)
        return reply

    def post(self, events):
        reply = self("/v1/events", "POST", json=events)
        assert reply.status_code == 202, reply.text

    def eventually(self, path, condition=bool):
        return wait_until(lambda: (r := self(path)).ok and condition(r.json()) and r.json())


def _check_against_openapi(method, path, reply):
    for template, operations in OPENAPI["paths"].items():
        if re.fullmatch(re.sub(r"{\w+}", "[^/]+", template), path) and method.lower() in operations:
            described = operations[method.lower()]["responses"][str(reply.status_code)]
            if "$ref" in described:
                described = OPENAPI["components"]["responses"][described["$ref"].rpartition("/")[2]]
            media_type = reply.headers["Content-Type"].partition(";")[0]
            schema = described["content"][media_type]["schema"]
            if media_type == "application/json":
                validator = Draft202012Validator(schema | {"components": OPENAPI["components"]})
                validator.validate(reply.json())


@contextmanager
def serving(connection, capacities=(), timeout=10, port=0, **http):
    """Yields a client, whose `worker` is the one that it talks to."""
    settings = HttpSettings(port=port, **http)
    with tempfile.TemporaryDirectory() as models:

        def prepare(worker):
            lifecycle = Lifecycle(ModelStore(models))
            lifecycle.attach(worker)
            server.attach(worker, lifecycle, settings, dict(capacities))

        with running(connection, prepare, session_timeout=timeout) as worker:
            client = Client(worker.url, settings.token)
            client.worker = worker
            client.eventually("/v1/demand/cells")
            yield client


def of_user(user, what=""):
    return f"/v1/users/{quote(user, safe='')}{what and '/'}{what}"


def opens(user, *apps, start=MORNING):
    times = (start + timedelta(minutes=n) for n in range(len(apps)))
    return [
        {"type": "app", "user": user, "time": time.isoformat(), "app": app}
        for app, time in zip(apps, times, strict=True)
    ]


def calls(user, *contacts, direction="out"):
    return [
        {**event, "type": "call", "contact": event["app"], "direction": direction}
        for event in opens(user, *contacts)
    ]


def forecast(minute, cell=None, mean=1_000_000):
    """Three quarters of the downlink is video; the minute's actual is 90% of the mean."""

    def traffic(down):
        return [records.Band(n, n // 2, n, 2 * n) for n in (down, down // 10)]

    video = {"video": records.Traffic(*traffic(mean * 3 // 4))}
    horizons = [records.Horizon(*traffic(mean), m, 3, 0, 0, video) for m in (5, 15, 60)]
    seen = records.Observed(mean * 9 // 10, mean // 10, {"video": records.BitRates(mean // 2, 0)})
    scope, time = "cell" if cell else "network", MORNING + timedelta(minutes=minute)
    return records.Forecast(f"{minute}/{cell}", scope, cell, time, True, 12, 3, seen, horizons)


def congestion(minute, cell, state="raised"):
    time, name = MORNING + timedelta(minutes=minute), f"{minute}/{state}/{cell}"
    return records.Congestion(name, "cell", cell, time, state, "downlink", 5, 6_000_000, 5_000_000)


def publish(connection, demand):
    produce(connection, connection.topic("demand"), demand)
