import json
import subprocess

import pytest
import typer
from typer.testing import CliRunner

from nextcast.models.errors import NextcastError
from nextcast.models.model_file import ModelFile, base_model, load_model
from nextcast.producers.logs.event_json import event_lines
from nextcast.producers.simulator import simulate
from nextcast.stream_app.cli.durations import parse_duration
from nextcast.stream_app.cli.main import build
from tests.conftest import NEXTCAST
from tests.manual import examples
from tests.models.store.variants import variant


@pytest.fixture
def nextcast(tmp_path, monkeypatch):
    """Runs a command line with no --models, so that the default store is the one in use."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NEXTCAST_MODELS")
    monkeypatch.setattr("platformdirs.user_data_path", lambda name: tmp_path / "data" / name)

    def run(line):
        result = CliRunner().invoke(build(), line, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


def write_log(path, users, days, **how):
    path.write_bytes(b"".join(map(event_lines, simulate(users, days, **how))))


def serving(nextcast):
    rows = map(json.loads, nextcast("models list --json").splitlines())
    return {row["kind"]: row["version"] for row in rows if row["current"]}


def test_trained_model_serves_the_next_replay_until_it_is_rolled_back(nextcast, tmp_path):
    write_log(tmp_path / "events.jsonl", 12, 3, change_day=0)
    said = nextcast("train events.jsonl --epochs 1")
    version = serving(nextcast)["app"]
    assert f"app model {version} promoted: mean reciprocal rank" in said
    assert f'"model":"{version}"' in nextcast("replay events.jsonl")
    nextcast("models rollback --reason 'too new'")
    assert serving(nextcast)["app"] == base_model("app").version
    assert "rolled back: too new" in nextcast("models list")
    again = nextcast("train events.jsonl --epochs 1 --kind app")
    assert f"{version} not promoted: this very model was rolled back" in again
    nextcast(f"models promote {version}")
    assert serving(nextcast)["app"] == version


def test_example_in_the_manual_runs(nextcast, tmp_path):
    for line in examples("models.md", "sh")[0].splitlines():
        command, _, file = line.removeprefix("nextcast ").partition(" > ")
        (tmp_path / (file or "said")).write_text(nextcast(command))
    assert "rolled back: trained on simulated users" in nextcast("models list")


def test_model_written_out_leaves_the_store_alone_until_it_is_promoted(nextcast, tmp_path):
    write_log(tmp_path / "events.jsonl", 6, 1)
    nextcast("train events.jsonl --epochs 1 --no-popular-apps --out built")
    assert not (tmp_path / "data").exists()
    model = load_model((tmp_path / "built" / "app.safetensors").read_bytes())
    assert not model.vocabulary.names
    nextcast("models promote built/app.safetensors")
    assert serving(nextcast)["app"] == model.version


def test_the_process_ends_with_its_own_last_message(tmp_path):
    write_log(log := tmp_path / "events.jsonl", 6, 1)
    command = [*NEXTCAST, "train", log, "--epochs", "1", "--out", tmp_path / "a.safetensors"]
    said = subprocess.check_output([*command, "--kind", "app"], stderr=subprocess.STDOUT, text=True)
    assert said.splitlines()[-1].startswith("app model written")


def test_whatsnextapp_can_be_trained_in_place_of_the_ranker(nextcast, tmp_path):
    write_log(tmp_path / "events.jsonl", 6, 1)
    nextcast("train events.jsonl --method whatsnextapp --epochs 1 --out paper.safetensors")
    nextcast("models promote paper.safetensors")
    file = ModelFile.from_bytes((tmp_path / "paper.safetensors").read_bytes())
    assert (file.method, file.version) == ("whatsnextapp", serving(nextcast)["app"])


def test_rollback_asks_which_kind_when_both_were_promoted(nextcast, tmp_path):
    for kind in ("app", "contact"):
        (tmp_path / kind).write_bytes(variant(1, kind))
        nextcast(f"models promote {kind}")
    before = serving(nextcast)
    with pytest.raises(NextcastError, match="both kinds"):
        nextcast("models rollback")
    nextcast("models rollback Contact")
    assert serving(nextcast) == before | {"contact": base_model("contact").version}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train", "either logs or --from-kafka"),
        ("train tiny.jsonl --every 6h", "go with --from-kafka"),
        ("train --from-kafka --out built", "do not go with --from-kafka"),
        ("train tiny.jsonl --window 1d", "need --method whatsnextapp"),
        ("train tiny.jsonl", "too few to train on"),
        ("train tiny.jsonl --models tiny.jsonl", "check that --models names a folder"),
        ("models promote app-123", "neither a version .* nor a file"),
        ("models promote tiny.jsonl", "not a whole Nextcast model"),
        ("models rollback", "nothing to roll back"),
    ],
)
def test_mistake_is_explained(nextcast, tmp_path, line, message):
    write_log(tmp_path / "tiny.jsonl", 1, 0.5)
    with pytest.raises(NextcastError, match=message):
        nextcast(line)


@pytest.mark.parametrize("text", ["90m", "1.5h", "1h30m", "1 Hour 30 min", "5400s"])
def test_length_of_time_can_be_spelled_in_several_ways(text):
    assert parse_duration(text) == 5400


@pytest.mark.parametrize("text", ["6", "", "0s", "-1h", "6 months", "5ms"])
def test_unclear_length_of_time_is_refused(text):
    with pytest.raises(typer.BadParameter):
        parse_duration(text)
