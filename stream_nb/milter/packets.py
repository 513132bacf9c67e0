"""The wire format: a length, a letter and data. The numbers are those of libmilter's mfdef.h."""

import struct
from collections.abc import Iterator

from stream_nb.serving.refusals import ErrorCode, RequestError

MAX_PACKET_BYTES = 1 << 20
"""libmilter's largest. Postfix sends a body in pieces of 64 kB, and cuts a field at 100 kB."""

_LENGTH = struct.Struct("!I")
_OPTIONS = struct.Struct("!III")
_VERSION = 6
_ADD_AND_CHANGE_FIELDS = 0x01 | 0x10
_NOT_WANTED = 0x040 | 0x100 | 0x200
"""The end of the header, unknown commands and DATA."""
_NO_REPLY = {b"L": 0x80, b"C": 0x1000, b"H": 0x2000, b"M": 0x4000, b"R": 0x8000, b"B": 0x80000}
"""For each command, the flag by which the mail server agrees to go on without our reply."""
_ANSWERED = {*_NO_REPLY, b"N", b"T", b"U"}


class PacketReader:
    r"""
    >>> reader = PacketReader()
    >>> [*reader.feed(b"\0\0\0\3BH")], [*reader.feed(b"i\0\0\0\1E")]
    ([], [(b'B', b'Hi'), (b'E', b'')])
    """

    def __init__(self) -> None:
        self._rest = bytearray()
        self._needed = 0

    def __bool__(self) -> bool:
        """Whether a packet has come in part."""
        return bool(self._rest)

    def feed(self, data: bytes) -> Iterator[tuple[bytes, bytes]]:
        """Yield the command and the data of each packet that is now whole."""
        if self._rest:
            self._rest += data
            if len(self._rest) < self._needed:
                return
            data = bytes(self._rest)
        start, size = 0, len(data)
        while (end := start + 4) <= size:
            (length,) = _LENGTH.unpack_from(data, start)
            if not 0 < length <= MAX_PACKET_BYTES:
                raise RequestError(ErrorCode.MALFORMED, "this is not the milter protocol")
            if (end := end + length) > size:
                break
            yield data[start + 4 : start + 5], data[start + 5 : end]
            start = end
        self._rest, self._needed = bytearray(data[start:]), end - start


def packet(command: bytes, data: bytes = b"") -> bytes:
    return _LENGTH.pack(len(data) + 1) + command + data


CONTINUE, ACCEPT = packet(b"c"), packet(b"a")


def negotiate(offer: bytes) -> tuple[bytes, set[bytes]]:
    """Our reply to the mail server's offer, and the commands that then need a CONTINUE."""
    version, actions, steps = _OPTIONS.unpack(offer[: _OPTIONS.size].ljust(_OPTIONS.size, b"\0"))
    if _ADD_AND_CHANGE_FIELDS & ~actions:
        raise RequestError(ErrorCode.MALFORMED, "the mail server lets us change no header fields")
    steps &= _NOT_WANTED | sum(_NO_REPLY.values())
    reply = packet(b"O", _OPTIONS.pack(min(version, _VERSION), _ADD_AND_CHANGE_FIELDS, steps))
    return reply, {command for command in _ANSWERED if not steps & _NO_REPLY.get(command, 0)}


def insert_field(name: str, value: str) -> bytes:
    """Put a field on top of the header."""
    return packet(b"i", _LENGTH.pack(0) + f"{name}\0{value}\0".encode())


def remove_field(name: bytes, number: int) -> bytes:
    """The fields of one name, in any letter case, are numbered from 1."""
    return packet(b"m", _LENGTH.pack(number) + name + b"\0\0")


def reject(reply: str) -> bytes:
    return packet(b"y", f"{reply}\0".encode())
