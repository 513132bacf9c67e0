import subprocess
import time

import orjson
import pytest

from stream_nb.errors import UserError
from stream_nb.http.access import check_exposure
from stream_nb.http.http_server import HttpListener
from tests.support.clients.http_client import JSON, post
from tests.support.clients.spamd import answer, connect, serving
from tests.support.deployment import until
from tests.support.streams import settings_with

EVENT = {"text": "lunch?"}
HEAD = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"


@pytest.fixture(scope="module")
def server():
    with serving(None, HttpListener, max_megabytes=2) as local:
        yield local


@pytest.fixture
def curl(program, server):
    def run(path, *options, stdin=b""):
        command = [program("curl"), "-s", "--noproxy", "*", "--expect100-timeout", "60", "-m", "30"]
        url = f"http://127.0.0.1:{server.port}{path}"
        done = subprocess.run([*command, *options, url], input=stdin, capture_output=True)
        return done.stdout.decode()

    return run


def test_curl_is_answered_or_told_what_to_add(curl):
    large = orjson.dumps({"mail": "Subject: a\n\n" + "lunch\n" * 200_000})
    assert '"unsure":true' in curl("/predict", "--json", '{"text": "lunch?"}')
    assert '"unsure":true' in curl("/predict", "--json", "@-", stdin=large)
    assert "raise http.max_megabytes" in curl("/predict", "--json", "@-", stdin=large * 2)
    assert "--json" in curl("/predict", "-d", '{"text": "lunch?"}')
    assert "POST to /predict" in curl("/predict") and "POST to /predict" in curl("/")
    assert 'command="predict"' in curl("/metrics")
    assert (curl("/healthz", "-f"), curl("/readyz", "-f")) == ("restoring\n", "")


@pytest.mark.parametrize(
    ("headers", "status", "field"),
    [
        ({"Content-Type": "text/plain; application/json"}, 415, "Content-Type"),
        ({}, 415, "Content-Type"),
        (JSON | {"Origin": "https://page.test"}, 403, "Origin"),
        (JSON | {"Host": "127.0.0.1.page.test:8000"}, 403, "Host"),
        ({"Content-Type": "Application/JSON; charset=utf-8", "Host": "[::1]:8000"}, 200, None),
    ],
)
def test_a_web_page_cannot_post(server, headers, status, field):
    found, body = post(server.port, "/predict", EVENT, headers)
    assert (found, body.get("field")) == (status, field)
    assert post(server.port, "/predict", b"", headers, "OPTIONS")[0] == 405


def test_a_token_is_demanded_once_set_and_is_never_logged(caplog):
    caplog.set_level("DEBUG")
    with serving(None, HttpListener, token="s3cret") as local:

        def status(value):
            headers = JSON | {"Host": "filter.test", "Authorization": value}
            return post(local.port, "/predict", EVENT, headers)[0]

        wrong = [
            "",
            "s3cret",
            "Bearer ",
            "Bearer s3cre",
            "Bearer s3cret2",
            "Bearer é",
            "Basic s3cret",
        ]
        assert {*map(status, wrong), post(local.port, "/feedback", EVENT)[0]} == {401}
        assert (status("Bearer s3cret"), status("bearer s3cret")) == (200, 200)
        assert b" 400 " in answer(
            connect(local.port, HEAD + b"Authorization Bearer s3cret\r\n\r\n")
        )
    assert "s3cret" not in caplog.text


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "filter.test"])
def test_it_takes_a_token_to_listen_beyond_loopback(host):
    check_exposure(settings_with(http__host=host, http__token="s3cret").http)
    for token in ({}, {"http__token": " "}):
        with pytest.raises(UserError, match="STREAM_NB_HTTP__TOKEN"):
            check_exposure(settings_with(http__host=host, **token).http)


def test_a_body_without_a_length_is_held_to_the_limit_and_so_is_the_header(server):
    chunks = HEAD + b"Transfer-Encoding: chunked\r\nConnection: close\r\n\r\n"
    chunks += (b"100000\r\n" + b" " * 2**20 + b"\r\n") * 3 + b"0\r\n\r\n"
    assert answer(connect(server.port, chunks)).startswith(b"HTTP/1.1 413 ")
    assert b" 400 " in answer(connect(server.port, HEAD + b"A: b\r\n" * 1000))[:20]


@pytest.mark.parametrize("sent", [HEAD, HEAD + b"Content-Length: 9\r\n\r\n{"])
def test_a_client_that_stalls_is_told_so_and_one_too_many_is_refused(sent, caplog):
    with serving(None, HttpListener, idle_seconds=0.3, connections=1) as local:
        stalled = connect(local.port, sent)
        assert answer(connect(local.port)).startswith(b"HTTP/1.1 503 ")
        assert answer(stalled).startswith(b"HTTP/1.1 408 ")
        until(lambda: local.counts.connections == 0)
        assert post(local.port, "/predict", EVENT)[0] == 200
    assert caplog.text == ""


def test_a_request_under_way_is_answered_at_shutdown():
    with serving(None, HttpListener) as local:
        client = connect(local.port, HEAD + b'Content-Length: 13\r\n\r\n{"text": "a"')
        until(lambda: local.counts.connections)
        local.status.stop.set()
        time.sleep(0.2)
        client.sendall(b"}")
        assert answer(client).startswith(b"HTTP/1.1 200 ")
