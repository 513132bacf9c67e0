"""Keys, signatures and tracking codes, which would give hundreds of features that never recur."""

import numpy as np

from stream_nb.examples import Ints
from stream_nb.features.words.characters import BLANK, CAPITAL, CODE
from stream_nb.jit import subroutine

SHORTEST_TOKEN = 48
_LONGEST_WORD = 24

_OUTSIDE, _SEPARATOR, _DIGIT, _LOWER, _UPPER = range(5)
_CLASSES = np.zeros(129, np.int64)
_CLASSES[[*b"+/=_-%.~*!"]], _CLASSES[48:58], _CLASSES[97:123] = _SEPARATOR, _DIGIT, _LOWER


@subroutine
def drop_opaque_tokens(glyphs: Ints, start: int, end: int) -> int:
    """Take the opaque tokens out of a text, and return its new end."""
    kept = copied = start
    left, right = _next_long_run(glyphs, start, end)
    while left < end:
        first, last = _opaque_span(glyphs, left, right)
        if first < last:
            kept = _move(glyphs, copied, first, kept)
            copied = last + (last < end and glyphs[last] == glyphs[kept - 1] == BLANK)
        left, right = _next_long_run(glyphs, right, end)
    return end if copied == start else _move(glyphs, copied, end, kept)


@subroutine
def _next_long_run(glyphs: Ints, left: int, end: int) -> tuple[int, int]:
    """The next span of a token's characters that is long enough for one, or an empty one at `end`.

    Each stretch is read backwards, so most of an ordinary text is skipped.
    """
    while left + SHORTEST_TOKEN <= end:
        at = right = left + SHORTEST_TOKEN
        while at > left and _class(glyphs[np.uint64(at - 1)]) != _OUTSIDE:
            at -= 1
        if at == left:
            while right < end and _class(glyphs[np.uint64(right)]) != _OUTSIDE:
                right += 1
            return left, right
        left = at
    return end, end


@subroutine
def _class(glyph: int) -> int:
    found: int = _CLASSES[np.uint64(min(glyph & CODE, 128))]
    return _UPPER if found == _LOWER and glyph & CAPITAL else found


@subroutine
def _opaque_span(glyphs: Ints, at: int, end: int) -> tuple[int, int]:
    """The stretch of a run from its first piece that is no word to its last, if it is a token.

    A piece is no word if it is very long, or changes often between digits, capitals and others.
    """
    first, last, noise = end, at, 0
    while at < end:
        start, changes, previous = at, 0, _UPPER
        while at < end and _class(glyphs[np.uint64(at)]) != _SEPARATOR:
            current = _class(glyphs[np.uint64(at)])
            changes += (
                at > start and current != previous and (previous, current) != (_UPPER, _LOWER)
            )
            previous, at = current, at + 1
        if at - start > _LONGEST_WORD or (changes >= 2 and 5 * changes > at - start):
            first, last, noise = min(first, start), at, noise + at - start
        at += 1
    return (first, last) if last - first >= SHORTEST_TOKEN and 2 * noise > last - first else (0, 0)


@subroutine
def _move(glyphs: Ints, start: int, end: int, to: int) -> int:
    for at in range(start, end):
        glyphs[np.uint64(to + at - start)] = glyphs[np.uint64(at)]
    return to + end - start
