"""One real Kafka for the whole run, and topics of its own for each test."""

import os
import sys
import time
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
import pytest
from kafka import KafkaProducer

from nextcast.producers.connection import Connection
from nextcast.producers.topics import ensure_topics
from nextcast.stream_app.kafka.broker import Broker

NEXTCAST = [sys.executable, "-m", "nextcast.stream_app"]


@pytest.fixture(scope="session")
def broker():
    """The address of Kafka. NEXTCAST_TEST_BROKER names a `nextcast broker` that already runs."""
    if address := os.environ.get("NEXTCAST_TEST_BROKER"):
        yield address
    else:
        with Broker(properties={"log.cleaner.backoff.ms": "500"}) as kafka:
            yield kafka.address


@contextmanager
def fresh_topics(broker, **settings):
    """A connection with a prefix of its own, whose topics are deleted afterwards."""
    connection = Connection(broker, prefix=f"test-{uuid.uuid4().hex[:12]}", **settings)
    try:
        yield connection
    finally:
        with connection.admin() as admin:
            if topics := [name for name in admin.list_topics() if connection.prefix in name]:
                admin.delete_topics(topics, raise_errors=False)


@pytest.fixture
def connection(broker):
    with fresh_topics(broker) as connection:
        yield connection


def produce(connection, topic, values, key=None, **settings):
    """Write with an ordinary producer. A value that is not bytes or None goes as JSON."""
    ensure_topics(connection)
    with closing(KafkaProducer(**connection.kafka_python(), **settings)) as producer:
        sent = [
            producer.send(topic, v if isinstance(v, bytes | None) else msgspec.json.encode(v), key)
            for v in values
        ]
        for record in sent:
            record.get(60)


@pytest.fixture
def environment(connection, tmp_path):
    """Variables that point a `nextcast` subprocess at this test's topics and folders."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("NEXTCAST_")}
    return inherited | {
        "NEXTCAST_BROKER": connection.broker,
        "NEXTCAST_TOPIC_PREFIX": connection.prefix,
        "NEXTCAST_MODELS": os.environ["NEXTCAST_MODELS"],
        "XDG_CONFIG_HOME": str(tmp_path / "config"),
        "XDG_DATA_HOME": str(tmp_path / "data"),
        "XDG_STATE_HOME": str(tmp_path / "state"),
    }


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real logs are not in ../shared/data")
    return folder


def wait_until(condition, seconds=120):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.05)
    return value


@pytest.fixture(scope="session", autouse=True)
def _empty_model_store(tmp_path_factory):
    """Keep the developer's own models out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NEXTCAST_MODELS", str(tmp_path_factory.mktemp("models")))
        yield
