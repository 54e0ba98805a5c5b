import base64
import json
import logging
import shutil
import subprocess
import time
from dataclasses import replace

import pytest

from nextcast.models.errors import NextcastError
from nextcast.producers.connection import Connection
from nextcast.producers.sender import send_events
from nextcast.producers.simulator import simulate
from nextcast.stream_app.kafka.broker import Broker, free_port
from nextcast.stream_app.kafka.child import Child
from tests.conftest import NEXTCAST, wait_until
from tests.producers.sender.sent import sent_records

PASSWORD = "sesame-7f3a9c"
SECURITY = "org.apache.kafka.common.security"


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    """A connection by mutual TLS and SCRAM to a broker that takes the other mechanisms too."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is needed to make a certificate")
    folder = tmp_path_factory.mktemp("tls")
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -keyout key.pem -out ca.pem"
    names = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(f"{request} {names}".split(), cwd=folder, check=True, capture_output=True)
    both = folder / "both.pem"
    both.write_bytes((folder / "key.pem").read_bytes() + (folder / "ca.pem").read_bytes())
    properties = {
        "listener.name.secure.ssl.client.auth": "required",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": str(folder / "ca.pem"),
        "sasl.enabled.mechanisms": "SCRAM-SHA-256,SCRAM-SHA-512,PLAIN,OAUTHBEARER",
        "listener.name.secure.plain.sasl.jaas.config": (
            f'{SECURITY}.plain.PlainLoginModule required user_ada="{PASSWORD}";'
        ),
        "listener.name.secure.oauthbearer.sasl.jaas.config": (
            f"{SECURITY}.oauthbearer.OAuthBearerLoginModule required"
            ' unsecuredLoginStringClaim_sub="broker";'
        ),
    }
    with Broker(properties=properties, certificate=both) as kafka:
        kafka.add_user("ada", PASSWORD)
        yield Connection(
            kafka.secure_address,
            partitions=1,
            tls_ca=folder / "ca.pem",
            tls_certificate=folder / "ca.pem",
            tls_key=folder / "key.pem",
            sasl_mechanism="SCRAM-SHA-512",
            sasl_user="ada",
            sasl_password=PASSWORD,
        )


def signing_in_by(mechanism, secure, folder):
    if mechanism != "OAUTHBEARER":
        return replace(secure, prefix=mechanism, sasl_mechanism=mechanism)
    parts = ({"alg": "none"}, {"sub": "ada", "exp": int(time.time()) + 3600})
    encoded = (base64.urlsafe_b64encode(json.dumps(part).encode()).rstrip(b"=") for part in parts)
    (folder / "token").write_bytes(b".".join(encoded) + b".\n")
    token = {"sasl_token_file": folder / "token", "sasl_user": None, "sasl_password": None}
    return replace(secure, prefix=mechanism, sasl_mechanism=mechanism, **token)


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"])
def test_events_make_the_round_trip_and_no_secret_is_logged(secure, mechanism, tmp_path, caplog):
    connection = signing_in_by(mechanism, secure, tmp_path)
    for name in ("", "kafka.admin", "kafka.net", "kafka.cluster"):
        caplog.set_level(logging.INFO, name)
    batch = next(simulate(2, 1)).of_kind("app")
    send_events(connection, [batch])
    assert len(sent_records(connection, "app")) == len(batch)
    assert caplog.text
    assert PASSWORD not in caplog.text + repr(connection) + repr(connection.aiokafka())


@pytest.mark.parametrize("mechanism", ["SCRAM-SHA-512", "OAUTHBEARER"])
def test_one_set_of_variables_serves_the_worker_and_the_commands(
    secure, mechanism, environment, tmp_path
):
    connection = replace(signing_in_by(mechanism, secure, tmp_path), prefix=f"worker-{mechanism}")
    settings = {**vars(connection), "topic_prefix": connection.prefix}
    environment |= {f"NEXTCAST_{name.upper()}": str(v) for name, v in settings.items() if v}
    (tmp_path / "log.csv").write_text("user,time,app\nu1,2026-03-01T08:15:00,mail\n")
    subprocess.run([*NEXTCAST, "send", tmp_path / "log.csv"], env=environment, check=True)
    worker = Child([*NEXTCAST, "worker"], tmp_path / "worker.log", environment)
    tail = Child([*NEXTCAST, "tail", "apps", "--from-start"], tmp_path / "tail.log", environment)
    try:
        wait_until(lambda: '"user":"u1"' in tail.log.read_text() or not worker.running, 300)
        assert worker.running, worker.log.read_text()
    finally:
        tail.stop(30)
        worker.stop(30)
    assert worker.process.returncode == tail.process.returncode == 0
    assert PASSWORD not in worker.log.read_text() + tail.log.read_text()


@pytest.mark.parametrize(
    ("change", "cure"),
    [
        ({"sasl_password": "wrong-" + PASSWORD}, "refused the sign-in"),
        ({"sasl_password": "wrong-" + PASSWORD, "sasl_mechanism": "PLAIN"}, "refused the sign-in"),
        ({"tls_ca": None, "tls": True}, "--tls-ca"),
        ({"tls_ca": None, "tls_certificate": None, "tls_key": None}, "--tls"),
        ({"tls_certificate": None, "tls_key": None}, "--tls"),
        ({"tls_ca": __file__}, "no readable PEM"),
        ({"tls_certificate": __file__}, "--tls-key must be"),
    ],
)
def test_a_wrong_security_setting_is_named_without_the_secret(secure, change, cure):
    with pytest.raises(NextcastError, match=cure) as raised, replace(secure, **change).admin():
        pass
    assert PASSWORD not in str(raised.value)


def test_tls_to_a_plain_listener_is_named(broker):
    with pytest.raises(NextcastError, match="serves TLS"), Connection(broker, tls=True).admin():
        pass


@pytest.mark.parametrize(
    ("settings", "cure"),
    [
        ({"broker": "localhost"}, "host:port"),
        ({"broker": "localhost:99999"}, "host:port"),
        ({"broker": f"kafka://ada:{PASSWORD}@localhost:9092"}, "host:port"),
        ({"prefix": "a b"}, "--topic-prefix"),
        ({"sasl_password": PASSWORD}, "--sasl-mechanism"),
        ({"sasl_mechanism": "PLAIN"}, "--sasl-user"),
        ({"sasl_mechanism": "GSSAPI"}, "must be one of"),
        ({"sasl_mechanism": "OAUTHBEARER"}, "--sasl-token-file"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_connecting(settings, cure):
    with pytest.raises(NextcastError, match=cure) as raised:
        Connection(**settings)
    assert PASSWORD not in str(raised.value)


def test_one_live_address_among_several_is_enough(broker):
    with Connection(f"127.0.0.1:{free_port()}, {broker}").admin() as admin:
        assert len(admin.describe_cluster()["brokers"]) == 1


@pytest.mark.parametrize("command", ["tail apps", "erase u1", "resend", f"send {__file__}"])
def test_an_unreachable_broker_gives_one_line_with_the_cure(command):
    arguments = [*command.split(maxsplit=1), "--broker", f"127.0.0.1:{free_port()}"]
    done = subprocess.run([*NEXTCAST, *arguments], capture_output=True, text=True)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1
    assert "`nextcast broker`" in line
