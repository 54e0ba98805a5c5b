import logging
import socket

import pytest

from nextcast.models.errors import NextcastError
from nextcast.stream_app.http import settings
from nextcast.stream_app.http.routes import ROUTES
from nextcast.stream_app.http.settings import HttpSettings
from tests.conftest import fresh_topics
from tests.stream_app.http.serving import (
    OPERATOR,
    PLANNER,
    TOKENS,
    Client,
    opens,
    serving,
)

CLOSED = [route for route in ROUTES if route.access != "open"]


@pytest.fixture(scope="module")
def locked(broker):
    with fresh_topics(broker, partitions=2) as connection, serving(connection, **TOKENS) as client:
        yield client


def status_of(client, route, headers=()):
    body = {"json": opens("u", "mail")} if route.method == "POST" else {}
    path = route.path.format(user="u", cell="A")
    with client(path, route.method, headers, stream=True, **body) as reply:
        return reply.status_code


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "localhost.example"])
def test_any_address_but_loopback_needs_a_token(host):
    with pytest.raises(NextcastError, match="NEXTCAST_HTTP_TOKEN"):
        HttpSettings(host)
    assert HttpSettings(host, token=OPERATOR).host == host


@pytest.mark.parametrize(
    "tokens",
    [
        {"token": "short"},
        {"token": ""},
        {"planner_token": PLANNER},
        {"token": OPERATOR, "planner_token": OPERATOR},
    ],
)
def test_tokens_that_would_protect_nothing_are_refused(tokens):
    with pytest.raises(NextcastError, match="token"):
        HttpSettings(**tokens)


@pytest.mark.parametrize("host", ["", "127.0.0.1:80", "http://localhost"])
def test_a_host_that_is_no_name_or_address_is_refused(host):
    with pytest.raises(NextcastError, match="with no port"):
        HttpSettings(host, token=OPERATOR)


def test_a_taken_default_port_gives_way_and_a_chosen_one_is_an_error(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as first:
        port = first.getsockname()[1]
        monkeypatch.setattr(settings, "DEFAULT_PORT", port)
        with HttpSettings().listen() as second:
            assert second.getsockname()[0] == "127.0.0.1"
            assert second.getsockname()[1] != port
        with pytest.raises(NextcastError, match=f"port {port}: .*in use.*--http-port"):
            HttpSettings(port=port).listen()


def test_a_worker_on_all_addresses_advertises_a_name_that_others_can_use():
    assert HttpSettings("0.0.0.0", token=OPERATOR).url(80) == f"http://{socket.gethostname()}:80"
    assert HttpSettings("::", None, "2001:db8::1", OPERATOR).url(80) == "http://[2001:db8::1]:80"


@pytest.mark.parametrize("token", [None, "wrong", OPERATOR[:-1], "é" * 20])
def test_without_a_valid_token_only_the_open_routes_answer(locked, token):
    for route in ROUTES:
        expected = 200 if route.access == "open" else 401
        assert status_of(Client(locked.url, token), route) == expected


def test_a_planner_reads_demand_but_touches_no_user(locked):
    for route in CLOSED:
        personal = route.path.startswith(("/v1/users", "/v1/events"))
        assert (status_of(Client(locked.url, PLANNER), route) == 403) == personal
        assert status_of(locked, route) in (200, 202, 404)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "rebound.example", "Sec-Fetch-Site": "same-origin"},
        {"Host": "127.0.0.1.rebound.example"},
    ],
    ids=str,
)
def test_another_origin_or_a_rebound_name_can_neither_read_nor_write(api, headers):
    assert {status_of(api, route, headers) for route in CLOSED} == {403}
    preflight = api("/v1/events", "OPTIONS", headers | {"Access-Control-Request-Method": "POST"})
    assert not preflight.ok
    assert not any(name.lower().startswith("access-control") for name in preflight.headers)


def test_our_own_origin_passes_under_each_loopback_name(api):
    for host in ("localhost:1", "[::1]:1", "127.0.0.1"):
        assert api("/v1/status", headers={"Host": host, "Origin": f"http://{host}"}).ok


@pytest.mark.parametrize("path", ["/table/", "/router/", "/graph/", "/debug", "/..%2Fserver.py"])
def test_fausts_own_routes_are_off(api, path):
    assert api(path).status_code == 404


def test_neither_logs_nor_metrics_name_a_user(api, caplog):
    caplog.set_level(logging.INFO)
    api.post(opens("secret-user", "secret-app", "other"))
    api.eventually("/v1/users/secret-user/next-apps")
    api("/secret-user")
    with socket.create_connection(("127.0.0.1", int(api.url.rpartition(":")[2]))) as link:
        link.sendall(b"GET /v1/users/secret-user/ x HTTP/1.1\r\n\r\n")
        assert b" 400 " in link.recv(100)
    assert "secret" not in caplog.text + api("/metrics").text + api("/v1/status").text
