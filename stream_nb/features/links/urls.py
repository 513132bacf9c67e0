"""The hosts of the links in a text, and of the links that those carry as a redirector's target."""

from typing import TypeAlias

import numpy as np

from stream_nb.examples import Ints
from stream_nb.features.keywords import digit_value, extend_key, name_key
from stream_nb.features.links.hosts import DOT, write_host
from stream_nb.features.words.characters import (
    BLANK,
    CODE,
    INVISIBLE,
    KIND_SHIFT,
    LETTER,
    PUNCTUATION,
)
from stream_nb.features.words.tokens import HOST, Sink, add_one, digest
from stream_nb.jit import subroutine

Buffers: TypeAlias = tuple[Ints, Ints, Ints]
"""The glyphs of a section, scratch space, and the section's hosts, which end at `hosts[0]`."""

_SLASH, _BACKSLASH, _COLON, _AT, _PERCENT, _EQUALS, _QUOTE, _APOSTROPHE = b"/\\:@%=\"'"
# Sets of characters, with a bit for each. The highest bit of an integer is its sign.
_ENDS_LINK = sum(1 << code for code in b' "<>')
_ENDS_AUTHORITY = (1 << ord("#")) - (1 << ord("?"))
_COLON_GLYPH, _DOT_GLYPH, _SLASH_GLYPH = (PUNCTUATION << KIND_SHIFT | code for code in b":./")
_W, _BLOCK = ord("w"), 32
_HTTP, _HTTPS, _WWW = map(name_key, ("http", "https", "www"))


@subroutine
def add_hosts(
    buffers: Buffers, start: int, end: int, table: Ints, salt: int, sink: Sink, count: int
) -> int:
    """Add the host of each link, and its last two labels."""
    glyphs, link, hosts = buffers
    at = _next_link(glyphs, start, start, end)
    while at < end:
        stop = _link_end(glyphs, at, end)
        # A link's own host is found before any decoding, which could fake a `/` or an `@`.
        host, rest = _authority(glyphs, at, stop)
        host_end = _unescape(glyphs, host, rest, table, link, 0)
        length, host = _unescape(glyphs, rest, stop, table, link, host_end), 0
        while host < length:
            count = _add_host(link, host, host_end, table, hosts, salt, sink, count)
            host, host_end = _authority(link, _next_link(link, 0, host_end, length), length)
        at = _next_link(glyphs, start, stop, end)
    return count


@subroutine
def _next_link(glyphs: Ints, start: int, at: int, end: int) -> int:
    """Where the next link goes on after its scheme, or `end`."""
    for block in range(max(at - 1, start + 1), end - 1, _BLOCK):
        # The processor tests a whole block at once, and most blocks have no mark.
        stop, has_mark = min(block + _BLOCK, end - 1), False
        for mark in range(block, stop):
            has_mark |= _is_mark(glyphs, mark)
        for mark in range(block, stop if has_mark else block):
            found = _link_at(glyphs, start, mark, end) if _is_mark(glyphs, mark) else 0
            if found >= max(at, 1):
                return found
    return end


@subroutine
def _is_mark(glyphs: Ints, at: int) -> bool:
    """Whether a place has a colon with no blank after it, or the end of `w.` or of `//`."""
    before, glyph, after = (
        glyphs[np.uint64(at - 1)],
        glyphs[np.uint64(at)],
        glyphs[np.uint64(at + 1)],
    )
    is_mark: bool = (
        (glyph == _COLON_GLYPH) & (after != BLANK)
        | (glyph == _DOT_GLYPH) & (np.uint8(before) == _W)
        | (glyph == _SLASH_GLYPH) & (before == _SLASH_GLYPH)
    )
    return is_mark


@subroutine
def _link_at(glyphs: Ints, start: int, mark: int, end: int) -> int:
    """Where the link goes on that a colon, a dot or a slash belongs to, or 0."""
    code, after = glyphs[mark] & CODE, glyphs[mark + 1] & CODE
    if code == _SLASH:  # An attribute's value may leave out the scheme.
        before = glyphs[max(mark - 2, start)] & CODE
        return mark if before in (_QUOTE, _APOSTROPHE, _EQUALS) else 0
    if (
        code == _COLON
        and mark + 2 < end
        and _is_slash(after)
        and _is_slash(glyphs[mark + 2] & CODE)
    ):
        return mark + 1
    if glyphs[mark + 1] >> KIND_SHIFT != LETTER and not (code == _COLON and _is_slash(after)):
        return 0
    word, key = mark, 0
    while word > max(start, mark - 6) and glyphs[word - 1] >> KIND_SHIFT == LETTER:
        word -= 1
    for at in range(word, mark):
        key = extend_key(key, glyphs[at] & CODE)
    if code == _COLON:
        return mark + 1 if key in (_HTTP, _HTTPS) else 0
    return word if key == _WWW else 0


@subroutine
def _is_slash(code: int) -> bool:
    return code in (_SLASH, _BACKSLASH)


@subroutine
def _is_among(code: int, bits: int) -> bool:
    return code < 64 and bits >> code & 1 != 0


@subroutine
def _link_end(glyphs: Ints, at: int, end: int) -> int:
    at += 1
    while at < end and not _is_among(glyphs[np.uint64(at)] & CODE, _ENDS_LINK):
        at += 1
    return at


@subroutine
def _authority(glyphs: Ints, at: int, end: int) -> tuple[int, int]:
    """The span of a link's host and port. What comes before an `@` is a user's name."""
    while at < end and _is_slash(glyphs[at] & CODE):
        at += 1
    host = at
    while at < end and not (
        _is_slash(glyphs[at] & CODE) or _is_among(glyphs[at] & CODE, _ENDS_AUTHORITY)
    ):
        at += 1
        if glyphs[at - 1] & CODE == _AT:
            host = at
    return host, at


@subroutine
def _unescape(glyphs: Ints, at: int, end: int, table: Ints, link: Ints, length: int) -> int:
    """Append glyphs to `link`, with UTF-8 decoded however often it was percent-encoded."""
    code = pending = 0
    while at < end:
        glyph, start, at = glyphs[at], at, at + 1
        byte = glyph & CODE
        while byte == _PERCENT and at + 1 < end:
            high, low = digit_value(glyphs[at] & CODE), digit_value(glyphs[at + 1] & CODE)
            if max(high, low) >= 16:
                break
            byte, at = 16 * high + low, at + 2
        if at > start + 1:
            code, pending = _decode_byte(byte, code, pending)
            glyph = table[0 if pending or code >= len(table) else code]
        link[length] = glyph
        length += glyph != INVISIBLE
    return length


@subroutine
def _decode_byte(byte: int, code: int, pending: int) -> tuple[int, int]:
    """One step of decoding UTF-8: the code point so far, and how many bytes it still lacks."""
    if byte >= 0xC0:
        pending = 1 + (byte >= 0xE0) + (byte >= 0xF0)
        return byte & 0x3F >> pending, pending
    if byte >= 0x80 and pending:
        return code << 6 | byte & 0x3F, pending - 1
    return byte, 0


@subroutine
def _add_host(
    link: Ints, at: int, end: int, table: Ints, hosts: Ints, salt: int, sink: Sink, count: int
) -> int:
    host = domain = label = hosts[0] + 0
    hosts[0] = stop = write_host(link, at, end, table, hosts, host)
    for place in range(host, stop):
        if hosts[place] == DOT:
            domain, label = label, place + 1
    if host < stop:
        count = add_one(digest(hosts, host, stop, salt), HOST, host, stop, sink, count)
    if host < domain:
        count = add_one(digest(hosts, domain, stop, salt), HOST, domain, stop, sink, count)
    return count
