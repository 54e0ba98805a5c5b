import hashlib
import shutil

import pytest
from msgspec.structs import replace

from nextcast.models.model_file import base_model, base_model_bytes
from nextcast.models.store import records
from nextcast.stream_app.lifecycle.reloader import Reloader
from tests.models.store.test_store import publish
from tests.models.store.variants import miswired, newer, variant


def overwrite(store, version, data, checksum=False):
    store.files.write(f"app/versions/{version}.safetensors", data)
    if checksum:
        entry = replace(store.entry("app", version), sha256=hashlib.sha256(data).hexdigest())
        store.files.write(f"app/versions/{version}.json", records.encode(entry))


def test_promotion_and_rollback_are_each_handed_over_once(store):
    reloader = Reloader(store, "app")
    version = publish(store, 1)
    assert (reloader.poll().version, reloader.poll()) == (version, None)
    store.rollback("app", "on request")
    assert (reloader.poll().version, reloader.poll()) == (base_model("app").version, None)


@pytest.mark.parametrize(
    ("spoil", "checksum", "cause"),
    [
        (lambda data: data[: len(data) // 2], False, "checksum"),
        (lambda data: data[: len(data) // 2], True, "not a whole"),
        (lambda data: base_model_bytes("contact"), True, "holds contact model"),
        (newer, True, "upgrade"),
        (miswired, True, "does not run here"),
    ],
    ids=["half-written", "corrupt", "other kind", "newer", "incompatible"],
)
def test_bad_model_is_reported_once_and_the_old_one_stays(store, caplog, spoil, checksum, cause):
    good, reloader = publish(store, 1), Reloader(store, "app")
    overwrite(store, publish(store, 2), spoil(variant(2)), checksum)
    assert not any(reloader.poll() for _ in range(10))
    assert (reloader.model.version, reloader.refusals, len(caplog.records)) == (good, 1, 1)
    assert cause in reloader.refused
    assert Reloader(store, "app").model.version == good  # a restart, too


def test_refused_model_is_retried_rarely_and_taken_once_whole(store, monkeypatch):
    reloader, version = Reloader(store, "app"), publish(store, 1)
    overwrite(store, version, variant(1)[:100])
    reads, read = [], store.read
    monkeypatch.setattr(store, "read", lambda *which: reads.append(which) or read(*which))
    assert not any(reloader.poll() for _ in range(200))
    assert len(reads) == 7
    overwrite(store, version, variant(1))
    assert any(reloader.poll() for _ in range(130))
    assert (reloader.model.version, reloader.refused) == (version, None)


def test_store_that_disappears_does_not_bring_back_the_base_model(store, tmp_path):
    version, reloader = publish(store, 1), Reloader(store, "app")
    shutil.rmtree(tmp_path)
    assert (reloader.poll(), reloader.model.version) == (None, version)
    assert "has lost its app models" in reloader.refused
