"""`nextcast evaluate`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from nextcast.models.errors import NextcastError
from nextcast.stream_app.cli.demand_options import DemandOptions
from nextcast.stream_app.cli.evaluation_options import EvaluationOptions
from nextcast.stream_app.cli.log_options import LogFlags, Logs, open_logs
from nextcast.stream_app.cli.model_options import KindName, ModelOptions
from nextcast.stream_app.cli.option import option
from nextcast.stream_app.cli.whatsnextapp_options import WhatsNextAppOptions


def evaluate(
    logs: Logs,
    *,
    json: Annotated[bool, option("json", "Write JSON in place of tables.")] = False,
    report: Annotated[
        Path | None,
        option(
            "report",
            "Also write a self-contained report with plots.",
            metavar="FILE.html",
            dir_okay=False,
        ),
    ] = None,
    kind: Annotated[
        KindName | None, option("kind", "Only this stream.", case_sensitive=False)
    ] = None,
    demand: Annotated[
        bool,
        typer.Option(
            "--demand",
            envvar="NEXTCAST_BACKTEST_DEMAND",
            help="Backtest bandwidth forecasts instead.",
        ),
    ] = False,
    options: EvaluationOptions,
    paper_options: WhatsNextAppOptions,
    flags: LogFlags,
    model_options: ModelOptions,
    demand_options: DemandOptions,
) -> None:
    """Measure accuracy on logs, beside the baselines and both papers' methods."""
    if report:
        _check_report_path(report)
    if demand and (
        kind or options != EvaluationOptions() or paper_options != WhatsNextAppOptions()
    ):
        raise NextcastError("--demand backtests bandwidth alone; drop the options for predictions")
    if options.lsapp_records:
        flags = replace(flags, format="lsapp-records")

    import msgspec

    from nextcast.models.evaluation import evaluation, presentation
    from nextcast.models.evaluation.page import as_html
    from nextcast.models.evaluation.stream import gather
    from nextcast.models.evaluation.terminal import print_report
    from nextcast.stream_app.replay.output_file import output_file

    plan = options.plan(paper_options.settings(), lambda stage: typer.echo(stage, err=True))
    models = {name: model for name, model in model_options.load().items() if kind in (None, name)}
    results: Any
    if demand:
        from nextcast.stream_app.demand.backtest_report import run_backtest

        settings = demand_options.settings()
        log = gather(open_logs(logs, flags))
        models = evaluation.untrained_on(log, models, plan.announce)
        results, sections = run_backtest([log], models, settings)
    else:
        results = evaluation.evaluate(open_logs(logs, flags), models, plan)
        sections = presentation.sections(results)
    if json:
        sys.stdout.buffer.write(msgspec.json.encode(results) + b"\n")
    else:
        print_report(sections)
    if report:
        subject = "bandwidth forecasts" if demand else "accuracy"
        page = as_html(f"Nextcast {subject}: {', '.join(log.name for log in logs)}", sections)
        with output_file(report) as file:
            file.write(page.encode(errors="replace"))
        typer.echo(f"Wrote {report}.", err=True)


def _check_report_path(report: Path) -> None:
    """Fail now, and not after minutes of work."""
    if report.suffix.lower() not in (".html", ".htm"):
        raise NextcastError(f"--report {report}: the report is a web page; end its name in .html")
    if not report.parent.is_dir():
        raise NextcastError(f"--report {report}: there is no folder {report.parent}; create it")
