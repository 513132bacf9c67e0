"""The bytes of a file or pipe, decompressed and limited in size, and their decoding as text."""

import io
import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import compress, count
from typing import Any, TypeAlias

from stream_nb.errors import UserError
from stream_nb.escaping import spelled_out
from stream_nb.sources import compression

Event: TypeAlias = dict[str, Any]
SourceRecord: TypeAlias = Event | bytes

MAX_RECORD = 128 << 20
"""The most bytes in one line or message."""

_CHUNK = 1 << 16
_HEAD = 1 << 16
_JSON_LINE = re.compile(rb'\s*\{\s*".*\n')


def line_error(name: str, line: int, message: str) -> UserError:
    """An error at one line of a source."""
    return UserError(f"{name}, line {line}: {message}")


def too_large(name: str) -> UserError:
    """The error for a line or message past the limit."""
    return UserError(f"{name} has a record of over {MAX_RECORD >> 20} MiB. Take it out.")


def undecodable(name: str, error: UnicodeError, line: int, encoding: str) -> UserError:
    """The error for bytes that are not text. `line` is where the failed decoding began."""
    if isinstance(error, UnicodeDecodeError):
        line += error.object.count(b"\n", 0, error.start)
    cause = f"this is not {encoding.removesuffix('-sig').upper()} text"
    remedy = "or name its encoding, as in --encoding cp1252 or --encoding utf-16"
    return line_error(name, line, f"{cause}. Save the file as UTF-8, {remedy}.")


def printable(name: str) -> str:
    """A file's name without the stray bytes that JSON cannot carry."""
    return name.encode(errors="backslashreplace").decode()


@contextmanager
def read_errors(name: str) -> Iterator[None]:
    """Turn a failure to read into a one-line error for the user."""
    try:
        yield
    except UserError as error:
        error.args = (spelled_out(str(error)),)
        raise
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        name = spelled_out(str(getattr(error, "filename", None) or name))
        if isinstance(error, OSError) and error.strerror:
            raise UserError(
                f"Cannot read {name}: {error.strerror}. Check the path and its permissions."
            ) from error
        raise UserError(f"{name} is damaged or cut short ({error}). Get a whole copy.") from error


class _HeadThenRest(io.RawIOBase):
    """Gives the bytes that were already read, then the rest. It refuses an overlong line."""

    def __init__(self, name: str, head: bytes, rest: io.BufferedIOBase) -> None:
        self._name = name
        self._head = io.BytesIO(head)
        self._rest = rest
        self._line_length = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self._head.read(len(buffer)) or self._rest.read1(len(buffer))
        self._line_length = (
            0 if b"\n" in chunk or b"\r" in chunk else self._line_length + len(chunk)
        )
        if self._line_length > MAX_RECORD:
            raise too_large(self._name)
        buffer[: len(chunk)] = chunk
        return len(chunk)


class Stream:
    """An open source. `head` is a copy of its first bytes, from which the format is told."""

    def __init__(self, name: str, file: io.BufferedIOBase) -> None:
        self.name = name
        self._attach(file)
        if compression.MAGIC.match(self.head):
            self._attach(compression.decompressed(self.head, self._from_start()))

    def _attach(self, file: io.BufferedIOBase) -> None:
        self._file, self._has_ended = file, False
        self.head = file.read1(_CHUNK)
        # JSON Lines may come from a slow producer, whose first event must not wait for more.
        if not _JSON_LINE.match(self.head):
            self.head += file.read(_HEAD)
            self._has_ended = self.is_short

    def _from_start(self) -> io.BufferedReader:
        return io.BufferedReader(_HeadThenRest(self.name, self.head, self._file), _CHUNK)

    @cached_property
    def body(self) -> io.BufferedReader:
        """The whole content, to be read once."""
        return self._from_start()

    @property
    def is_short(self) -> bool:
        """Whether the head had room for all that there was to read."""
        return len(self.head) < _HEAD

    def lines(self, encoding: str) -> Iterator[str]:
        """The content as lines of text, with their ends."""
        numbers = count(1)
        try:
            # `compress` lets every line through, and counts them with no Python code for each.
            yield from compress(io.TextIOWrapper(self.body, encoding, newline=""), numbers)
        except UnicodeError as error:
            raise undecodable(self.name, error, next(numbers), encoding) from error

    def whole(self) -> bytes:
        """The content as one record."""
        if self._has_ended:
            return self.head
        content = bytearray()
        while chunk := self.body.read(_CHUNK):
            content += chunk
            if len(content) > MAX_RECORD:
                raise too_large(self.name)
        return bytes(content)


@contextmanager
def opened(path: str) -> Iterator[Stream]:
    """The stream of a file."""
    # pathlib would take as long as the reading of a message does.
    with read_errors(path), io.BufferedReader(io.FileIO(path)) as file:
        yield Stream(path, file)
