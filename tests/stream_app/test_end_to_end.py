"""`send`, a worker and `tail` against `replay`, as a user runs them."""

import json
import subprocess

from nextcast.producers.logs.event_json import event_lines
from nextcast.producers.simulator import simulate
from nextcast.stream_app.kafka.child import Child
from tests.conftest import NEXTCAST, wait_until
from tests.faults.verifier import same_prediction


def assert_same_predictions(received, replayed):
    expected = {json.loads(line)["id"]: line for line in replayed}
    assert len(received) == len(expected)
    for line in received:
        assert same_prediction(line, expected.pop(json.loads(line)["id"]))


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
