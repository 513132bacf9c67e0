"""Requests, read from bytes as they arrive. Nothing here touches a socket.

The outcome does not depend on how the bytes are cut into pieces, and no more is held than the
limit on a message's size allows, compressed or not.
"""

import io
import re
import zlib
from collections.abc import Callable, Iterator
from enum import StrEnum, auto
from typing import NamedTuple

from stream_nb.serving.refusals import ErrorCode, RequestError

MAX_HEAD_BYTES = 16_384

_FIRST_LINE = re.compile(rb"([A-Z_]+) SPAMC/(\d{1,3})\.(\d{1,3})\s*")
_HEAD_END = re.compile(rb"\n\r?\n")
_LENGTH = re.compile(r"[0-9]{1,18}")
_PING_HAS_HEAD = (1, 5)
_INFLATE_BYTES = 1 << 16


class Command(StrEnum):
    CHECK = auto()
    SYMBOLS = auto()
    REPORT = auto()
    REPORT_IFSPAM = auto()
    PROCESS = auto()
    HEADERS = auto()
    TELL = auto()
    PING = auto()
    SKIP = auto()


class Request(NamedTuple):
    command: Command
    version: tuple[int, int]
    headers: dict[str, str]
    """Names and values are in lower case."""
    mail: bytes


class RequestParser:
    r"""Reads the one request of a connection.

    `reserve` is told the message's new size before more of it is kept, and may refuse it.

    >>> parser = RequestParser(1000)
    >>> parser.feed(b"CHECK SPAMC/1.5\r\nContent-length: 5\r\n\r\nHel")
    >>> parser.feed(b"lo").mail
    b'Hello'
    """

    def __init__(self, max_bytes: int, reserve: Callable[[int], None] = lambda size: None) -> None:
        self.command: Command | None = None
        self._max_bytes, self._reserve = max_bytes, reserve
        self._head = b""
        self._version = (0, 0)
        self._headers: dict[str, str] | None = None
        self._mail = io.BytesIO()
        self._length: int | None = None
        self._received = 0
        self._inflater: zlib._Decompress | None = None

    def feed(self, data: bytes) -> Request | None:
        """Return the request once it is whole. No data means that the client has sent all."""
        is_last = not data
        if self._headers is None:
            data = self._read_head(data)
        if self._headers is None:
            if is_last:
                raise RequestError(ErrorCode.MALFORMED, "the request ends before its blank line")
            return None
        self._read_body(data)
        return self._finish(self._headers) if is_last or self._received == self._length else None

    def _read_head(self, data: bytes) -> bytes:
        """Return what comes after the head."""
        self._head += data
        if self.command is None and (end := self._head.find(b"\n", 0, MAX_HEAD_BYTES)) >= 0:
            self._read_first_line(self._head[:end])
        is_old_ping = self.command is Command.PING and self._version < _PING_HAS_HEAD
        if is_old_ping or self.command is Command.SKIP:
            self._headers, self._length = {}, 0
        elif found := _HEAD_END.search(self._head, 0, MAX_HEAD_BYTES):
            self._read_headers(self._head[: found.start()].split(b"\n")[1:])
            return self._head[found.end() :]
        elif len(self._head) >= MAX_HEAD_BYTES:
            raise RequestError(ErrorCode.MALFORMED, f"no blank line in {MAX_HEAD_BYTES} bytes")
        return b""

    def _read_first_line(self, line: bytes) -> None:
        found = _FIRST_LINE.fullmatch(line)
        if not found or found[1].decode() not in Command.__members__:
            raise RequestError(ErrorCode.MALFORMED, "expected a line such as CHECK SPAMC/1.5")
        self.command, self._version = Command[found[1].decode()], (int(found[2]), int(found[3]))

    def _read_headers(self, lines: list[bytes]) -> None:
        fields = (line.decode(errors="replace").lower().partition(":") for line in lines)
        self._headers = headers = {name.strip(): value.strip() for name, _, value in fields}
        if self.command is Command.PING:
            self._length = 0
            return
        if "content-length" in headers:
            if not _LENGTH.fullmatch(headers["content-length"]):
                raise RequestError(ErrorCode.MALFORMED, "Content-length is not a number of bytes")
            self._length = int(headers["content-length"])
            self._check_size(self._length)
        if "compress" in headers:
            if headers["compress"] != "zlib":
                raise RequestError(ErrorCode.MALFORMED, "the only compression is zlib")
            self._inflater = zlib.decompressobj()

    def _read_body(self, data: bytes) -> None:
        if self._length is not None:  # Some clients add a line end that they do not count.
            data = data[: self._length - self._received]
        self._received += len(data)
        self._check_size(self._received)
        for piece in _inflated(self._inflater, data) if self._inflater else [data]:
            size = self._mail.tell() + len(piece)
            self._check_size(size)
            self._reserve(size)
            self._mail.write(piece)

    def _check_size(self, size: int) -> None:
        if size > self._max_bytes:
            limit = f"{self._max_bytes} bytes: raise spamd.max_megabytes"
            raise RequestError(ErrorCode.TOO_LARGE, f"the message is larger than {limit}")

    def _finish(self, headers: dict[str, str]) -> Request:
        if self._received < (self._length or 0) or (self._inflater and not self._inflater.eof):
            raise RequestError(ErrorCode.MALFORMED, "the message is cut short")
        assert self.command
        return Request(self.command, self._version, headers, self._mail.getvalue())


def _inflated(inflater: "zlib._Decompress", data: bytes) -> Iterator[bytes]:
    """Inflate a piece at a time, since data can grow a thousandfold. What follows is dropped."""
    try:
        while not inflater.eof and (piece := inflater.decompress(data, _INFLATE_BYTES)):
            yield piece
            data = inflater.unconsumed_tail
    except zlib.error:
        raise RequestError(ErrorCode.MALFORMED, "the message is not zlib data") from None
