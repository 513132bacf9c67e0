"""Our verdict in a message's header, in place of any that it came with. No other byte changes."""

import io
import re
from collections.abc import Iterator

from stream_nb.spamd.rating import THRESHOLD, Rating

_MAX_STARS = 50
_USUAL_HEADER_BYTES = 1 << 16
_MBOX_LINE = re.compile(rb"From (?![ \t]*+:).*+\n")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_BLANK_LINE_FOR_SPAMC = re.compile(rb"\n\n|\r\n\r\n")
VERDICT_NAME = re.compile(rb"x-spam(?:-[^:\s]*+)?[ \t]*+")
"""In lower case, the names of the fields that could pass for ours."""
_VERDICT_FIELDS = re.compile(
    rb"^(?:%b:.*+(?:\n[ \t].*+)*+\n?)++" % VERDICT_NAME.pattern, re.IGNORECASE | re.MULTILINE
)


def marked(mail: bytes, rating: Rating) -> bytes:
    r"""Put the verdict on top, and remove every header field named X-Spam or X-Spam-*.

    >>> print(marked(b"X-Spam-Flag: NO\nSubject: Win\n\nNow", Rating("spam", 6.5)).decode())
    X-Spam-Flag: YES
    X-Spam-Status: Yes, score=6.5 required=5.0 tests=STREAM_NB_SPAM autolearn=no
    X-Spam-Level: ******
    X-Spam-Checker-Version: stream-nb
    Subject: Win
    <BLANKLINE>
    Now
    """
    envelope = _MBOX_LINE.match(mail)
    start = envelope.end() if envelope else 0
    end = _header_end(mail, start)
    line_end = "\r\n" if mail.endswith(b"\r", start, mail.find(b"\n", start)) else "\n"
    ours = "".join(f"{name}: {value}{line_end}" for name, value in fields_of(rating)).encode()
    result, view = io.BytesIO(), memoryview(mail)
    result.writelines((view[:start], ours))
    for found in _verdict_fields(mail, start, end):  # `re.sub` takes far more memory.
        result.write(view[start : found.start()])
        start = found.end()
    result.write(view[start:])
    return result.getvalue()


def fields_of(rating: Rating) -> list[tuple[str, str]]:
    """The names and values of the fields that state a verdict, from the top."""
    # spamass-milter takes any X-Spam-Flag for a yes, and rspamd looks for "autolearn".
    status = (
        f"{'Yes' if rating.is_spam else 'No'}, score={rating.score:.1f} required={THRESHOLD} "
        f"tests={rating.tests} autolearn=no{rating.id_suffix}"
    )
    return [
        *[("X-Spam-Flag", "YES")] * rating.is_spam,
        ("X-Spam-Status", status),
        ("X-Spam-Level", "*" * min(int(rating.score), _MAX_STARS)),
        ("X-Spam-Checker-Version", "stream-nb"),
    ]


def without_body(mail: bytes) -> bytes:
    """Cut just where spamc does, since it appends the rest to what we return."""
    found = _BLANK_LINE_FOR_SPAMC.search(mail)
    return mail[: found.end()] if found else mail


def _verdict_fields(mail: bytes, start: int, end: int) -> Iterator[re.Match[bytes]]:
    """A plain search is much quicker than the pattern, but needs two copies of the header."""
    if end - start > _USUAL_HEADER_BYTES or b"x-spam" in mail[start:end].lower():
        yield from _VERDICT_FIELDS.finditer(mail, start, end)


def _header_end(mail: bytes, start: int) -> int:
    if mail.startswith((b"\n", b"\r\n"), start):
        return start
    found = _BLANK_LINE.search(mail, start)
    return found.start() + 1 if found else len(mail)
