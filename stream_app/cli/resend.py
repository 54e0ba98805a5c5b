"""`nextcast resend`."""

from contextlib import nullcontext
from typing import Annotated

import typer

from nextcast.stream_app.cli.kafka_options import KafkaOptions
from nextcast.stream_app.cli.messages import say
from nextcast.stream_app.cli.option import option

_REASONS_SHOWN = 10


def resend(
    kafka: KafkaOptions,
    file: Annotated[
        typer.FileBinaryRead | None,
        typer.Argument(
            metavar="[FILE]",
            help="Lines of `tail rejected` with `value` mended; - is standard input."
            " Default: the rejected topic, from where the last run stopped.",
        ),
    ] = None,
    dry_run: Annotated[bool, option("dry-run", "Count, and send nothing.")] = False,
) -> None:
    """Send rejected records that hold a usable event again, under the right key."""
    from nextcast.producers.sender import Sender
    from nextcast.stream_app.kafka.resending import Resending

    connection = kafka.connection()
    with nullcontext() if dry_run else Sender(connection) as sender:
        job = Resending(sender)
        if file:
            job.from_lines(file, file.name)
        else:
            job.from_topic(connection)
    say(f"Events {'to send' if dry_run else 'sent'} again: {job.usable:,}")
    if job.unusable:
        say(f"Records that are still unusable: {job.unusable.total():,}")
        for reason, count in job.unusable.most_common(_REASONS_SHOWN):
            say(f"{count:9,}  {reason[:200]!r}")
        say("Mend their `value` in the output of `tail rejected`, and pass that as FILE.")
