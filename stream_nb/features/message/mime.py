"""A message taken apart into header fields, text and HTML, however broken its MIME.

Strict parsers refuse, or find no text in, much real spam. Here nothing is an error: whatever does
not turn out to be what its header says is read as the text it is.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from stream_nb.features.message import text_formats
from stream_nb.features.message.charsets import decode_header, html_charset, to_utf8
from stream_nb.features.message.header import condense
from stream_nb.features.message.identity import normal_form, split
from stream_nb.features.message.parameters import parse_field
from stream_nb.features.message.transfer_encodings import decode_body
from stream_nb.features.sections import HEADER, HTML, TEXT

MAX_DEPTH = 16
MAX_PARTS = 200
_SNIFFED_BYTES = 4096
_LONGEST_CACHED_FIELDS = 200

_PLAIN, _HTML, _CALENDAR, _MESSAGE = (
    b"text/plain",
    b"text/html",
    b"text/calendar",
    b"message/rfc822",
)
_UNENCODED = (b"", b"7bit", b"8bit")
_NOT_TEXT = (b"application/", b"image/", b"audio/", b"video/", b"font/", b"model/")
_SYNONYMS = {
    b"application/xhtml+xml": _HTML,
    b"image/svg+xml": _HTML,
    b"application/ics": _CALENDAR,
    b"text/x-vcalendar": _CALENDAR,
    b"message/global": _MESSAGE,
    b"message/news": _MESSAGE,
}
_BY_SUFFIX = (
    dict.fromkeys((b"htm", b"html", b"shtml", b"xhtml", b"hta", b"svg"), _HTML)
    | dict.fromkeys((b"ics", b"ical", b"vcs"), _CALENDAR)
    | dict.fromkeys((b"eml", b"mht", b"mhtml", b"u8msg"), _MESSAGE)
)
_UNDECLARED_BOUNDARY = re.compile(rb"^--(\S{1,200}+)[ \t]*+\ncontent-", re.I | re.M)
_HTML_OR_CALENDAR = re.compile(
    rb"\s*+(?:<(?:!doctype|html|head|body|table|div|font|center|p)\b|(begin:vcalendar))", re.I
)
_ATTACHED_HTML = re.compile(
    rb"\s*+(?:<\?xml[^>]*+>\s*+)?<(?:!--|(?:!doctype html|html|svg|script|iframe|style|title|meta"
    rb"|form|span|img|h\d|a|b|br)[\s/>])",
    re.I,
)
_MAIL_FIELD = re.compile(rb"\n(?:from|to|subject|date|received|message-id|mime-version):", re.I)


class Content(NamedTuple):
    """What the header of a message or a part says of its body."""

    media: bytes
    parameters: dict[bytes, bytes]
    encoding: bytes
    file_name: bytes
    is_attached: bool


def read(raw: bytes) -> list[bytes]:
    """Return the sections of a message: each one's marker, then its content in UTF-8."""
    return read_normal_form(*normal_form(raw))


def read_normal_form(header: bytes, body: bytes) -> list[bytes]:
    sections: list[bytes] = []
    _read_entity(header, body, _PLAIN, 0, sections)
    return sections


def content_of(header: bytes) -> Content:
    return _content(condense(header)[1], _PLAIN)


def forwarded(raw: bytes) -> list[bytes]:
    r"""The messages that are attached to one. A bounce, which returns one, forwards none.

    >>> forwarded(b"Content-Type: message/rfc822\n\nSubject: Prize\n\nYou won")
    [b'Subject: Prize\n\nYou won']
    """
    header, body = normal_form(raw)
    outer, entities = content_of(header), [(header, body)]
    is_abuse_report = outer.parameters.get(b"report-type", b"").lower() == b"feedback-report"
    if outer.media == b"multipart/mixed" or is_abuse_report:
        _, parts, _ = multipart(body, outer, MAX_PARTS)
        entities = list(map(split, parts))
    contents = ((content_of(header), body) for header, body in entities)
    return [
        decode_body(body, content.encoding)
        for content, body in contents
        if body.strip() and _true_media(body, content) == _MESSAGE
    ]


def _read_entity(
    header: bytes, body: bytes, default_media: bytes, depth: int, sections: list[bytes]
) -> None:
    header, fields = condense(header)
    content = _content(fields, default_media)
    sections += HEADER, decode_header(header, content.parameters.get(b"charset", b""))
    room = MAX_PARTS - len(sections) // 4 if depth < MAX_DEPTH else 0
    is_multipart = content.media.startswith(b"multipart/")
    if is_multipart and room > 0 and _read_parts(body, content, room, depth, sections):
        return
    if not (media := _true_media(body, content)):
        return
    if content.encoding not in _UNENCODED:
        body = decode_body(body, content.encoding)
    if media == _MESSAGE and room > 0:
        _read_entity(*normal_form(body), _PLAIN, depth + 1, sections)
    else:
        sections += _text_sections(body, media, content.parameters)


def _content(fields: dict[bytes, bytes], default_media: bytes) -> Content:
    """Most mail has one of a few short descriptions, so those are parsed once."""
    is_short = sum(map(len, fields.values())) <= _LONGEST_CACHED_FIELDS
    return (_parse_short_content if is_short else _parse_content)(default_media, *fields.items())


def _parse_content(default_media: bytes, *fields: tuple[bytes, bytes]) -> Content:
    parsed = {name: parse_field(value) for name, value in fields}
    media, parameters = parsed.get(b"content-type", (b"", {}))
    encoding, _ = parsed.get(b"content-transfer-encoding", (b"", {}))
    placing, disposition = parsed.get(b"content-disposition", (b"", {}))
    name = disposition.get(b"filename") or parameters.get(b"name", b"")
    media = _SYNONYMS.get(media, media) if b"/" in media else default_media
    is_attached = bool(name) or placing == b"attachment"
    return Content(media, parameters, encoding, decode_header(name, b""), is_attached)


_parse_short_content = lru_cache(maxsize=512)(_parse_content)


def _true_media(body: bytes, content: Content) -> bytes:
    """An attachment's type by its name or its first bytes. It is empty if there is no text."""
    is_text = not content.media.startswith(_NOT_TEXT)
    if is_text and (content.media != _PLAIN or not content.file_name):
        return content.media
    suffix = content.file_name.rpartition(b".")[2].strip().lower()
    opening = decode_body(body[:_SNIFFED_BYTES], content.encoding)
    if opening.startswith((b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf")):
        opening = to_utf8(opening, b"")
    if b"\0" not in opening[:100]:
        if suffix in _BY_SUFFIX:
            return _BY_SUFFIX[suffix]
        if media := _sniff(opening) or (_ATTACHED_HTML.match(opening) and _HTML):
            return media
        if len(_MAIL_FIELD.findall(normal_form(opening)[0])) >= 2:
            return _MESSAGE
    return content.media if is_text else b""


def _sniff(text: bytes) -> bytes:
    found = _HTML_OR_CALENDAR.match(text)
    return (_CALENDAR if found[1] else _HTML) if found else b""


def _text_sections(body: bytes, media: bytes, parameters: dict[bytes, bytes]) -> tuple[bytes, ...]:
    charset = parameters.get(b"charset", b"")
    if media != _HTML:
        media = _sniff(body) or media
    if media == _HTML:
        return HTML, to_utf8(body, html_charset(body, charset))
    if media == _CALENDAR:
        text, html = text_formats.calendar_texts(to_utf8(text_formats.unfold(body), charset))
        return (TEXT, text, HTML, html) if html else (TEXT, text)
    text = to_utf8(body, charset)
    # Without `delsp`, flowed text is broken between words, so it can be read as it is.
    if (
        parameters.get(b"delsp", b"").lower() == b"yes"
        and parameters.get(b"format", b"").lower() == b"flowed"
    ):
        text = text_formats.unflow(text)
    return TEXT, text


def _read_parts(
    body: bytes, content: Content, room: int, depth: int, sections: list[bytes]
) -> bool:
    """Read the parts of a multipart body, and say whether it has any."""
    _, parts, outside = multipart(body, content, room)
    default_media = _MESSAGE if content.media == b"multipart/digest" else _PLAIN
    for part in parts:
        _read_entity(*split(part), default_media, depth + 1, sections)
    if parts and outside:  # Mail clients do not show it, so it gives no words of the body.
        sections += HEADER, b"\npreamble: " + to_utf8(outside, b"").replace(b"\n", b" ")
    return bool(parts)


def multipart(body: bytes, content: Content, most: int) -> tuple[bytes, list[bytes], bytes]:
    """A body's boundary, its parts, and the text outside them."""
    boundary = content.parameters.get(b"boundary", b"").rstrip()
    parts, outside = _parts(body, boundary, most)
    if not parts and (undeclared := _UNDECLARED_BOUNDARY.search(body)):
        return undeclared[1], *_parts(body, undeclared[1], most)
    return boundary, parts, outside


def _parts(body: bytes, boundary: bytes, most: int) -> tuple[list[bytes], bytes]:
    """The entities within a body, and the text before and after them."""
    if not boundary:
        return [], b""
    preamble, *pieces = (b"\n" + body).split(b"\n--" + boundary, most)
    parts: list[list[bytes]] = []
    current = outside = [preamble]
    for piece in pieces:
        rest_of_line, _, part = piece.partition(b"\n")
        if rest_of_line.rstrip() == b"--":
            current = outside
            outside += b"\n", part
        elif rest_of_line.strip():  # Another boundary, which begins as this one does.
            current += b"\n--", boundary, piece
        else:
            parts.append(current := [part])
    if len(pieces) == most and current is outside:  # What was left unsplit may hold further parts.
        parts.append([b"\n", outside.pop()])
    return [part for part in map(b"".join, parts) if part.strip()], b"".join(outside).strip()
