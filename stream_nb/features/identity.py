"""What stays the same about a message on its way from the mail server to a mail client.

A message is first brought to a normal form: no carriage returns, no mbox From line or quoting, no
trailing blanks, and no more than a fixed size. Its identity, its features and its abridgement are
all made from that form, so abridging changes neither of the other two.

This module is on the path of commands that must start fast: it imports neither numpy nor numba.
"""

import hashlib
import re

MAX_MESSAGE_BYTES = 600_000
_MAX_HEADER_BYTES = 64_000
_MAX_BODY_BYTES = 500_000
_MAX_FIELD_BYTES = 4_000
_MAX_FIELDS = 10_000
_MAX_PIECES = 100

_FIELD_START = re.compile(rb"[!-9;-~]{1,78}[ \t]?:")
_FIELD_END = re.compile(rb"\n(?![ \t])")
_QUOTED_FROM = re.compile(rb"\n>+From ")
# Servers and clients add fields of every kind, so only those that the author wrote are counted.
_AUTHORS_FIELD = re.compile(rb"\n(?:from|to|date|subject|message-id):.*(?:\n[ \t].*)*")
_SUBJECT_TAG = re.compile(rb"(?<=\nsubject:)[ \t]*(?:\*+ ?spam ?\*+|\[spam\]|\{spam\??\})", re.I)


def identity(raw: bytes) -> str:
    r"""Name a message by its author's header fields and its whole body.

    >>> sent = b"Subject: Lunch\n\nAt noon?\n"
    >>> delivered = b"Received: by mx\r\nSubject: Lunch\r\nStatus: RO\r\n\r\nAt noon?\r\n\r\n"
    >>> identity(sent) == identity(delivered)
    True
    """
    header, body = normal_form(raw)
    fields = b"\0".join(sorted(_AUTHORS_FIELD.findall(without_subject_tag(header).lower())))
    digest = hashlib.sha256(fields.translate(None, b" \t\n") + b"\n")
    digest.update(body)
    return digest.hexdigest()[:32]


def abridge(raw: bytes) -> bytes:
    """Cut a message down to `MAX_MESSAGE_BYTES`, keeping its identity and its features."""
    if len(raw) <= MAX_MESSAGE_BYTES:
        return raw
    header, body = normal_form(raw)
    return (header + b"\n\n")[1:] + body + b"\n"


def is_verdict_header(name: bytes) -> bool:
    """Whether delivery rules would take a header field of this name for our verdict."""
    name = name.strip().lower()
    return name == b"x-spam" or name.startswith(b"x-spam-")


def normal_form(raw: bytes) -> tuple[bytes, bytes]:
    """Return a message's header, as `split` gives it, and its body."""
    raw = raw.replace(b"\r", b"" if b"\n" in raw else b"\n")
    if raw.startswith((b"From ", b">From ")) and not _FIELD_START.match(raw):
        raw = raw.partition(b"\n")[2]
    header, body = split(raw)
    if b">From " in body:
        body = _QUOTED_FROM.sub(b"\nFrom ", b"\n" + body)[1:]
    body = body.rstrip()
    return (
        header if len(header) <= _MAX_HEADER_BYTES else _shorten_header(header),
        body if len(body) <= _MAX_BODY_BYTES else _shorten_body(body),
    )


def split(entity: bytes) -> tuple[bytes, bytes]:
    """Part the header from the body. Each field of the header comes after a line feed."""
    if not _FIELD_START.match(entity):
        return b"", entity.removeprefix(b"\n")
    header, _, body = entity.partition(b"\n\n")
    return b"\n" + header.rstrip(), body


def without_subject_tag(header: bytes) -> bytes:
    """Remove the mark that some filters put before the subject."""
    return _SUBJECT_TAG.sub(b"", header) if b"SPAM" in header or b"Spam" in header else header


def _shorten_header(header: bytes) -> bytes:
    fields = [b"\n" + field[:_MAX_FIELD_BYTES] for field in _FIELD_END.split(header, _MAX_FIELDS)]
    # A flood of other fields must not push out those that identify and describe the body.
    fields = sorted(fields[1:], key=lambda field: not _is_essential(field.lower()))
    header = b"".join(field.rstrip() for field in fields)[:_MAX_HEADER_BYTES]
    return header.rstrip()


def _is_essential(field: bytes) -> bool:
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
