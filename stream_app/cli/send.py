"""`nextcast send`."""

from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from nextcast.models.errors import NextcastError
from nextcast.stream_app.cli.hash_options import HashOptions
from nextcast.stream_app.cli.kafka_options import KafkaOptions
from nextcast.stream_app.cli.log_options import LogFlags, Logs, sorted_logs
from nextcast.stream_app.cli.messages import say
from nextcast.stream_app.cli.option import option
from nextcast.stream_app.cli.signals import until_interrupted

if TYPE_CHECKING:
    from nextcast.producers.sender.log_send import LogSend

_RESUME = "run the same command again to resume"


def send(
    logs: Logs,
    flags: LogFlags,
    kafka: KafkaOptions,
    hashing: HashOptions,
    speed: Annotated[
        float | None, option("speed", "X times real time. Default: at once.", metavar="X")
    ] = None,
    shift_to_now: Annotated[
        bool, option("shift-to-now", "Move all times up to the present, keeping their gaps.")
    ] = False,
    backfill: Annotated[
        bool, option("backfill", "Warm the users' state, and publish no predictions.")
    ] = False,
    restart: Annotated[
        bool, option("restart", "Start over instead of resuming an interrupted send.")
    ] = False,
) -> None:
    """Send logs to Kafka, with phone numbers hashed. An interrupted send resumes when run again."""
    if speed is not None and not 1e-6 <= speed <= 1e12:
        raise NextcastError("--speed must be above 0; 1 is real time, 60 a minute each second")
    connection = kafka.connection()

    from nextcast.producers.sender import Sender
    from nextcast.producers.sender.log_send import LogSend, SendSettings

    settings = SendSettings(speed, shift_to_now, backfill, restart, hashing.hasher())
    names = [str(path if str(path) == "-" else path.resolve()) for path in logs]
    source = None if "-" in names else repr((sorted(names), flags.since, flags.until, flags.user))
    with (
        until_interrupted(),
        Sender(connection) as sender,
        sorted_logs(logs, flags, show_progress=False) as log,
    ):
        job = LogSend(sender, log.batches, source, settings)
        if settings.hasher and job.hides_numbers:
            say(f"Hashing phone numbers with the key in {settings.hasher.key_file}; keep it.")
        if speed and job.total:
            days, rest = divmod(round((job.last_time - job.first_time) / 1000 / speed), 86_400)
            length = f"{days:,} days" if days > 1 else timedelta(days, rest)
            say(f"At this speed the whole log takes {length}.")
        _run(job)
        earlier = f", after {job.skipped:,} in an interrupted run" if job.skipped else ""
        say(f"Sent {job.sent:,} events to {connection.broker}{earlier}.")
        return
    say(f"Interrupted; {_RESUME}.")
    raise typer.Exit(130)


def _run(job: LogSend) -> None:
    from nextcast.stream_app.cli.progress_line import ProgressLine

    with ProgressLine() as line:
        try:
            for _ in job.run():
                line.show("Sending", job.sent + job.skipped, job.total)
        except NextcastError as error:
            raise NextcastError(f"{error}; then {_RESUME}") if job.sent else error from None
