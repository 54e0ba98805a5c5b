import json
import re
import subprocess
from pathlib import Path

import pytest

from nextcast.models.events import decode_events
from nextcast.models.predictions import decode_prediction
from tests.conftest import NEXTCAST
from tests.manual import ROOT, examples

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_example_events_and_prediction_are_valid():
    events, prediction = examples("events.md", "json")
    decoded, reasons = decode_events(events.encode().splitlines())
    assert (len(decoded), reasons) == (4, {})
    assert decode_prediction(prediction).next[0].item == "com.spotify.music"


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"u{n % 2},{1_772_352_000 + 60 * n},app{n % 7}" for n in range(600)]
    Path("apps.csv").write_text("\n".join(["user,time,app", *rows]))
    subprocess.run(
        [*NEXTCAST, "train", "apps.csv", "--out", "trained", "--epochs", "1"], check=True
    )
    names = {}
    for example in examples("python.md", "python"):
        exec(example, names)
    assert len(names["predictions"]) == 600 and len(names["answer"].prediction.ahead) == 10


def test_the_readme_s_replay_gives_what_it_shows(tmp_path):
    (log,), (shown,) = examples("../README.md", "csv"), examples("../README.md", "json")
    (tmp_path / "apps.csv").write_text(log)
    replay = [*NEXTCAST, "replay", "apps.csv"]
    output = subprocess.run(replay, cwd=tmp_path, check=True, capture_output=True).stdout
    found, expected = json.loads(output.splitlines()[-1]), json.loads(shown)
    assert (found["id"], found["next"]) == (expected["id"], expected["next"])
