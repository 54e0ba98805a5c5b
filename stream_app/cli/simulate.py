"""`nextcast simulate`."""

import sys
from datetime import UTC, datetime
from typing import Annotated

from nextcast.models.errors import NextcastError
from nextcast.stream_app.cli.option import option


def simulate(
    users: Annotated[int, option("users", "How many people.")] = 100,
    days: Annotated[float, option("days", "May be a fraction.")] = 7,
    seed: Annotated[int, option("seed", "Picks the population.")] = 0,
    start: Annotated[
        str, option("start", "ISO 8601; UTC if no zone.", metavar="TIME")
    ] = "2026-01-05T00:00+01:00",
    cells: Annotated[int | None, option("cells", "Default: one per 100 users.")] = None,
    change_day: Annotated[
        float | None, option("change-day", "Habits change after this many days.")
    ] = None,
) -> None:
    """Write a synthetic population's events as JSON Lines, in time order."""
    from nextcast.models.batch import split_time
    from nextcast.producers import simulator
    from nextcast.producers.logs.event_json import event_lines

    try:
        moment = datetime.fromisoformat(start)
    except ValueError:
        raise NextcastError(f'--start: write "{start}" as in 2026-01-05T08:00+01:00') from None
    first, _ = split_time(moment.replace(tzinfo=moment.tzinfo or UTC))
    batches = simulator.simulate(users, days, seed, start=first, cells=cells, change_day=change_day)
    for batch in batches:
        sys.stdout.buffer.write(event_lines(batch))
    sys.stdout.buffer.flush()
