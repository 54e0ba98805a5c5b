import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from nextcast.models.batch import EventBatch
from nextcast.models.errors import NextcastError
from nextcast.producers.logs.event_json import event_lines
from nextcast.producers.sender import Sender, journal, pace, send_events
from nextcast.producers.sender.log_send import LogSend, SendSettings
from nextcast.producers.simulator import simulate
from nextcast.producers.topics import EVENT_TOPICS, ensure_topics, topic_offsets
from tests.conftest import NEXTCAST, wait_until
from tests.producers.sender.sent import by_user, sent_events

LOG = next(simulate(6, 3))


@pytest.fixture(autouse=True)
def _own_folders(monkeypatch, tmp_path):
    monkeypatch.setattr("platformdirs.user_state_path", lambda _: tmp_path / "state")


def send(connection, log=LOG, steps=None, size=200, source="log", **settings):
    """Send, and break off after so many steps with nothing more written down."""
    batches = [log.take(slice(start, start + size)) for start in range(0, len(log), size)]
    with Sender(connection) as sender:
        job = LogSend(sender, lambda: batches, source, SendSettings(**settings))
        for step, _ in enumerate(job.run()):
            if step == steps:
                break
    return job


def test_a_send_resumes_exactly_whatever_the_batches_and_other_producers_do(connection):
    stranger = EventBatch(["x"] * len(LOG), LOG.items, LOG.cells, LOG.event_ids, LOG.numbers)
    first = send(connection, steps=3)
    send_events(connection, [stranger])
    second = send(connection, steps=14, size=70)
    last = send(connection, size=333, source="renamed")
    assert 0 < first.sent == second.skipped < last.skipped < len(LOG)
    assert sent_events(connection) == by_user(LOG.to_events() + stranger.to_events())
    assert not last.journal_path.exists()


def test_a_changed_log_is_not_resumed_until_restarted(connection):
    send(connection, steps=1)
    with pytest.raises(NextcastError, match=r"other contents.*--restart"):
        send(connection, LOG.take(slice(1, None)))
    assert send(connection, LOG.take(slice(1, None)), restart=True).sent == len(LOG) - 1


def test_the_same_log_cannot_be_sent_twice_at_once(connection):
    with Sender(connection) as sender:
        running = LogSend(sender, lambda: [LOG], "log", SendSettings()).run()
        next(running)
        with pytest.raises(NextcastError, match="another `nextcast send`"):
            send(connection)


def test_a_send_whose_place_has_expired_is_not_guessed_at(connection):
    send(connection, steps=3)
    ends = topic_offsets(connection, [connection.events_topic("app")], "end")
    with connection.admin() as admin:
        admin.delete_records(ends)
    with pytest.raises(NextcastError, match="no longer holds"):
        send(connection)


def test_shifted_times_end_now_and_keep_their_gaps_across_a_resume(connection):
    before = time.time()
    send(connection, steps=3, shift_to_now=True)
    after = time.time()
    send(connection, shift_to_now=True)
    times = sorted(
        e.time.timestamp() for events in sent_events(connection).values() for e in events
    )
    assert before - 0.001 <= times[-1] <= after
    assert np.allclose(np.diff(times), np.diff(LOG.numbers["time"]) / 1000, atol=1e-4)


def test_speed_releases_each_event_when_it_is_due(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(pace.time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(pace.time, "sleep", lambda seconds: clock.append(clock.pop() + seconds))
    paced = pace.Pace(speed=10)
    released = [
        (times[due], clock[0])
        for times in ([5000, 5000, 15_000], [2_005_000])
        for due in paced.release(np.array(times))
    ]
    assert released == [([5000, 5000], 0), ([15_000], 1), ([2_005_000], 200)]


@pytest.mark.parametrize(("speed", "first_age"), [(0.5, 0), (1, 0), (4, 750), (None, 1000)])
def test_no_shifted_event_is_sent_before_its_time(monkeypatch, speed, first_age):
    monkeypatch.setattr(pace, "now_ms", lambda: 99_000)
    assert 2000 + pace.shift_to_now(2000, 3000, speed) == 99_000 - first_age


def test_a_stored_journal_with_a_torn_last_line_is_read():
    entry = journal.last_entry(Path(__file__).with_name("sample-journal-v1.jsonl"))
    assert entry.partitions == [("nextcast.app-events", 0, journal.Progress(30, 42))]


@pytest.mark.parametrize(("line", "cause"), [('{"version":2}\n', "upgrade"), ("[\n", "damaged")])
def test_a_newer_or_damaged_journal_is_refused_and_kept(connection, line, cause):
    path = send(connection, steps=1).journal_path
    path.write_text(line)
    with pytest.raises(NextcastError, match=cause):
        send(connection, restart=True)
    assert path.read_text() == line


def test_the_command_resumes_after_kill_9(connection, environment, tmp_path):
    (log := tmp_path / "log.jsonl").write_bytes(event_lines(LOG))
    topics = ensure_topics(connection, EVENT_TOPICS)
    with subprocess.Popen([*NEXTCAST, "send", log, "--speed", "10000"], env=environment) as slow:
        try:
            wait_until(lambda: sum(topic_offsets(connection, topics, "end").values()) > 20)
        finally:
            slow.kill()
    done = subprocess.run([*NEXTCAST, "send", log], env=environment, capture_output=True, text=True)
    assert "in an interrupted run" in done.stderr
    assert sent_events(connection) == by_user(LOG.to_events())
