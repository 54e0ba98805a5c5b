import json
import subprocess

import msgspec
import pytest

from nextcast.models.demand.records import decode_counter, decode_demand
from nextcast.producers.logs.event_json import event_lines
from nextcast.producers.simulator import simulate
from nextcast.stream_app.demand.operator_files import read_capacities, read_rates
from tests.conftest import NEXTCAST, produce
from tests.manual import examples
from tests.models.demand.scenes import in_order, replayed_lines, watching


def test_the_planner_shares_the_backhaul_in_proportion_to_p90(connection, capsys):
    lines = replayed_lines(in_order(watching(30, 2, "A17") + watching(10, 2, "A18")))
    produce(connection, connection.topic("demand"), lines)
    [code] = examples("planning.md", "python")
    code = code.replace('Connection("127.0.0.1:9092")', "connection, True, 2")
    exec(code, {"connection": connection})
    printed = capsys.readouterr().out.splitlines()
    shares = json.loads(printed[-1].split(" ", 1)[1].replace("'", '"'))
    assert len(printed) == 2
    assert sum(shares.values()) == pytest.approx(1000, abs=1)
    assert 2 < shares["A17"] / shares["A18"] < 3


def test_the_example_records_have_every_field_and_no_other():
    *records, counter = examples("planning.md", "json")
    for record in records:
        assert json.loads(msgspec.json.encode(decode_demand(record))) == json.loads(record)
    assert decode_counter(counter).seconds == 900


def test_the_example_tables_are_read(tmp_path):
    capacities, rates = tmp_path / "capacities.csv", tmp_path / "rates.csv"
    for path, text in zip((capacities, rates), examples("planning.md", "csv"), strict=True):
        path.write_text(text)
    assert read_capacities(capacities)["A17"] == (150_000_000, 30_000_000)
    assert read_rates(rates)["com.google.android.youtube"].downlink == 2_500_000


def test_evaluate_writes_the_backtest_as_json_and_as_a_page_with_charts(tmp_path):
    (log := tmp_path / "events.jsonl").write_bytes(b"".join(map(event_lines, simulate(5, 4))))
    command = [*NEXTCAST, "evaluate", "--demand", log, "--json", "--report", tmp_path / "r.html"]
    summary = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    assert [horizon["minutes"] for horizon in summary["horizons"]] == [5, 15, 60]
    page = (tmp_path / "r.html").read_text()
    assert "These logs hold no bytes" in page
    assert page.count("<svg") == 4
