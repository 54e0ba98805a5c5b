import json
import subprocess
import sys
import time
from contextlib import ExitStack

from nextcast.models.batch import EventBatch
from nextcast.models.demand.records import CellCounter, decode_demand
from nextcast.producers.logs.event_json import event_lines
from nextcast.producers.sender import send_events
from nextcast.producers.simulator import simulate
from nextcast.producers.topics import topic_offsets
from nextcast.stream_app.kafka.child import Child
from nextcast.stream_app.kafka.subscriber import subscribe_demand
from tests.conftest import NEXTCAST, produce, wait_until
from tests.models.demand.scenes import MINUTE, NOON, VIDEO, watching

# A worker that saves its demand state often, so that a short test restores one.
WORKER = [
    sys.executable,
    "-c",
    "from nextcast.stream_app.demand import stages; stages.SNAPSHOT_SECONDS = 2\n"
    "from nextcast.stream_app.cli.main import main; main()",
    *("worker", "--session-timeout", "4", "--checkpoint-every", "1", "--http-port", "0"),
]


def start(stack, environment, logs, *options):
    children = [Child([*WORKER, *map(str, options)], log, environment) for log in logs]
    for child in children:
        stack.callback(child.stop, 10)
    wait_until(lambda: all("Ready" in c.log.read_text() or not c.running for c in children), 300)
    for child in children:
        assert child.running, child.log.read_text()
    return children


def read_until(connection, condition):
    records, deadline = [], time.monotonic() + 180
    with subscribe_demand(connection, from_start=True) as subscription:
        for fetched in subscription.batches():
            records += fetched
            if any(map(condition, fetched)):
                return records
            assert time.monotonic() < deadline, f"stopped after {len(records)} records"
    raise AssertionError("the subscription ended")


def after(minutes):
    time = NOON + minutes * MINUTE
    return lambda record: record.scope == "network" and record.time.timestamp() * 1000 >= time


def test_one_worker_then_three_with_crashes_publish_what_replay_writes(
    connection, environment, tmp_path
):
    events = EventBatch.concatenate(list(simulate(150, 0.125, cells=8, start=NOON)))
    (log := tmp_path / "events.jsonl").write_bytes(event_lines(events))
    (capacities := tmp_path / "capacities.csv").write_text("cell,downlink\n*,4M\n")
    options, replayed = ["--capacities", capacities], tmp_path / "demand.jsonl"
    replay = [*NEXTCAST, "replay", log, "--demand", replayed, *options]
    subprocess.run(replay, env=environment, check=True, stdout=subprocess.DEVNULL)
    expected = list(map(decode_demand, replayed.read_bytes().splitlines()))
    hours = (events.numbers["time"] - NOON) // (60 * MINUTE)

    with ExitStack() as stack:
        [first] = start(stack, environment, [tmp_path / "1.log"], *options)
        send_events(connection, [events.take(hours == 0)])
        read_until(connection, after(50))
        state = [connection.topic("demand-state")]
        wait_until(lambda: any(topic_offsets(connection, state, "end").values()), 60)
        others = start(stack, environment, [tmp_path / "2.log", tmp_path / "3.log"], *options)
        send_events(connection, [events.take(hours == 1)])
        read_until(connection, after(110))
        first.process.kill()
        send_events(connection, [events.take(hours == 2)])
        others[0].process.kill()
        records = read_until(connection, after(170))

    assert {record.scope for record in records} == {"cell", "pool", "network"}
    assert records == expected[: len(records)]
    tail = [*NEXTCAST, "tail", "demand", "--from-start", "--idle-exit", "1", "--warnings"]
    lines = subprocess.run(tail, env=environment, check=True, capture_output=True).stdout
    assert {json.loads(line)["type"] for line in lines.splitlines()} == {"congestion"}


def test_counters_on_their_topic_calibrate_a_live_forecast(connection, environment, tmp_path):
    now = int(time.time()) // 60 * MINUTE
    counter = CellCounter("A", now - 5 * MINUTE, 300, 2 * 10 * VIDEO * 300 // 8, 0)
    with ExitStack() as stack:
        start(stack, environment, [tmp_path / "worker.log"], "--lateness", 0)
        produce(connection, connection.topic("cell-counters"), [b"not a counter", counter])
        viewers = watching(10, 20, start=now - 20 * MINUTE)
        send_events(connection, [EventBatch.from_events(viewers, 0)])
        records = read_until(connection, after((now - NOON) // MINUTE - 2))
    assert records[-1].complete
    assert abs(records[-1].observed.downlink / (10 * VIDEO) - 2) < 0.01
    tail = [*NEXTCAST, "tail", "rejected", "--from-start", "--idle-exit", "1"]
    rejected = subprocess.run(tail, env=environment, check=True, capture_output=True).stdout
    assert json.loads(rejected)["value"] == "not a counter"
