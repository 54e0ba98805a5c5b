import pytest

from nextcast.models.store.store import ModelStore


@pytest.fixture
def store(tmp_path):
    return ModelStore(str(tmp_path))
