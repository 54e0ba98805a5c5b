"""The topics that only demand uses."""

from nextcast.producers.topics import DAY_MS, Topic
from nextcast.stream_app.worker.changelog import CHANGELOG_CONFIG

USAGE = Topic("usage", DAY_MS, partitions=1)
DEMAND_STATE = Topic("demand-state", None, partitions=1, settings=CHANGELOG_CONFIG)
COUNTERS = Topic("cell-counters", DAY_MS, 1, {"message.timestamp.type": "LogAppendTime"})
COUNTERS_STATE = Topic("cell-counters-state", None, partitions=1, settings=CHANGELOG_CONFIG)
