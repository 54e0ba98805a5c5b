"""`nextcast demo`."""

from typing import Annotated

from nextcast.stream_app.cli.messages import say
from nextcast.stream_app.cli.option import option
from nextcast.stream_app.cli.signals import until_interrupted


def demo(
    seconds: Annotated[
        float | None, option("seconds", "End after N seconds of predictions.", min=0, metavar="N")
    ] = None,
    users: Annotated[int, option("users", "Simulated phones.", min=1, max=10_000)] = 400,
    seed: Annotated[int, option("seed", "Picks the population.")] = 0,
    http_port: Annotated[
        int | None, option("http-port", "The dashboard's. Default: any free.", min=1, max=65535)
    ] = None,
    models: Annotated[
        str | None, option("models", "A model store. Default: the base models.")
    ] = None,
) -> None:
    """Run Kafka, a worker and simulated phones here, and show predictions with their hit rate."""
    with until_interrupted():
        from nextcast.stream_app.demo.show import run_demo
        from nextcast.stream_app.kafka.broker import free_port

        run_demo(seconds, users, seed, http_port or free_port(), models, say)
