import time
from dataclasses import replace

import pytest
from kafka import KafkaProducer
from kafka.admin import ConfigResource

from nextcast.models.errors import NextcastError
from nextcast.producers.topics import EVENT_TOPICS, PUBLIC_TOPICS, Topic, ensure_topics
from tests.producers.sender.sent import sent_records


def test_every_topic_has_its_stated_retention(connection):
    ensure_topics(connection)
    resources = [ConfigResource("topic", connection.topic(topic.name)) for topic in PUBLIC_TOPICS]
    with connection.admin() as admin:
        found = admin.describe_configs(resources)["topic"]
    for topic in PUBLIC_TOPICS:
        configs = found[connection.topic(topic.name)]
        assert configs["retention.ms"]["value"] == str(topic.retention_ms)


def test_later_topics_follow_the_event_topics_partition_count(connection):
    ensure_topics(replace(connection, partitions=3), EVENT_TOPICS)
    counts = ensure_topics(connection)
    assert counts[connection.predictions_topic("app")] == 3
    assert counts[connection.topic("rejected")] == 1


def test_a_producers_timestamp_cannot_pass_for_the_arrival_time(connection):
    topic, _ = ensure_topics(connection, EVENT_TOPICS)
    producer = KafkaProducer(**connection.kafka_python())
    producer.send(topic, b"{}", timestamp_ms=315_532_800_000).get(60)
    producer.close()
    [record] = sent_records(connection, "app")
    assert abs(record.timestamp / 1000 - time.time()) < 600


def test_a_refused_topic_is_named_with_the_cause(connection):
    with pytest.raises(NextcastError, match=r"did not create .*\.odd: .*no\.such"):
        ensure_topics(connection, [Topic("odd", 1000, settings={"no.such": "1"})])
