import os
import signal
import socket
import subprocess
import sys

import psutil
import pytest

from nextcast.models.errors import NextcastError
from nextcast.producers.connection import Connection
from nextcast.producers.topics import ensure_topics, topic_offsets
from nextcast.stream_app.kafka.broker import Broker, free_port
from tests.conftest import NEXTCAST, wait_until
from tests.stream_app.kafka.processes import still_running


def start_command(port, data):
    command = [*NEXTCAST, "broker", "--port", str(port), "--data", data]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    assert any("ready" in line for line in process.stderr)
    return process, psutil.Process(process.pid).children(recursive=True)


def test_the_broker_keeps_its_data_listens_on_loopback_and_never_outlives_the_command(tmp_path):
    port, data = free_port(), tmp_path / "dätä folder"
    connection = Connection(f"127.0.0.1:{port}")
    for ending, status in ((signal.SIGINT, 0), (signal.SIGKILL, -9)):
        process, children = start_command(port, data)
        with process:
            try:
                known = topic_offsets(connection, ["nextcast.rejected"], "end")
                assert bool(known) == (ending == signal.SIGKILL)
                ensure_topics(connection)
                sockets = [link for child in children for link in child.net_connections()]
                assert {link.laddr.ip for link in sockets} == {"127.0.0.1"}
            finally:
                process.send_signal(ending)
        assert process.returncode == status
        wait_until(lambda children=children: not still_running(children))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux schedules single threads")
def test_compaction_alone_runs_in_idle_time():
    with Broker() as kafka:
        threads = psutil.Process(kafka.pid).threads()
        assert [os.sched_getscheduler(thread.id) for thread in threads].count(os.SCHED_IDLE) == 1


def test_a_port_in_use_is_named_and_no_folder_is_left():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        kafka = Broker(taken.getsockname()[1])
        with pytest.raises(NextcastError, match="another --port"), kafka:
            pass
    assert not kafka.data.exists()


def test_a_broker_that_cannot_start_says_why():
    with pytest.raises(NextcastError, match=r"Kafka stopped.*num\.io\.threads"):  # noqa: SIM117
        with Broker(properties={"num.io.threads": "many"}):
            pass
