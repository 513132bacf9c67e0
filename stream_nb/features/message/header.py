"""The fields of a header that give features, and the form in which they do."""

import re

from stream_nb.features.message.identity import FIELD_VALUE, SUBJECT_TAG
from stream_nb.features.message.parameters import parse_field

# Other filters' verdicts can be forged, and a mail store's marks give away the folder, and so the
# label. A model that relied on either would fail on live mail.
_IGNORED = (
    rb"x-(?:[\w-]{0,40}spam|[\w-]{0,40}mailscanner|bogosity|crm114|text-classification|junk"
    rb"|stream-nb|barracuda|ms-exchange-organization-scl|gmail-labels|mozilla-|evolution"
    rb"|status|keywords|label|folder|uid|imap)|status:|content-length:|lines:"
)
_SIGNATURES = (
    rb"dkim-signature|x-google-dkim-signature|domainkey-signature|arc-seal|arc-message-signature"
)
_RESULTS = rb"authentication-results(?:-original)?|arc-authentication-results"
# One search, of a header in lower case, finds every field that is not simply read.
_SPECIAL_FIELD = re.compile(
    rb"\n(?=x-|con|s[tu]|a[ru]|d[ko]|lin|received-)(?:"
    rb"(content-(?:type|transfer-encoding|disposition)|%b|%b|received-spf)[ \t]*+:(%b)"
    rb"|(?:%b)%b|subject:()%b)"
    % (_SIGNATURES, _RESULTS, FIELD_VALUE, _IGNORED, FIELD_VALUE, SUBJECT_TAG)
)
_SIGNING_DOMAIN = re.compile(rb"(?:^|;)\s*+(d\s*+=[^;]*+)")
_RESULT = re.compile(
    rb"(?<![\w.-])(?:spf|dkim|dmarc|arc|header\.(?:d|i|from)|smtp\.mailfrom)\s*+=\s*+[^\s;(]++",
    re.I,
)
_STAR = ord("*")
_COMMENT = re.compile(rb"\([^()]*+\)")


def condense(header: bytes) -> tuple[bytes, dict[bytes, bytes]]:
    """Return a header with no more than its fields say, and the first value of each MIME field."""
    content: dict[bytes, bytes] = {}
    kept: list[bytes] = []
    at = 0
    for field in _SPECIAL_FIELD.finditer(header.lower()):
        name, (start, end) = field[1], field.span(2)
        if not name:  # An ignored field goes whole, and a subject loses only its tag.
            start, said = max(field.start(), field.start(3)), b""
        elif name.startswith(b"content-"):
            content.setdefault(name, value := header[start:end])
            if _STAR not in value:
                continue
            said = _decoded_parameters(value)
        else:
            said = b" " + b"; ".join(_findings(name, header[start:end]))
        kept += header[at:start], said
        at = field.end()
    return b"".join([*kept, header[at:]]) if at else header, content


def _findings(name: bytes, value: bytes) -> list[bytes]:
    """What a field of SPF, DKIM, DMARC or ARC says, without its keys and explanations."""
    if name == b"received-spf":
        return value.split(None, 1)[:1]
    if b"results" in name:
        return _RESULT.findall(_COMMENT.sub(b" ", value))
    return _SIGNING_DOMAIN.findall(value)[:1]


def _decoded_parameters(value: bytes) -> bytes:
    """A MIME field as it would be written without RFC 2231."""
    token, parameters = parse_field(value)
    written = b"".join(b'; %b="%b"' % parameter for parameter in parameters.items())
    return b" " + token + written.replace(b"\n", b" ")
