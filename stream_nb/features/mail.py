"""Features of raw mail."""

from typing import Any

from stream_nb.errors import BadExampleError
from stream_nb.features.hashed import HashedFeatures
from stream_nb.features.message import mime


class MailFeatures(HashedFeatures):
    r"""Hashed features of an RFC 822 message, given as bytes or as a str.

    The text of the body gives what `TextFeatures` would. Header fields, those of attachments
    included, and HTML tags give features of their own. Any bytes at all are accepted.
    `HashedFeatures` has the parameters.

    >>> mail = b"Subject: Lunch\nContent-Type: text/html\n\nAt <b>no</b>on?"
    >>> names = MailFeatures(pairs=False, grams=False).transform_one(mail).names()
    >>> {"subject:lunch", "html:b", "noon"} <= set(names.values())
    True
    """

    def _sections(self, document: Any) -> bytes:
        return b"".join(mime.read(document if type(document) is bytes else _as_bytes(document)))


def _as_bytes(document: Any) -> bytes:
    if isinstance(document, str):
        return document.encode(errors="replace")
    if isinstance(document, bytes | bytearray | memoryview):
        return bytes(document)
    raise BadExampleError(f"MailFeatures takes bytes, not {type(document).__name__}")
