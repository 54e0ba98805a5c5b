"""`nextcast replay`."""

from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nextcast.models.errors import NextcastError
from nextcast.stream_app.cli.demand_options import CounterFile, DemandOptions
from nextcast.stream_app.cli.log_options import LogFlags, Logs, sorted_logs
from nextcast.stream_app.cli.model_options import ModelOptions
from nextcast.stream_app.cli.option import option
from nextcast.stream_app.cli.signals import exit_on_sigterm

if TYPE_CHECKING:
    from nextcast.models.demand.replay import DemandReplay

_OUT = "Write predictions here: .jsonl, .csv, .tsv (each also .gz) or .parquet."


def replay(
    logs: Logs,
    flags: LogFlags,
    models: ModelOptions,
    forecasting: DemandOptions,
    out: Annotated[Path, option("out", _OUT, metavar="FILE", show_default=False)] = Path("-"),
    ahead: Annotated[bool, option("ahead", "Add the likely next ten apps, in order.")] = False,
    demand: Annotated[
        Path | None,
        # NEXTCAST_DEMAND is the worker's switch.
        typer.Option(
            envvar="NEXTCAST_DEMAND_FILE",
            metavar="FILE",
            help="Also write bandwidth forecasts here, as JSON Lines.",
        ),
    ] = None,
    cell_counters: CounterFile = None,
) -> None:
    """Predict from a log, with no broker. Writes JSON Lines to standard output by default."""
    from nextcast.stream_app.replay.output_file import output_file
    from nextcast.stream_app.replay.writers import form_of, write_predictions

    outputs = [out, demand] if demand else [out]
    _refuse_overwriting(logs, outputs)
    form = form_of(out)
    if demand and form_of(demand) in (".csv", ".tsv", ".parquet"):
        raise NextcastError(f"{demand}: forecasts are written as JSON Lines; name a .jsonl file")
    with exit_on_sigterm(), ExitStack() as stack:  # unwinding removes unfinished files
        file = stack.enter_context(output_file(out))
        forecasts = None
        if demand:
            forecaster = _forecaster(forecasting, cell_counters)
            forecasts = forecaster, stack.enter_context(output_file(demand))
        # A progress line would be drawn over predictions that go to the terminal.
        events = stack.enter_context(sorted_logs(logs, flags, show_progress=not file.isatty()))
        _refuse_overwriting(map(Path, events.files), outputs)  # those found in folders

        from nextcast.models.predictor import Predictor
        from nextcast.models.read_ahead import read_ahead
        from nextcast.stream_app.replay.replayer import Replayer

        replayer = Replayer(Predictor(models.load()), ahead, forecasts)
        # Three threads: one reads batches, one predicts, and this one writes.
        batches = stack.enter_context(closing(events.batches()))
        lines = stack.enter_context(closing(read_ahead(replayer.lines(batches))))
        write_predictions(lines, file, form, ahead)
        file.flush()
        events.account.note(replayer.summary())


def _forecaster(options: DemandOptions, counters: Path | None) -> DemandReplay:
    from nextcast.models.demand.replay import DemandReplay
    from nextcast.stream_app.demand.operator_files import read_counters

    return DemandReplay(options.settings(), read_counters(counters) if counters else ())


def _refuse_overwriting(logs: Iterable[Path], outputs: list[Path]) -> None:
    taken = {path.resolve() for log in logs for path in (log, *log.parents) if path.is_file()}
    for path in outputs:
        if path.resolve() in taken:
            raise NextcastError(f"{path}: is already a log or an output of this run; name another")
        if path.is_file() or not path.exists():  # a device, such as /dev/null, can take both
            taken.add(path.resolve())
