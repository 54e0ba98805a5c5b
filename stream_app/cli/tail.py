"""`nextcast tail`."""

import sys
from typing import Annotated, Literal

import typer

from nextcast.stream_app.cli.demand_options import DemandView, shape
from nextcast.stream_app.cli.kafka_options import KafkaOptions
from nextcast.stream_app.cli.messages import say
from nextcast.stream_app.cli.option import option
from nextcast.stream_app.cli.signals import until_interrupted


def tail(
    stream: Annotated[
        Literal["apps", "contacts", "demand", "rejected"],
        typer.Argument(metavar="apps|contacts|demand|rejected"),
    ],
    kafka: KafkaOptions,
    view: DemandView,
    from_start: Annotated[bool, option("from-start", "Begin at the oldest.")] = False,
    idle_exit: Annotated[
        float | None, option("idle-exit", "End after S seconds of silence.", min=0, metavar="S")
    ] = None,
) -> None:
    """Print a topic as JSON Lines, each id once."""
    from nextcast.stream_app.kafka.reader import TopicReader
    from nextcast.stream_app.kafka.subscriber import Subscription

    connection = kafka.connection()
    topic = {
        "apps": connection.predictions_topic("app"),
        "contacts": connection.predictions_topic("contact"),
    }.get(stream, connection.topic(stream))
    with until_interrupted():
        reader = TopicReader(connection, topic, from_start, idle_exit)
        if not reader.topic_exists:
            say(f"Waiting for {topic}, which `nextcast worker` creates.")
        with Subscription(reader, bytes) as subscription:
            batches = subscription.batches()
            for lines in shape(batches, view) if stream == "demand" else batches:
                if lines:
                    sys.stdout.buffer.write(b"\n".join(lines) + b"\n")
                    sys.stdout.buffer.flush()
