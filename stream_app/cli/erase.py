"""`nextcast erase`."""

from typing import Annotated

import typer

from nextcast.models.errors import NextcastError
from nextcast.stream_app.cli.hash_options import HashOptions
from nextcast.stream_app.cli.kafka_options import KafkaOptions
from nextcast.stream_app.cli.messages import say
from nextcast.stream_app.cli.option import option


def erase(
    users: Annotated[list[str], typer.Argument(metavar="USER...", help="As in their events.")],
    kafka: KafkaOptions,
    hashing: HashOptions,
    region: Annotated[
        str | None, option("region", "The country of a national number, such as FR.", metavar="CC")
    ] = None,
) -> None:
    """Make the workers forget users, and ignore their events from up to now."""
    from nextcast.models.batch import EventBatch
    from nextcast.models.events import EraseEvent
    from nextcast.models.wall_clock import now_ms
    from nextcast.producers.logs.values.phone_numbers import check_region, spell_number
    from nextcast.producers.sender import send_events
    from nextcast.producers.sender.hashing import phone_numbers_in
    from nextcast.producers.topics import missing_topic, topic_offsets

    connection, hasher, now = kafka.connection(), hashing.hasher(), now_ms()
    users = [user.encode(errors="replace").decode() for user in users]
    if region:
        check_region(region)
    users = sorted({*users, *(spell_number(user, region) for user in users)})
    batch = EventBatch.from_events([EraseEvent(user, now) for user in users], now)
    for reason in batch.faults().values():
        raise NextcastError(f"cannot erase: {reason}")
    if hasher and phone_numbers_in(batch):
        cure = "pass --keep-numbers if this user's events reach Kafka unhashed"
        if not hasher.key_file.exists():
            raise NextcastError(
                "USER looks like a phone number, which `send` hashes, and there is no key at"
                f" {hasher.key_file}; pass the sender's as --hash-key-file, or {cure}"
            )
        batch = hasher.hide(batch)
        say(f"Hashed the number with {hasher.key_file}; {cure}.")
    if not topic_offsets(connection, [topic := connection.events_topic("app")], "end"):
        raise missing_topic(topic)
    send_events(connection, [batch])
    say("Kafka has the erasure. Workers apply it after the events before it.")
