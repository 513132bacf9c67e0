"""Replies, laid out as SpamAssassin's are: some clients read them with a fixed pattern."""

from typing import NamedTuple

from stream_nb.serving.refusals import ErrorCode
from stream_nb.spamd.rating import THRESHOLD, Rating
from stream_nb.spamd.requests import Command, Request
from stream_nb.spamd.rewriting import marked, without_body

_OK = "SPAMD/1.1 0 EX_OK"
_SEVERAL_HEADERS = (1, 3)
"""Earlier versions of the protocol have room for one header. Exim speaks 1.2."""
_SYSEXITS = {
    ErrorCode.TOO_LARGE: 65,
    ErrorCode.UNKNOWN: 66,
    ErrorCode.UNAVAILABLE: 69,
    ErrorCode.BUSY: 75,
    ErrorCode.MALFORMED: 76,
    ErrorCode.FORBIDDEN: 77,
    ErrorCode.TIMEOUT: 79,
}


class Reply(NamedTuple):
    outcome: str
    """The label under which the request is counted in the metrics."""
    data: bytes


PONG = Reply("ok", b"SPAMD/1.5 0 PONG\r\n")
SILENCE = Reply("ok", b"")


def refusal(code: ErrorCode, sentence: str) -> Reply:
    """No blank line follows, or spamc would take a refused TELL for one that was not needed."""
    return Reply(code.value, f"SPAMD/1.0 {_SYSEXITS[code]} {sentence}\r\n".encode())


def acknowledgement(outcome: str, *headers: str) -> Reply:
    return Reply(outcome, _head(*headers))


def verdict(request: Request, rating: Rating) -> Reply:
    r"""Answer any of the commands that ask for a verdict.

    >>> verdict(Request(Command.CHECK, (1, 5), {}, b""), Rating("ham", -2.5)).data
    b'SPAMD/1.1 0 EX_OK\r\nSpam: False ; -2.5 / 5.0\r\n\r\n'
    """
    spam = f"Spam: {rating.is_spam} ; {rating.score:.1f} / {THRESHOLD}"
    if request.command is Command.CHECK:
        return Reply(rating.outcome, _head(spam))
    body = _body(request, rating)
    headers = [f"Content-length: {len(body)}", spam]
    if request.version < _SEVERAL_HEADERS:
        headers = headers[:1] if request.command in (Command.PROCESS, Command.HEADERS) else [spam]
    return Reply(rating.outcome, _head(*headers) + body)


def _head(*headers: str) -> bytes:
    return "\r\n".join((_OK, *headers, "", "")).encode()


def _body(request: Request, rating: Rating) -> bytes:
    match request.command:
        case Command.PROCESS:
            return marked(request.mail, rating)
        case Command.HEADERS:
            return marked(without_body(request.mail), rating)
        case Command.SYMBOLS:
            return rating.tests.encode()
        case Command.REPORT_IFSPAM if not rating.is_spam:
            return b""
        case _:
            return _report(rating)


def _report(rating: Rating) -> bytes:
    """Exim users put it in a header, so the words of the reasons are escaped."""
    lines = [
        f"stream-nb: score={rating.score:.1f} required={THRESHOLD} tests={rating.tests}"
        + rating.id_suffix,
        *(f"{weight:+6.2f} {feature[:60]!a}" for feature, weight in rating.reasons),
    ]
    return "".join(f"{line}\n" for line in lines).encode()
