import pytest

from tests.conftest import fresh_topics
from tests.stream_app.http.serving import serving


@pytest.fixture(scope="module")
def api(broker):
    """A worker on loopback with no token, shared by the tests of one file."""
    with fresh_topics(broker, partitions=2) as connection, serving(connection) as client:
        yield client
