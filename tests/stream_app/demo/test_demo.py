import os
import re
import signal
import subprocess
import time
import urllib.request

import psutil

from nextcast.models.batch import EventBatch
from nextcast.models.events import AppEvent, CallEvent, IdleEvent
from nextcast.models.predictions import Candidate, Prediction
from nextcast.stream_app.demo.phones import Phones
from nextcast.stream_app.demo.scoreboard import Scoreboard
from tests.conftest import NEXTCAST, wait_until
from tests.stream_app.kafka.processes import still_running


def test_the_demo_shows_hits_and_a_dashboard_and_ctrl_c_leaves_nothing(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    environment = os.environ | {"TMPDIR": str(scratch), "NEXTCAST_TOPIC_PREFIX": "elsewhere"}
    log = tmp_path / "demo.log"
    with log.open("w") as output:
        command = [*NEXTCAST, "demo", "--users", "100"]
        demo = subprocess.Popen(command, stdout=output, stderr=output, env=environment)
    try:
        hits = re.compile(r"next app hit rate: top 1 [1-9]")
        wait_until(lambda: hits.search(log.read_text()) or demo.poll() is not None, 400)
        assert demo.poll() is None, log.read_text()
        children = psutil.Process(demo.pid).children(recursive=True)
        with urllib.request.urlopen(re.search(r"Dashboard: (\S+)", log.read_text())[1]) as page:
            assert page.headers.get_content_type() == "text/html"
    finally:
        demo.send_signal(signal.SIGINT)
        demo.wait(120)
    assert demo.returncode == 0
    assert "Traceback" not in log.read_text()
    assert len(children) >= 2
    wait_until(lambda: not still_running(children))
    assert not list(scratch.glob("nextcast-*"))


def test_the_demo_ends_by_itself_after_its_seconds():
    command = [*NEXTCAST, "demo", "--seconds", "0.5", "--users", "50"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "; next: " in done.stdout


def test_only_switches_and_outgoing_calls_are_judged():
    events = [AppEvent("u", 0, "a"), IdleEvent("u", 1), AppEvent("u", 2, "a")]
    events += [AppEvent("u", 3, "b"), AppEvent("u", 4, "z")]
    events += [CallEvent("u", 5, "b", direction) for direction in ("missed", "in", "out")]
    board = Scoreboard()
    board.sent(EventBatch.from_events(events, 0))
    listed = [Candidate("c", 0.5), Candidate("b", 0.2)]
    ranks = [
        board.received(Prediction("", kind, "u", None, "lstm", "", listed, {})).rank
        for kind in ["app"] * 4 + ["contact"] * 3
    ]
    assert ranks == [None, None, 2, 0, None, None, 2]
    assert board.hit_rate("app") == "next app hit rate: top 1 0%, top 3 50%, top 8 50% of 2"


def test_the_phones_never_run_ahead_of_the_clock(monkeypatch):
    phones, now = Phones(20, seed=0), time.time()
    history = phones.history()
    phones.news()
    monkeypatch.setattr("nextcast.stream_app.demo.phones.now_ms", lambda: int(now + 7200) * 1000)
    times = phones.news().numbers["time"]
    assert history.numbers["time"][-1] <= times[0]
    assert now * 1000 - 86_400_000 < times[-1] <= (now + 7200) * 1000
