import pytest
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from aiokafka.record.memory_records import MemoryRecords
from hypothesis import given, settings
from hypothesis import strategies as st

from nextcast.producers.record_batch import BATCH_BYTES, record_batches
from tests.models.engine.feeding import START, batch, engine, messy_log

# Either side of each length at which a varint grows.
sized = st.sampled_from([*range(54, 66), *range(8180, 8194)]).map(bytes)
texts = st.binary() | sized


def read_back(keys, values):
    records = []
    for built in record_batches(keys, values):
        built.seal(START, False, (1, 0, 0))
        parsed = MemoryRecords(built.data.tobytes()).next_batch()
        assert parsed.validate_crc()
        assert len(built.data) <= BATCH_BYTES or built.records == 1
        records += [(record.key, record.value) for record in parsed]
    return records


@settings(max_examples=200, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(texts | st.none(), texts | st.none()), min_size=1, max_size=40),
    st.lists(st.tuples(st.text(), st.binary(max_size=70)), max_size=2),
    st.booleans(),
)
def test_a_batch_is_byte_for_byte_what_aiokafka_builds(records, headers, transactional):
    producer = (2**40, 3, 2**31 - 1)
    theirs = DefaultRecordBatchBuilder(2, 0, transactional, *producer, 2**30)
    for offset, (key, value) in enumerate(records):
        theirs.append(offset, START, key, value, headers)
    (ours,) = record_batches(*zip(*records, strict=True), headers)
    ours.seal(START, transactional, producer)
    assert ours.data.tobytes() == theirs.build()


def test_many_records_are_split_in_order_within_kafkas_limit():
    values = [None if n % 7 == 0 else bytes(n * 13) for n in range(600)]
    values += [bytes(BATCH_BYTES + 1), *[b""] * 70_000]
    keys = [b"k%d" % n for n in range(len(values))]
    assert read_back(keys, values) == list(zip(keys, values, strict=True))
    assert read_back([], []) == []
    with pytest.raises(ValueError, match="2 keys do not match 1 values"):
        read_back([b"a", b"b"], [b"x"])


def test_a_steps_lines_become_one_record_each():
    step = engine().step(batch(messy_log("app", 1, 3000)))
    assert read_back([b"u"] * len(step), step.texts()) == [(b"u", r) for r in step.records()]
