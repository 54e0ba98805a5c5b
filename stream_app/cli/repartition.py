"""`nextcast repartition`."""

from typing import Annotated

import typer

from nextcast.stream_app.cli.kafka_options import KafkaOptions
from nextcast.stream_app.cli.messages import say


def repartition(
    count: Annotated[int, typer.Argument(min=1, max=10_000, help="The new partition count.")],
    kafka: KafkaOptions,
) -> None:
    """Move to more partitions, with each user's state. Stop producers and workers first."""
    import asyncio
    import logging

    from nextcast.stream_app.worker import repartition as procedure

    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    moved = asyncio.run(procedure.repartition(kafka.connection(), count))
    say(f"Now {count} partitions; {moved} states moved. Start workers and producers.")
