"""Writes a report as one self-contained HTML page."""

import io
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import jinja2

from nextcast.models.evaluation.report import Chart, Section

# Colours that stay distinct under colour blindness; markers tell the lines apart as well.
_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#555555", "#999933", "#882255", "#332288", "#44aa99"),
)
_MARKERS = "os^vDPX"
_MOST_MARKED_POINTS = 30


def as_html(title: str, sections: Sequence[Section]) -> str:
    """A page that needs no script and no other file."""
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    template = environment.from_string(
        files(__package__).joinpath("report.html").read_text("utf-8")
    )
    styles: dict[str, tuple[str, str]] = {}
    return template.render(title=title, sections=sections, draw=lambda chart: _draw(chart, styles))


def _draw(chart: Chart, styles: dict[str, tuple[str, str]]) -> str:
    """The chart as SVG. `styles` keeps each series' look the same throughout a page."""
    import matplotlib
    from matplotlib.figure import Figure

    settings: Any = {
        "svg.fonttype": "none",
        "text.parse_math": False,
        "date.converter": "concise",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "font.size": 9,
    }
    with matplotlib.rc_context(settings):
        figure = Figure(figsize=(5.6, 3.6 + 0.1 * len(chart.series)), layout="constrained")
        axes = figure.subplots()
        if chart.diagonal:
            axes.axline((0, 0), slope=1, color="#bbbbbb", linestyle="--", linewidth=1)
        for series in chart.series:
            unused = _COLOURS[len(styles) % len(_COLOURS)], _MARKERS[len(styles) % len(_MARKERS)]
            colour, marker = styles.setdefault(series.name, unused)
            marker = marker if len(series.x) <= _MOST_MARKED_POINTS else ""
            axes.plot(series.x, series.y, color=colour, marker=marker, ms=4, label=series.name)
            if series.low is not None and series.high is not None:
                axes.fill_between(series.x, series.low, series.high, color=colour, alpha=0.12, lw=0)
        axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
        axes.grid(color="#eeeeee")
        figure.legend(loc="outside lower center", ncols=2, frameon=False)
        text = io.StringIO()
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    return text.getvalue()[text.getvalue().index("<svg") :]
