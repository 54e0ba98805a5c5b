"""`send`, a worker and `tail` against `replay`, as a user runs them."""

import json
import subprocess

import pytest

from nextcast.producers.logs.event_json import event_lines
from nextcast.producers.simulator import simulate
from nextcast.stream_app.kafka.child import Child
from tests.conftest import NEXTCAST, wait_until

TOLERANCE = 1e-4 + 1e-9


def assert_same_predictions(received, replayed):
    """One of each id, with the same ranking apart from ties and probabilities within 1e-4."""
    expected = {prediction["id"]: prediction for prediction in map(json.loads, replayed)}
    assert len(received) == len(expected)
    for prediction in map(json.loads, received):
        twin = expected.pop(prediction["id"])
        assert prediction.pop("within") == pytest.approx(twin.pop("within"), abs=TOLERANCE)
        ours, theirs = ({c["item"]: c["p"] for c in one.pop("next")} for one in (prediction, twin))
        assert prediction == twin
        assert list(ours.values()) == pytest.approx(list(theirs.values()), abs=TOLERANCE)
        for item, chance in ours.items():  # one that is missing must tie with the last
            assert abs(theirs.get(item, min(theirs.values())) - chance) <= TOLERANCE


def test_send_worker_and_tail_equal_replay_across_a_worker_restart(environment, tmp_path):
    def run(*arguments):
        command = [*NEXTCAST, *arguments]
        return subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout

    events = next(simulate(12, 4, seed=5))
    halves = {"early.jsonl": slice(len(events) // 2), "late.jsonl": slice(len(events) // 2, None)}
    for name, rows in halves.items():
        (tmp_path / name).write_bytes(event_lines(events.take(rows)))
    replayed = run("replay", *(tmp_path / name for name in halves)).splitlines()
    tails = [
        Child([*NEXTCAST, "tail", stream, "--from-start"], tmp_path / stream, environment)
        for stream in ("apps", "contacts")
    ]

    def received():
        lines = (line for tail in tails for line in tail.log.read_bytes().splitlines())
        return [line for line in lines if line.startswith(b"{")]

    try:
        for name, count in zip(halves, (len(replayed) // 4, len(replayed)), strict=True):
            worker = Child([*NEXTCAST, "worker"], tmp_path / "worker.log", environment)
            try:
                run("send", tmp_path / name, "--speed", "200000")
                wait_until(lambda n=count, w=worker: len(received()) >= n or not w.running, 300)
            finally:
                worker.stop(60)
            assert worker.process.returncode == 0, worker.log.read_text()
    finally:
        for tail in tails:
            tail.stop(60)
    assert_same_predictions(received(), replayed)
