"""The values of MIME's fields: comments, quoting, and the parameters of RFC 2045 and RFC 2231."""

import re
from collections import defaultdict
from urllib.parse import unquote_to_bytes

from stream_nb.features.message.charsets import to_utf8

_BACKSLASH, _BRACKET = b"\\("
_QUOTED = rb'"((?:[^"\\]++|\\.)*+)"?'
_COMMENT_MARK = re.compile(rb'[()"]|\\.', re.S)
_ESCAPE = re.compile(rb'\\(["\\])')
_GOES_ON = re.compile(rb"\([^()]*+\)[\w.]")
_TOKEN = re.compile(rb'[\s"]*+([\w.+-]*+)\s*+(/?)\s*+([\w.+-]*+)')
# Senders forget the semicolon before a parameter, and the quotes around a value with spaces.
_PARAMETER = re.compile(
    rb"(?<![\w-])([\w-]++)(?:\*(\d{1,4}))?(\*?)\s*+=\s*+(?:%b|([^\s;]*+(?:[ ]++[^\s;=]++(?!=))*+))"
    % _QUOTED,
    re.S,
)


def parse_field(value: bytes) -> tuple[bytes, dict[bytes, bytes]]:
    """Return a field's token or media type in lower case, and its decoded parameters.

    >>> parse_field(b"Text/Plain (a comment); name*0*=utf-8''a%20; name*1=b")
    (b'text/plain', {b'name': b'a b'})
    """
    value = _without_comments(value.replace(b"\n", b""))
    token = _TOKEN.match(value)
    assert token  # The pattern matches the empty string.
    plain: dict[bytes, bytes] = {}
    continued: dict[bytes, dict[int, tuple[bytes, bool]]] = defaultdict(dict)
    for name, number, star, quoted, bare in _PARAMETER.findall(value):
        text = _ESCAPE.sub(rb"\1", quoted) if _BACKSLASH in quoted else quoted or bare
        if number or star:
            continued[name.lower()].setdefault(int(number or 0), (text, bool(star)))
        else:
            plain.setdefault(name.lower(), text)
    joined = {name: _join(pieces) for name, pieces in continued.items()}
    return (b"".join(token.groups()) if token[2] else token[1]).lower(), plain | joined


def _without_comments(value: bytes) -> bytes:
    """Comments nest. A bracket that is quoted, or within a bare value, starts none."""
    if _BRACKET not in value:
        return value
    kept, start, depth, is_quoted = [], 0, 0, False
    for mark in _COMMENT_MARK.finditer(value):
        at = mark.start()
        if mark[0] == b'"' and not depth:
            is_quoted = not is_quoted
        elif mark[0] == b"(" and not is_quoted and (depth or not _is_within_word(value, at)):
            kept.append(b"" if depth else value[start:at])
            depth += 1
        elif mark[0] == b")" and depth:
            start, depth = at + 1, depth - 1
    return b" ".join([*kept, b"" if depth else value[start:]])


def _is_within_word(value: bytes, at: int) -> bool:
    """Whether a bracket stands as in `name=bill(1).pdf`, which mail clients take as it is."""
    return value[at - 1 : at].isalnum() and _GOES_ON.match(value, at) is not None


def _join(pieces: dict[int, tuple[bytes, bool]]) -> bytes:
    """Put a value together from its numbered pieces, each of which may be percent-encoded."""
    charset, parts = b"", []
    for number, (text, is_encoded) in sorted(pieces.items()):
        if is_encoded and number == 0 and text.count(b"'") >= 2:
            charset, _, text = text.split(b"'", 2)
        parts.append(unquote_to_bytes(text) if is_encoded else text)
    return to_utf8(b"".join(parts), charset)
