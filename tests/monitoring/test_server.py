from contextlib import closing
from http.client import HTTPConnection

import pytest

from stream_nb.errors import UserError
from stream_nb.monitoring.endpoints import serve_endpoints
from stream_nb.monitoring.metrics import registry_for
from stream_nb.monitoring.status import Status


@pytest.fixture
def status():
    return Status("mail")


@pytest.fixture
def port(status):
    with serve_endpoints(status, registry_for(status, lambda: None), "127.0.0.1", 0) as chosen:
        yield chosen


def get(port, path):
    with closing(HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
        connection.request("GET", path)
        answer = connection.getresponse()
        return answer.status, answer.read().decode()


def test_a_restoring_process_is_alive_but_not_ready(status, port):
    assert (get(port, "/healthz")[0], get(port, "/readyz")[0]) == (200, 503)
    assert 'stream_nb_role{model="mail",role="restoring"} 1.0' in get(port, "/metrics")[1]
    status.role = "standby"
    assert get(port, "/readyz") == (200, "standby\n")


def test_a_loop_that_stops_coming_round_is_unhealthy(status, port):
    status.alive_at -= 3600
    assert get(port, "/healthz")[0] == 503


def test_a_busy_port_is_named_with_the_remedy(status, port):
    second = serve_endpoints(status, registry_for(status, lambda: None), "127.0.0.1", port)
    with pytest.raises(UserError, match=f"{port}.*set http.port"), second:
        pass
