"""These fail when Faust or aiokafka changes under stream_app/worker/internals.py."""

import asyncio
import re
from importlib.metadata import version
from pathlib import Path

import faust
import pytest
import uvloop
from aiokafka import AIOKafkaConsumer
from aiokafka.conn import create_conn
from aiokafka.errors import KafkaConnectionError
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.protocol.produce import ProduceRequest
from faust.tables import TableManager
from faust.transport.drivers.aiokafka import Consumer

from nextcast.producers.sender.sender import send_events
from nextcast.stream_app.worker import internals
from tests.stream_app.worker.running import simulated


def test_the_libraries_are_the_releases_that_were_checked():
    assert (version("faust-streaming"), version("aiokafka")) == ("0.15.6", "0.15.0")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (internals._Consumer, Consumer),
        (internals._Tables, TableManager),
        (internals.App, faust.App),
    ],
)
def test_each_override_still_overrides_something(ours, theirs):
    added = {"fetches", "deliver", "revoke", "assign"}
    methods = {name for name, value in vars(ours).items() if callable(value)} - added
    assert methods and methods <= set(dir(theirs))


def test_no_other_module_touches_a_private_name():
    for path in Path(internals.__file__).parent.glob("*.py"):
        if path.name != "internals.py":
            assert not re.findall(r"(?<!self)\._[a-z]\w*", path.read_text()), path


def test_a_produce_request_is_encoded_as_its_schema_says():
    topics = [("a", [(0, b"one"), (7, memoryview(b"two"))]), ("é", [(1, b"")])]
    for transactional_id in (None, "state-0"):
        request = ProduceRequest(transactional_id, -1, 40_000, topics).prepare({0: (0, 13)})
        assert request.encode.__func__ is internals._encode_produce_request
        assert request.encode() == request.SCHEMA.encode([transactional_id, -1, 40_000, topics])


def test_a_consumer_yields_raw_records_and_rejoins_on_request(connection):
    async def consume():
        settings = {"group_id": connection.topic("test"), "auto_offset_reset": "earliest"}
        async with AIOKafkaConsumer(**connection.aiokafka(), **settings) as consumer:
            internals.yield_raw_records(consumer)
            consumer.subscribe([connection.events_topic("app")])
            record = await consumer.getone()
            assert type(record).__name__ == "DefaultRecord"
            assert (record.key, record.offset, record.headers) == (b"u0", 0, [])
            assert internals.knows_coordinator(consumer)
            generation = internals.generation_of(consumer)
            internals.rejoin(consumer)
            async with asyncio.timeout(60):
                while internals.generation_of(consumer) == generation:
                    await asyncio.sleep(0.05)

    send_events(connection, [simulated(users=1)])
    asyncio.run(consume())


@pytest.mark.parametrize("turns", range(4))
def test_a_request_on_a_link_that_has_just_broken_is_an_error_that_aiokafka_retries(broker, turns):
    async def send_after_the_break():
        host, port = broker.split(":")
        link = await create_conn(host, int(port))
        link._writer.transport.abort()
        for _ in range(turns):  # aiokafka takes a few to notice
            await asyncio.sleep(0)
        with pytest.raises(KafkaConnectionError):
            await link.send(MetadataRequest([]))

    uvloop.run(send_after_the_break())
