import re

from nextcast.producers.sender.hashing import NumberHasher
from nextcast.producers.topics import DAY_MS, PUBLIC_TOPICS
from tests.manual import DOCS, examples
from tests.stream_app.kafka.test_subscriber import prediction, publish


def test_the_subscriber_example_runs(connection, capsys):
    publish(connection, prediction("a"))
    code = examples("kafka.md", "python")[0].replace("127.0.0.1:9092", connection.broker)
    exec(code.replace('"nextcast"', repr(connection.prefix)), {})
    assert capsys.readouterr().out == "u1 [('mail', 0.5)]\n"


def test_the_hashing_example_agrees_with_send(tmp_path):
    exec(examples("privacy.md", "python")[0], names := {})
    (tmp_path / "key").write_text("0123456789abcdef\n")
    expected = names["hashed"]("+12025550143", b"0123456789abcdef")
    assert NumberHasher(tmp_path / "key").hash("+12025550143") == expected


def test_both_pages_state_each_topics_retention():
    for page in ("kafka.md", "privacy.md"):
        for topic in PUBLIC_TOPICS:
            row = rf"^\| [^|]*`{topic.name}`.* {topic.retention_ms // DAY_MS} days? \|$"
            assert re.search(row, (DOCS / page).read_text(), re.MULTILINE), (page, topic.name)
