"""`nextcast worker`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from nextcast.stream_app.cli.demand_options import DemandOptions
from nextcast.stream_app.cli.durations import parse_duration
from nextcast.stream_app.cli.http_options import HttpOptions
from nextcast.stream_app.cli.kafka_options import KafkaOptions
from nextcast.stream_app.cli.model_options import ModelOptions, ModelPoll
from nextcast.stream_app.cli.option import option
from nextcast.stream_app.cli.service_options import ServiceOptions
from nextcast.stream_app.worker.settings import Settings

if TYPE_CHECKING:
    from nextcast.stream_app.worker.worker import Worker


@dataclass(frozen=True)
class WorkerOptions:
    checkpoint_every: Annotated[
        float, option("checkpoint-every", "Seconds between checkpoints.", min=0.1, max=3600)
    ] = Settings.checkpoint_every
    session_timeout: Annotated[
        float,
        option("session-timeout", "Seconds before a dead worker is replaced.", min=1, max=30),
    ] = Settings.session_timeout
    stall_timeout: Annotated[
        float,
        option("stall-timeout", "Exit after so many seconds with no progress.", min=1, max=3600),
    ] = Settings.stall_timeout
    expire_after: Annotated[
        str, option("expire-after", "Forget users who have been idle this long.", metavar="TIME")
    ] = "90d"

    def settings(self) -> Settings:
        return Settings(**vars(self) | {"expire_after": parse_duration(self.expire_after)})


def worker(
    kafka: KafkaOptions,
    models: ModelOptions,
    options: WorkerOptions,
    http: HttpOptions,
    service: ServiceOptions,
    forecasts: DemandOptions,
    demand: Annotated[
        bool, typer.Option(envvar="NEXTCAST_DEMAND", help="Forecast each cell's bandwidth.")
    ] = True,
    model_poll: ModelPoll = 5,
) -> None:
    """Predict from the event topics until stopped. Start more to share the partitions."""
    connection, settings = kafka.connection(), options.settings()
    serving, forecasting, avro = http.settings(), forecasts.settings(), service.avro()
    service.start_logging()
    with connection.admin():  # a wrong address is reported before the slow imports
        pass
    from nextcast.stream_app.http import server
    from nextcast.stream_app.lifecycle.extension import Lifecycle
    from nextcast.stream_app.worker.process import run_process
    from nextcast.stream_app.worker.worker import Worker

    def build() -> Worker:
        lifecycle = Lifecycle(models.store(), model_poll)
        worker = Worker(connection, lifecycle.models, settings)
        lifecycle.attach(worker)
        server.attach(worker, lifecycle, serving, forecasting.capacities)
        if avro:
            worker.decode = avro.decode_on_loop
        if demand:
            from nextcast.stream_app.demand import stages

            stages.attach(worker, forecasting)
        return worker

    run_process(build)
