"""Our topics, how long each keeps its records, and their creation."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from nextcast.models.errors import NextcastError
from nextcast.producers.connection import Connection

if TYPE_CHECKING:
    from kafka import TopicPartition

HOUR_MS = 3_600_000
DAY_MS = 24 * HOUR_MS
EVENT_RETENTION_MS = 7 * DAY_MS
SEGMENT_MS = 6 * HOUR_MS  # Kafka deletes whole segments, so a record can stay this much longer
DEFAULT_PARTITIONS = 4
BACKFILL_HEADER = "nextcast-backfill"  # on events that warm state and yield no prediction


@dataclass(frozen=True)
class Topic:
    """A topic, named without the prefix. A retention of None keeps each key's last value."""

    name: str
    retention_ms: int | None
    partitions: int | None = None  # None: as many as the event topics have
    settings: Mapping[str, str] = field(default_factory=dict)  # further Kafka topic settings

    def configs(self) -> dict[str, str]:
        if self.retention_ms is None:
            policy = {
                "cleanup.policy": "compact",
                "max.compaction.lag.ms": str(DAY_MS),
                "delete.retention.ms": str(DAY_MS),
            }
        else:
            policy = {"cleanup.policy": "delete", "retention.ms": str(self.retention_ms)}
        return {"segment.ms": str(SEGMENT_MS), **policy, **self.settings}


# The broker stamps events, so that no producer's clock can pass for the arrival time.
_STAMPED_ON_ARRIVAL = {"message.timestamp.type": "LogAppendTime"}
EVENT_TOPICS = (
    Topic("app-events", EVENT_RETENTION_MS, settings=_STAMPED_ON_ARRIVAL),
    Topic("call-events", EVENT_RETENTION_MS, settings=_STAMPED_ON_ARRIVAL),
)
PUBLIC_TOPICS = (
    *EVENT_TOPICS,
    Topic("app-predictions", DAY_MS),
    Topic("contact-predictions", DAY_MS),
    Topic("demand", DAY_MS, partitions=1),
    Topic("rejected", EVENT_RETENTION_MS, partitions=1),
)


def ensure_topics(
    connection: Connection, topics: Iterable[Topic] = PUBLIC_TOPICS
) -> dict[str, int]:
    """Create those that are missing, and return each one's partition count by full name."""
    from kafka.errors import TopicAlreadyExistsError, for_code

    wanted = {connection.topic(topic.name): topic for topic in topics}
    with connection.admin() as admin:
        existing = set(admin.list_topics())
        if missing := sorted(wanted.keys() - existing):
            events = existing & {connection.topic(topic.name) for topic in EVENT_TOPICS}
            present = _partition_counts(admin, sorted(events)).values()
            partitions = next(iter(present), connection.partitions or DEFAULT_PARTITIONS)
            replicas = min(3, len(admin.describe_cluster()["brokers"]))
            requests = {
                name: {
                    "num_partitions": wanted[name].partitions or partitions,
                    "replication_factor": replicas,
                    "configs": wanted[name].configs(),
                }
                for name in missing
            }
            for result in admin.create_topics(requests, raise_errors=False)["topics"]:
                if result["error_code"] not in (0, TopicAlreadyExistsError.errno):
                    cause = result["error_message"] or for_code(result["error_code"]).__name__
                    raise NextcastError(
                        f"Kafka at {connection.broker} did not create {result['name']}: {cause}"
                    )
        return _partition_counts(admin, list(wanted))


def topic_offsets(
    connection: Connection, topics: Iterable[str], side: Literal["start", "end"]
) -> dict[TopicPartition, int]:
    """Where each partition starts or ends, for those of these topics that exist."""
    from kafka import TopicPartition
    from kafka.admin import OffsetSpec

    with connection.admin() as admin:
        counts = _partition_counts(admin, sorted(set(topics) & set(admin.list_topics())))
        partitions = [TopicPartition(topic, n) for topic in counts for n in range(counts[topic])]
        spec = OffsetSpec.EARLIEST if side == "start" else OffsetSpec.LATEST
        found = admin.list_partition_offsets(dict.fromkeys(partitions, spec)) if counts else {}
        return {partition: place.offset for partition, place in found.items()}


def missing_topic(topic: str) -> NextcastError:
    return NextcastError(f"there is no topic {topic}; check --broker and --topic-prefix")


def _partition_counts(admin: Any, names: list[str]) -> dict[str, int]:
    if not names:
        return {}
    admin.wait_for_topics(names, timeout_ms=60_000)
    return {topic["name"]: len(topic["partitions"]) for topic in admin.describe_topics(names)}
