"""What stays the same about a message on its way from the mail server to a mail client.

A message is first brought to a normal form: no carriage returns, no mbox From line or quoting, no
lines broken in transit, no trailing blanks, and no more than a fixed size. Its identity, features
and abridgement are all made from that form, so abridging changes neither of the other two.

No step holds more than two copies of a message beside the caller's. spamd's memory limit
allows for that many.

This module is on the path of commands that must start fast: it imports neither numpy nor numba.
"""

import hashlib
import io
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice

from stream_nb.features.message.downgrading import as_submitted

MAX_MESSAGE_BYTES = 600_000
_MAX_HEADER_BYTES = 64_000
_MAX_BODY_BYTES = 500_000
_MAX_FIELD_BYTES = 4_000
_MAX_FIELDS = 10_000
_MAX_PIECES = 100
_SMTP_LINE_BYTES = 998

_NAME = rb"[!-9;-~]++[ \t]*+:"
FIELD_VALUE = rb".*+(?:\n[ \t].*+)*+"
SUBJECT_TAG = rb"[ \t]*+(?:\*++ ?spam ?\*+|\[spam\]|\{spam\??\})"
"""The mark that some filters put before the subject."""

# `in` finds a byte faster as a number than as a string.
_CARRIAGE_RETURN, _LINE_FEED, _QUOTE_MARK = b"\r\n>"
_LINE_ENDS = ((b"\r\n", b"\n"), (b"\r\n", b"\n"), (b"\r", b" "))
_UP_TO_LONG_LINE = re.compile(rb"((?s:.{0,%d}\n)*+).++(?=\n)" % (_SMTP_LINE_BYTES - 1))
_FIELD_START = re.compile(_NAME)
_FIELD = re.compile(rb"\n" + FIELD_VALUE)
# The commonest starts of a line come first, since fixed bytes are matched faster than a name.
_HEADER = re.compile(rb"%b.*+(?:\n(?:\t| |Received:|%b|>From ).*+)*+" % (_NAME, _NAME))
_ANY_QUOTED_FROM = re.compile(rb"From (?<=>From )")  # Sought by its rarest byte.
_QUOTED_FROM = re.compile(rb">(?<![^\n]>)>*+(?=From )")
# Servers and clients add fields of every kind, so only those that the author wrote are counted.
_AUTHORS_FIELD = re.compile(
    rb"\n(from|to|date|subject|message-id)[ \t]*+:(?:%b)?(%b)" % (SUBJECT_TAG, FIELD_VALUE)
)


def identity(raw: bytes) -> str:
    r"""Name a message by its author's header fields and its whole body.

    >>> sent = b"Subject: Lunch\n\nAt noon?\n"
    >>> delivered = b"Received: by mx\r\nSubject: Lunch\r\nStatus: RO\r\n\r\nAt noon?\r\n\r\n"
    >>> identity(sent) == identity(delivered)
    True
    """
    return identity_of(*normal_form(raw))


def identity_of(header: bytes, body: bytes) -> str:
    """The identity of a message in normal form."""
    fields = sorted(map(b":".join, _AUTHORS_FIELD.findall(header.lower())))
    digest = hashlib.sha256(b"\0".join(fields).translate(None, b" \t\n") + b"\n")
    digest.update(as_submitted(header, body) if fields or body else header)
    return digest.hexdigest()[:32]


def abridge(raw: bytes) -> bytes:
    """Cut a message down to `MAX_MESSAGE_BYTES`, keeping its identity and its features."""
    return raw if len(raw) <= MAX_MESSAGE_BYTES else joined(*normal_form(raw))


def joined(header: bytes, body: bytes) -> bytes:
    """The message that has this normal form."""
    return (header + b"\n\n")[1:] + body + b"\n"


def normal_form(raw: bytes) -> tuple[bytes, bytes]:
    """Return a message's header, as `split` gives it, and its body."""
    raw = raw.removeprefix(BOM_UTF8)
    # Postfix drops the carriage returns at the end of a line, and makes a space of any other.
    for old, new in _LINE_ENDS:
        if _CARRIAGE_RETURN not in raw:
            break
        raw = raw.replace(old, new if _LINE_FEED in raw else b"\n")
    if raw.startswith((b"From ", b">From ")) and not _FIELD_START.match(raw):
        raw = raw.partition(b"\n")[2]
    if _UP_TO_LONG_LINE.match(raw):
        raw = _without(raw, _transit_breaks(raw))
    header, body = _cut(raw)
    del raw
    header = header.rstrip()
    if _QUOTE_MARK in body and _ANY_QUOTED_FROM.search(body):
        body = _without(body, (found.span() for found in _QUOTED_FROM.finditer(body)))
    body = body.rstrip()
    return (
        header if len(header) <= _MAX_HEADER_BYTES else _shorten_header(header),
        body if len(body) <= _MAX_BODY_BYTES else _shorten_body(body),
    )


def split(entity: bytes) -> tuple[bytes, bytes]:
    """Separate the header from the body. Each field of the header comes after a line feed.

    As in mail servers, the header ends at the first line that is no field, blank or not.
    """
    header, body = _cut(entity)
    return header.rstrip(), body


def _cut(entity: bytes) -> tuple[bytes, bytes]:
    if not (found := _HEADER.match(entity)):
        return b"", entity.removeprefix(b"\n")
    end = found.end()
    return b"\n" + memoryview(entity)[:end], entity[end + 1 + entity.startswith(b"\n\n", end) :]


def _transit_breaks(raw: bytes) -> Iterator[tuple[int, int]]:
    """The line feeds and spaces that Postfix puts in a long line, after every 998 bytes."""
    end = -1
    while lines := _UP_TO_LONG_LINE.match(raw, end + 1):
        start, end = lines.end(1), lines.end()
        # A line that would be broken just where it ends is treated alike before and after.
        if (end - start) % (_SMTP_LINE_BYTES - 1) == 1 and raw.startswith(b" ", end + 1):
            yield end, end + 2


def _without(text: bytes, spans: Iterable[tuple[int, int]]) -> bytes:
    """Cut spans out of a text. `re.sub` would take hundreds of bytes of memory for each."""
    kept, view, at = io.BytesIO(), memoryview(text), 0
    for start, end in spans:
        kept.write(view[at:start])
        at = end
    kept.write(view[at:])
    return kept.getvalue()


def _shorten_header(header: bytes) -> bytes:
    spans = (found.span() for found in islice(_FIELD.finditer(header), _MAX_FIELDS))
    fields = [
        header[start : min(end, start + 1 + _MAX_FIELD_BYTES)].rstrip()
        for start, end in spans
        if not header.startswith(b"\n>", start)
    ]
    # A flood of other fields must not push out those that identify and describe the body.
    fields.sort(key=lambda field: not _is_essential(field))
    ends = accumulate(map(len, fields))
    return b"".join(field for field in fields if next(ends) <= _MAX_HEADER_BYTES)


def _is_essential(field: bytes) -> bool:
    field = field.lower()
    return field.startswith(b"\ncontent-") or _AUTHORS_FIELD.match(field) is not None


def _shorten_body(body: bytes) -> bytes:
    """Take the middle out of the longest MIME parts, and end with a digest of the whole."""
    digest = b"\n" + hashlib.sha256(body).hexdigest().encode()
    pieces = body.split(b"\n--", _MAX_PIECES)
    room = _MAX_BODY_BYTES - len(digest) - len(b"\n--") * _MAX_PIECES
    for rank, size in enumerate(sorted(map(len, pieces))):
        share = room // (len(pieces) - rank)
        room -= min(size, share)
    return b"\n--".join(_both_ends(piece, share) for piece in pieces) + digest


def _both_ends(piece: bytes, size: int) -> bytes:
    if len(piece) <= size:
        return piece
    # Whole lines keep base64 in step; so do whole groups of four, where there are no lines.
    half = (size - 1) // 8 * 4
    head, tail = piece[:half], piece[-half:]
    end, start = head.rfind(b"\n", -200), tail.find(b"\n", 0, 200)
    return (head[:end] if end > 0 else head) + b"\n" + tail[start + 1 :]
