"""Single Kafka requests over kafka-python's connections, for what its clients do not offer."""

import random
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

from kafka import TopicPartition
from kafka.errors import (
    KafkaConnectionError,
    KafkaError,
    LeaderNotAvailableError,
    SaslAuthenticationFailedError,
    for_code,
)
from kafka.net import KafkaConnectionManager, NetworkSelector
from kafka.protocol.consumer import FetchRequest

from nextcast.producers.connection import CONNECT_SECONDS, Connection

RETRY_SECONDS = 30  # long enough for a broker to restart or hand over its partitions
REQUEST_MS = 15_000
_FETCH_BYTES = 1_000_000  # per partition


class Cluster:
    """Connections to the brokers. Calls block, and raise kafka-python's errors."""

    def __init__(self, connection: Connection) -> None:
        self._network = NetworkSelector()
        self._links = KafkaConnectionManager(
            self._network,
            **connection.kafka_python(),
            client_id="nextcast",
            request_timeout_ms=REQUEST_MS,
            metadata_max_age_ms=10_000,
            reconnect_backoff_max_ms=1000,
            receive_message_max_bytes=100_000_000,
        )
        self._network.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if sys.is_finalizing():  # the network thread is frozen by then, with its lock held
            return
        self._network.stop()
        self._links.close()
        self._network.close()

    def sign_in(self, address: int) -> None:
        """Connect to the n-th bootstrap address just once, so that a refusal shows as itself."""

        async def connect() -> None:
            node = self._links.cluster.bootstrap_brokers()[address].node_id
            await self._links.get_connection(node, CONNECT_SECONDS * 1000)

        try:
            self._network.run(connect)
        except KafkaConnectionError:  # a broker that refuses us may hang up before we read why
            raise SaslAuthenticationFailedError() from None

    def follow(self, topics: Iterable[str]) -> None:
        """Learn, and keep learning, which brokers lead these topics' partitions."""

        async def learn() -> None:
            self._links.cluster.set_topics(list(topics))
            await self._links.bootstrap_async(RETRY_SECONDS * 1000)

        self._network.run(learn)

    def topic_id(self, topic: str) -> str:
        """Differs between clusters, and when a topic is deleted and made again."""
        return str(self._links.cluster.topic_id(topic))

    def partitions(self, topic: str) -> list[TopicPartition]:
        numbers = self._links.cluster.partitions_for_topic(topic) or ()
        return [TopicPartition(topic, number) for number in numbers]

    def by_leader(self, partitions: Iterable[TopicPartition]) -> dict[int, list[TopicPartition]]:
        led = defaultdict(list)
        for partition in partitions:
            node = self._links.cluster.leader_for_partition(partition)
            if node is None or node < 0:
                raise LeaderNotAvailableError()
            led[node].append(partition)
        return led

    def fetch(self, offsets: Mapping[TopicPartition, int], wait_ms: int) -> dict[int, Any]:
        """From these partitions of one topic, by number: `.records` and `.high_watermark`."""
        answers: dict[int, Any] = {}
        topic, leaders = FetchRequest.FetchTopic, self.by_leader(offsets)
        for leader, partitions in leaders.items():
            places = [
                topic.FetchPartition(
                    partition=p.partition, fetch_offset=offsets[p], partition_max_bytes=_FETCH_BYTES
                )
                for p in random.sample(partitions, len(partitions))  # none is always cut off
            ]
            request = FetchRequest(
                max_wait_ms=wait_ms if len(leaders) == 1 else min(wait_ms, 5),  # asked in turn
                min_bytes=1,
                max_bytes=16 * _FETCH_BYTES,
                topics=[topic(topic=partitions[0].topic, partitions=places)],
                max_version=12,
            )
            for response in check(self.ask(request, leader)).responses:
                answers |= {a.partition_index: a for a in map(check, response.partitions)}
        return answers

    def ask(self, request: Any, node: int | None = None) -> Any:
        """The response of that broker, or of any."""

        async def exchange() -> Any:
            return await self._links.wait_for(self._links.send(request, node), REQUEST_MS)

        return self._network.run(exchange)

    def retry[Result](self, attempt: Callable[[], Result]) -> Result:
        return retry(attempt, between=self.refresh)

    def refresh(self) -> None:
        """Start asking again for partitions and their leaders."""

        async def request() -> None:
            self._links.cluster.request_update()

        self._network.run(request)


def retry[Result](
    attempt: Callable[[], Result], between: Callable[[], None] = lambda: None
) -> Result:
    """Repeat through errors that can pass, for up to `RETRY_SECONDS`."""
    deadline = time.monotonic() + RETRY_SECONDS
    while True:
        try:
            return attempt()
        except KafkaError as error:
            if not error.retriable or time.monotonic() > deadline:
                raise
        between()
        time.sleep(0.1)


def check(response: Any) -> Any:
    """Return a response, or a part of one, unless it carries an error."""
    if response.error_code:
        raise for_code(response.error_code)()
    return response
