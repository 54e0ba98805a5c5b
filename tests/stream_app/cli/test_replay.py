import csv
import gzip
import json
import shlex
import subprocess
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

from nextcast.models.errors import NextcastError
from nextcast.models.predictor import Predictor
from nextcast.stream_app.cli.main import build
from tests.conftest import NEXTCAST
from tests.manual import examples

APPS = ["mail", "=cmd|' /C calc'!A0", "maps"]
EVENTS = [
    {"type": "app", "user": "007", "time": f"2026-03-01T08:{m:02}:00+01:00", "app": APPS[m % 3]}
    if m % 10
    else {
        "type": "call",
        "user": "007",
        "time": f"2026-03-01T08:{m:02}:00+01:00",
        "contact": "+33639980001",
        "direction": "out",
    }
    for m in range(40)
]
LINES = "".join(json.dumps(event) + "\n" for event in EVENTS)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("log.jsonl").write_text(LINES)


def nextcast(*arguments):
    result = CliRunner().invoke(build(), arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result


def parsed(text):
    return [json.loads(line) for line in text.splitlines()]


def test_replay_gives_the_predictions_of_the_python_api_and_closes_with_the_account():
    result = nextcast("replay", "log.jsonl")
    expected = Predictor().feed_many(EVENTS)
    assert [(p["id"], [c["item"] for c in p["next"]]) for p in parsed(result.stdout)] == [
        (p.id, [c.item for c in p.next]) for p in expected
    ]
    assert result.stderr.splitlines()[-2:] == [
        "Wrote 40 predictions.",
        "Read 40 rows, made 40 events, skipped 0 rows.",
    ]


def test_duplicates_are_counted():
    Path("log.jsonl").write_text(LINES * 2)
    assert "40 predictions; 40 duplicate" in nextcast("replay", "log.jsonl").stderr


def test_every_form_holds_the_same_predictions():
    for name in ("out.jsonl.gz", "out.csv", "out.parquet"):
        nextcast("replay", "log.jsonl", "--ahead", "--out", name)
    lines = parsed(gzip.decompress(Path("out.jsonl.gz").read_bytes()))
    table = pl.read_parquet("out.parquet")
    rows = list(csv.DictReader(Path("out.csv").read_text().splitlines()))
    assert [p["id"] for p in lines] == table["id"].to_list() == [row["id"] for row in rows]
    last = table.row(-1, named=True)
    assert [last[f"ahead_{n}"] for n in range(1, 11)] == lines[-1]["ahead"]
    assert {"item": last["item_1"], "p": last["p_1"]} == lines[-1]["next"][0]
    assert (last["time"].isoformat(), last["utc_offset"]) == ("2026-03-01T07:39:00+00:00", 60)
    assert float(rows[-1]["within_60"]) == last["within_60"] == lines[-1]["within"]["60"]


def test_names_stay_text_in_a_spreadsheet():
    nextcast("replay", "log.jsonl", "--ahead", "--out", "out.csv")
    cells = {cell for row in csv.reader(Path("out.csv").read_text().splitlines()) for cell in row}
    assert {"'" + APPS[1], "'+33639980001"} <= cells
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]


def test_no_events_give_an_empty_table():
    nextcast("replay", "log.jsonl", "--user", "nobody", "--out", "out.parquet")
    assert pl.read_parquet("out.parquet").select("id", "p_8").is_empty()


def test_demand_forecasts_are_written_beside_predictions():
    nextcast("replay", "log.jsonl", "--out", "out.jsonl", "--demand", "demand.jsonl")
    records = parsed(Path("demand.jsonl").read_text())
    assert {(record["type"], record["scope"]) for record in records} >= {("forecast", "network")}


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.parquet"])
def test_a_run_that_fails_midway_leaves_the_earlier_file_as_it_was(monkeypatch, name):
    step = Predictor.step

    def fail_late(predictor, batch, ahead):
        if len(predictor.engines["app"]):
            raise NextcastError("no room")
        return step(predictor, batch, ahead)

    monkeypatch.setattr("nextcast.producers.logs.reading.BATCH_SIZE", 10)
    monkeypatch.setattr(Predictor, "step", fail_late)
    Path(name).write_text("earlier")
    with pytest.raises(NextcastError, match="no room"):
        nextcast("replay", "log.jsonl", "--out", name)
    assert {path.name for path in Path().iterdir()} == {"log.jsonl", name}
    assert Path(name).read_text() == "earlier"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv"], "missing.csv: no such file"),
        (["log.jsonl", "--out", "log.jsonl"], "already a log"),
        ([".", "--out", "log.jsonl"], "already a log"),
        (["log.jsonl", "--out", "nowhere/out.csv"], "cannot be written"),
        (["log.jsonl", "--out", "out.xlsx"], "use .jsonl, .csv or .parquet"),
        (["log.jsonl", "--columns", "user"], "names no column"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(NextcastError, match=message):
        nextcast("replay", *arguments)


def test_a_folder_can_hold_the_output_of_an_earlier_run():
    for _ in range(2):
        assert "Wrote 40 predictions" in nextcast("replay", ".", "--out", "out.csv").stderr


def test_convert_reads_compressed_standard_input():
    command = [*NEXTCAST, "convert", "-"]
    result = subprocess.run(command, input=gzip.compress(LINES.encode()), capture_output=True)
    assert parsed(result.stdout) == EVENTS


def test_the_example_in_the_manual_gives_what_it_shows():
    Path("ann.csv").write_text(examples("logs.md", "csv")[0])
    command, *shown = examples("logs.md", "console")[0].removeprefix("$ nextcast ").splitlines()
    result = nextcast(*shlex.split(command))
    assert (result.stdout + result.stderr).splitlines() == shown
