import tracemalloc
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_nb.serving.refusals import ErrorCode, RequestError
from stream_nb.spamd.requests import MAX_HEAD_BYTES, Command, RequestParser
from tests.support.clients.spamd import request


def read(data, step=1 << 16, limit=1000):
    """The request, or the fault for which it is refused."""
    reader = RequestParser(limit)
    pieces = [*(data[start : start + step] for start in range(0, len(data), step)), b""]
    try:
        return next(filter(None, map(reader.feed, pieces)))
    except RequestError as error:
        assert error.args[1].isascii() and error.args[1].isprintable()
        return error.args[0]


@pytest.mark.parametrize("step", [1, 7, 1000])
@pytest.mark.parametrize(
    "data",
    [
        request("CHECK", b"Hello", "User: pat", "X-Unheard-Of: 1"),
        request("CHECK", b"Hello") + b"\r\n",
        request("CHECK", zlib.compress(b"Hello"), "Compress: zlib"),
        b"CHECK SPAMC/1.5\ncontent-LENGTH:5\n\nHello",
        b"CHECK SPAMC/1.0\r\n\r\nHello",
    ],
)
def test_the_ways_in_which_clients_send_a_message(data, step):
    found = read(data, step)
    assert (found.command, found.mail) == (Command.CHECK, b"Hello")


@pytest.mark.parametrize(
    "data", [b"PING SPAMC/1.2\r\n", b"PING SPAMC/1.5\r\n\r\n", b"SKIP SPAMC/1.5\r\n"]
)
def test_ping_and_skip_do_not_wait_for_a_message(data):
    assert RequestParser(10).feed(data).mail == b""


@pytest.mark.parametrize(
    "data",
    [
        b"POST / HTTP/1.1\r\n\r\n",
        b"LEARN SPAMC/1.5\r\n\r\n",
        b"CHECK SPAMC/" + b"1" * 5000 + b".5\r\n\r\n",
        b"CHECK SPAMC/1.5\r\nUser: pat",
        b"CHECK SPAMC/1.5\r\n" + b"A: b\r\n" * MAX_HEAD_BYTES + b"\r\n",
        *(
            b"CHECK SPAMC/1.5\r\nContent-length: %b\r\n\r\n" % length
            for length in (b"", b"-1", b"1e3", b"\xb2", b"9" * 5000)
        ),
        request("CHECK", b"Hello")[:-1],
        request("CHECK", b"Hello", "Compress: zlib"),
        request("CHECK", b"Hello", "Compress: gzip"),
        request("CHECK", zlib.compress(b"Hello")[:-2], "Compress: zlib"),
    ],
    ids=lambda data: repr(data[:45]),
)
def test_malformed_requests_are_refused(data):
    assert read(data) is ErrorCode.MALFORMED


def test_the_size_limit_is_exact_however_the_message_comes():
    for size, is_refused in ((1000, False), (1001, True)):
        body = b"x" * size
        forms = [request("CHECK", zlib.compress(body), "Compress: zlib"), request("CHECK", body)]
        for data in (*forms, b"CHECK SPAMC/1.5\r\n\r\n" + body):
            assert (read(data) is ErrorCode.TOO_LARGE) == is_refused


def test_a_declared_size_is_refused_before_the_message_comes():
    with pytest.raises(RequestError, match=r"spamd\.max_megabytes"):
        RequestParser(10).feed(b"CHECK SPAMC/1.5\r\nContent-length: 11\r\n\r\n")


def test_a_compressed_message_is_not_unpacked_past_the_limit():
    data = request("CHECK", zlib.compress(bytes(30_000_000)), "Compress: zlib")
    tracemalloc.start()
    code = read(data, limit=100_000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert code is ErrorCode.TOO_LARGE
    assert peak < 1_000_000


def test_bytes_after_the_compressed_message_are_not_kept():
    data = request("CHECK", zlib.compress(b"Hello") + bytes(10_000_000), "Compress: zlib")
    reader = RequestParser(len(data))
    tracemalloc.start()
    for start in range(0, len(data), 1 << 16):
        found = reader.feed(data[start : start + (1 << 16)])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (found.mail, peak < 1_000_000) == (b"Hello", True)


LINES = [b"Compress: zlib", b"Content-length: 0", b"Content-length: 13", b"Content-length: 99"]
BODIES = [b"Hello, world!", zlib.compress(b"Hello"), zlib.compress(bytes(99)), b"\r\n", b"\n"]


@st.composite
def damaged_requests(draw):
    first = f"{draw(st.sampled_from(Command)).name} SPAMC/1.{draw(st.integers(0, 6))}".encode()
    lines = draw(st.lists(st.sampled_from(LINES) | st.binary(max_size=8), max_size=3))
    body = draw(st.lists(st.sampled_from(BODIES) | st.binary(max_size=30), max_size=3))
    data = draw(st.sampled_from([b"\r\n", b"\n"])).join([first, *lines, b"", b"".join(body)])
    for _ in range(draw(st.integers(0, 2))):
        place = draw(st.integers(0, len(data)))
        data = data[:place] + draw(st.binary(max_size=2)) + data[place + draw(st.integers(0, 2)) :]
    return data


@settings(max_examples=600)
@given(damaged_requests(), st.integers(1, 9))
def test_any_bytes_give_one_outcome_however_they_are_cut(data, step):
    whole, cut = read(data, limit=40), read(data, step, limit=40)
    if isinstance(whole, ErrorCode):  # Of two faults, either may be met first.
        assert isinstance(cut, ErrorCode)
    else:
        assert cut == whole
        assert len(whole.mail) <= 40
