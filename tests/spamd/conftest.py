import pytest

from tests.support.clients.spamd import lessons, serving
from tests.support.streams import Stream


@pytest.fixture
def stream():
    taught = Stream()
    taught.send(*lessons())
    return taught


@pytest.fixture
def local(stream):
    with serving(stream) as server:
        yield server
