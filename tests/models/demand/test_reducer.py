import random
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nextcast.models.batch import EventBatch
from nextcast.models.demand import reducer, snapshot
from nextcast.models.demand.records import Congestion
from nextcast.models.demand.reducer import Reducer
from nextcast.models.demand.reports import decode_report, heartbeat
from nextcast.models.demand.settings import DemandSettings
from nextcast.models.demand.usage import USAGE
from nextcast.models.errors import NextcastError
from nextcast.models.events import AppEvent, EraseEvent
from nextcast.producers.simulator import simulate
from tests.models.demand.scenes import (
    DEFAULTS,
    MINUTE,
    NOON,
    VIDEO,
    YEAR_LATER,
    Partitions,
    forecasts,
    in_order,
    replayed_lines,
    watching,
)

SAMPLE = Path(__file__).with_name("snapshot-1.bin")
LIMITED = DemandSettings(capacities={"*": (3_000_000, None)})


def simulated():
    batch = EventBatch.concatenate(list(simulate(80, 0.06, cells=5, start=NOON)))
    batch.numbers["arrival"] = YEAR_LATER
    return batch


def restarted(cluster):
    new = Reducer(cluster.settings, list(cluster.engines))
    snapshot.load(new, b"".join(snapshot.save(cluster.reducer)))
    return new


@pytest.mark.parametrize(("partitions", "seed"), [(1, 0), (3, 1), (3, 2), (7, 3)])
def test_records_equal_replays_however_partitions_interleave_repeat_and_crash(partitions, seed):
    batch, chance = simulated(), random.Random(seed)
    cluster = Partitions(partitions, settings=LIMITED)
    queues = {source: [] for source in cluster.engines}
    for first in range(0, len(batch) + 1000, 50):
        cluster.now += 1000
        for source, reports in cluster.reports(batch.take(slice(first, first + 50))).items():
            queues[source] += [*reports, heartbeat(source, cluster.now, cluster.now)]
    done = dict.fromkeys(queues, 0)
    while left := [source for source in queues if done[source] < len(queues[source])]:
        source = chance.choice(left)
        start = max(done[source] - chance.choice([0, 0, 0, 5]), 0)  # its worker went back
        done[source] += chance.randint(1, 8)
        cluster.deliver(queues[source][start : done[source]])
        if chance.random() < 0.05:
            cluster.reducer = restarted(cluster)
    expected = replayed_lines(batch, LIMITED)
    assert len(cluster.lines) > 0.9 * len(expected)
    assert cluster.lines == expected[: len(cluster.lines)]
    assert any(isinstance(record, Congestion) for record in cluster.records)


def live(minutes, extra=lambda now: [], dead=()):
    """Twelve viewers in real time. Returns the cluster, and the last minute out at each minute."""
    cluster, latest = Partitions(now=NOON), []
    for minute in range(minutes):
        cluster.send(extra(cluster.now) + watching(12, 1, start=NOON + minute * MINUTE))
        cluster.wait(60, dead)
        latest.append(max(forecasts(cluster.records), default=0))
    return cluster, latest


def test_a_live_forecast_comes_out_once_the_lateness_has_passed():
    cluster, latest = live(5)
    assert latest == [0, 1, 2, 3, 4]
    assert all(record.complete for record in cluster.records)


def test_live_forecasts_go_on_when_every_partition_falls_silent():
    cluster, _ = live(2)
    cluster.wait(180)
    assert forecasts(cluster.records)[4].observed.downlink == 12 * VIDEO


@pytest.mark.parametrize("error", [-46 * 525_600, -180, 4, 1440, 9 * 525_600])
def test_a_phone_with_a_wrong_clock_neither_stalls_nor_rushes_live_forecasts(error):
    def chatter(now):
        return [AppEvent("wrong", now + error * MINUTE + n, f"app{n}") for n in range(100)]

    cluster, latest = live(5, chatter)
    assert latest[1:] == [1, 2, 3, 4]
    assert forecasts(cluster.records, "A")[4].observed.downlink == 12 * VIDEO


@pytest.mark.parametrize("error", [-46 * 525_600, 1440, 9 * 525_600])
def test_a_phone_with_a_wrong_clock_changes_nothing_in_a_sent_log(error):
    cluster, events = Partitions(), watching(12, 30)
    for first in range(0, len(events), 60):
        cluster.send([AppEvent("wrong", NOON + error * MINUTE + first, "a"), *events[first:][:60]])
        cluster.wait(2)
    cluster.wait(120)
    assert cluster.lines == replayed_lines(in_order(events))[: 2 * 28]


def test_an_event_counts_in_its_minute_within_the_lateness_and_from_then_on_after_it():
    cluster, _ = live(3)
    cluster.wait(30)
    cluster.send([AppEvent("slow", NOON + 2 * MINUTE, "YouTube", cell="A")])
    cluster.send([AppEvent("late", NOON + MINUTE, "YouTube", cell="A")])
    cluster.wait(60)
    viewers = [f.observed.downlink / VIDEO for f in forecasts(cluster.records).values()]
    assert viewers == [12, 12, 14]


def test_forecasts_say_that_they_are_incomplete_while_a_partition_does_not_report():
    cluster, latest = live(4, dead={"contact/1"})
    assert latest[-1] == 3
    assert not any(record.complete for record in cluster.records)
    cluster.wait(60)
    assert cluster.records[-1].complete


def test_a_restart_of_all_workers_leaves_no_partition_behind():
    cluster, _ = live(2)
    cluster.now += 10 * MINUTE
    cluster.wait(10, dead={"app/0"})
    assert max(forecasts(cluster.records)) == 1


def test_a_full_backlog_leaves_lagging_partitions_behind(monkeypatch):
    monkeypatch.setattr(reducer, "MOST_WAITING_ROWS", 500)
    cluster = Partitions(1)
    cluster.send(watching(12, 60))
    assert len(cluster.reducer.timeline.backlog) < 500
    assert not cluster.records[-1].complete


def test_an_erasure_removes_the_user_even_if_its_minute_never_closes():
    cluster = Partitions()
    cluster.send(watching(3, 10))
    cluster.wait(10)
    user = int(cluster.reducer.timeline.forecaster.phones.table["user"][0])
    cluster.send([EraseEvent(f"A-{number}", cluster.now) for number in range(3)])
    assert user in cluster.reducer.timeline.backlog.rows()["user"]
    cluster.wait(200)
    after = restarted(cluster)
    assert len(after.timeline.backlog) == len(after.timeline.forecaster.phones) == 0
    assert not after.timeline.forecaster.phones.table.view("u1").any()
    assert not after.ledger.erasures


def test_idle_users_expire_with_their_waiting_rows():
    cluster = Partitions()
    cluster.send(watching(3, 10))
    cluster.wait(100)
    cluster.reducer.expire(200_000)
    assert len(cluster.reducer.timeline.forecaster.phones) == 3
    cluster.reducer.expire(50_000)
    assert len(cluster.reducer.timeline.forecaster.phones) == 0
    assert len(cluster.reducer.timeline.backlog) == 0


def test_the_stored_snapshot_still_opens_and_carries_on():
    cluster = Partitions(now=NOON + 3 * MINUTE)  # the sample is that of live(3)
    snapshot.load(cluster.reducer, SAMPLE.read_bytes())
    cluster.wait(60)
    assert forecasts(cluster.records, "A")[3].observed.downlink == 12 * VIDEO


def test_a_large_snapshot_comes_in_parts_that_kafka_takes():
    cluster = Partitions(1)
    noise = np.random.default_rng(0).bytes(20_000 * USAGE.itemsize)
    cluster.reducer.timeline.backlog.add(np.frombuffer(noise, USAGE))
    assert max(map(len, snapshot.save(cluster.reducer))) < 900_000 < len(noise)
    assert restarted(cluster).timeline.backlog.rows().tobytes() == noise


def test_newer_formats_are_refused():
    with pytest.raises(NextcastError, match="upgrade"):
        snapshot.load(Reducer(DEFAULTS, []), b"\x02" + SAMPLE.read_bytes()[1:])
    with pytest.raises(NextcastError, match="upgrade"):
        decode_report(heartbeat("app/0", 1, 1).replace(b"version\x01", b"version\x02"))


def test_a_damaged_snapshot_is_refused():
    with pytest.raises(NextcastError, match="damaged"):
        snapshot.load(Reducer(DEFAULTS, []), SAMPLE.read_bytes()[:-40])


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.binary(max_size=40))
def test_stray_bytes_are_no_report(data):
    assert decode_report(data) is None
