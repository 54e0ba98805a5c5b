"""`nextcast broker`."""

import time
from pathlib import Path
from typing import Annotated

from nextcast.stream_app.cli.messages import say
from nextcast.stream_app.cli.option import option
from nextcast.stream_app.cli.signals import until_interrupted


def broker(
    port: Annotated[int, option("port", "Port on 127.0.0.1.", min=1, max=65535)] = 9092,
    data: Annotated[
        Path | None, option("data", "Keeps the topics across restarts.", file_okay=False)
    ] = None,
) -> None:
    """Run single-node Apache Kafka on loopback, until Ctrl-C."""
    from nextcast.stream_app.kafka.broker import Broker

    with until_interrupted(), Broker(port, data) as kafka:
        kept = f"Topics are kept in {kafka.data}" if data else "Pass --data DIR to keep its topics"
        say(f"Kafka is ready at {kafka.address}. {kept}.")
        while True:
            kafka.check()
            time.sleep(0.2)
