from types import SimpleNamespace

from aiokafka import TopicPartition
from hypothesis import given, settings
from hypothesis import strategies as st

from nextcast.stream_app.worker.delivery import MOST_RECORDS, deliveries


def fetched(topic, partition, count, answered=0):
    shard = SimpleNamespace(source=TopicPartition(topic, partition), state=None, answered=answered)
    return shard, [SimpleNamespace(offset=offset) for offset in range(count)]


def test_small_fetches_of_one_topic_share_a_delivery():
    made = deliveries([fetched("apps", 0, 9), fetched("calls", 0, 1), fetched("apps", 1, 7)])
    shapes = [[(fetch.topic, len(fetch.records)) for _, fetch in d.fetches] for d in made]
    assert shapes == [[("apps", 9), ("apps", 7)], [("calls", 1)]]


sizes = st.integers(0, 3 * MOST_RECORDS)


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from(["apps", "calls"]), sizes, sizes), max_size=6))
def test_each_record_is_delivered_once_in_order_and_marked_if_it_was_answered(shapes):
    partitions = [fetched(topic, number, *rest) for number, (topic, *rest) in enumerate(shapes)]
    made = deliveries(partitions)
    for delivery in made:
        assert 0 < sum(len(fetch.records) for _, fetch in delivery.fetches) <= MOST_RECORDS
        assert len({shard.source.topic for shard, _ in delivery.fetches}) == 1
    for shard, records in partitions:
        its = [fetch for d in made for owner, fetch in d.fetches if owner is shard]
        assert [(r.offset, fetch.repeat) for fetch in its for r in fetch.records] == [
            (r.offset, r.offset < shard.answered) for r in records
        ]
