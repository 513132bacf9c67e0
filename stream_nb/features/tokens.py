"""The features of a run of glyphs: words, pairs of words, hosts and 4-grams, each as a hash.

Every function appends to `ids` from `count` on, and returns the new count. Where `notes` has rows,
row i receives what is needed to spell `ids[i]`: its form, its salt, and where its glyphs lie.
"""

import numpy as np

from stream_nb.examples import Ints
from stream_nb.features.characters import (
    BLANK,
    CODE,
    IDEOGRAPH,
    KIND_SHIFT,
    LETTER,
    PUNCTUATION,
)
from stream_nb.jit import inline, kernel

WORD, PAIR, GRAM, HOST, FIELD = range(5)
"""The forms of a feature."""

_ODD = 0x2545F4914F6CDD1D
_DOT, _DASH, _SLASH, _COLON, _AT = (PUNCTUATION << KIND_SHIFT | code for code in b".-/:@")
_MAX_HOST = 255


@inline
def mix(state: int, value: int) -> int:
    """One step of the hash. Signed arithmetic wraps around in compiled code."""
    state = (state ^ value) * _ODD
    return state ^ state >> 32 & 0xFFFFFFFF


@inline
def emit(ids: Ints, notes: Ints, count: int, state: int, note: tuple[int, int, int, int]) -> int:
    """Finish a hash and append it. An id is never 0."""
    ids[np.uint64(count)] = max((state + note[0]) * _ODD >> 32 & 0xFFFFFFFF, 1)
    if len(notes):
        notes[count, 0], notes[count, 1], notes[count, 2], notes[count, 3] = note
    return count + 1


@kernel
def digest(glyphs: Ints, start: int, end: int, salt: int) -> int:
    """Hash some glyphs, whatever their case."""
    for at in range(start, end):
        salt = mix(salt, glyphs[at] & CODE)
    return salt


@kernel
def add_words(
    glyphs: Ints, at: int, end: int, salt: int, pairs_end: int, ids: Ints, notes: Ints, count: int
) -> int:
    """Add each word, and up to `pairs_end` each pair. Neighbouring ideographs always pair."""
    previous = previous_start = 0
    ideograph_end = -1
    while at < end:
        start, glyph = at, glyphs[np.uint64(at)]
        kind = glyph >> KIND_SHIFT
        at += 1
        if kind < LETTER:
            continue
        word = (salt ^ glyph & CODE) * _ODD
        while kind == LETTER and at < end and glyphs[np.uint64(at)] >> KIND_SHIFT == LETTER:
            word = (word ^ glyphs[np.uint64(at)] & CODE) * _ODD
            at += 1
        word = mix(word, word >> 32)
        count = emit(ids, notes, count, word, (WORD, salt, start, at))
        if previous_start and (start < pairs_end or (kind == IDEOGRAPH and start == ideograph_end)):
            pair = mix(previous * 3, word)
            count = emit(ids, notes, count, pair, (PAIR, salt, previous_start, at))
        previous, previous_start = word, start
        if kind == IDEOGRAPH:
            ideograph_end = at
    return count


@kernel
def add_grams(
    glyphs: Ints, start: int, end: int, salt: int, ids: Ints, notes: Ints, count: int
) -> int:
    """Add every four glyphs in a row, with their case, punctuation and blanks."""
    for at in range(start, end - 3):
        here = np.uint64(at)
        first = np.int64(glyphs[here]) << 32 | glyphs[here + np.uint64(1)]
        second = np.int64(glyphs[here + np.uint64(2)]) << 32 | glyphs[here + np.uint64(3)]
        count = emit(ids, notes, count, mix(mix(salt, first), second), (GRAM, salt, at, at + 4))
    return count


@kernel
def add_hosts(
    glyphs: Ints, start: int, end: int, salt: int, ids: Ints, notes: Ints, count: int
) -> int:
    """Add the host of each link, and its last two labels."""
    for at in range(start + 3, end):
        if glyphs[np.uint64(at - 3)] == _COLON and glyphs[at - 2] == glyphs[at - 1] == _SLASH:
            host, domain, stop = _host(glyphs, at, min(end, at + _MAX_HOST))
            for first in range(host, domain + 1, max(domain - host, 1)):
                if first < stop:
                    state = digest(glyphs, first, stop, salt)
                    count = emit(ids, notes, count, state, (HOST, salt, first, stop))
    return count


@inline
def _host(glyphs: Ints, at: int, end: int) -> tuple[int, int, int]:
    """Where a link's host starts, where its last two labels start, and where it stops."""
    host = domain = label = stop = at
    while at < end and glyphs[at] != BLANK:
        glyph = glyphs[at]
        at += 1
        if glyph == _AT:  # What came before was a user name, posing as the host.
            host = domain = label = stop = at
        elif glyph == _DOT and at < end and glyphs[at] >> KIND_SHIFT == LETTER:
            domain, label = label, at
        elif glyph == _DASH or glyph >> KIND_SHIFT == LETTER:
            stop = at
        else:
            break
    return host, domain, stop


@kernel
def keep_distinct(ids: Ints, start: int, end: int, seen: Ints) -> int:
    """Drop the repeats from `ids[start:end]`, and return the new end. `seen` is scratch space."""
    size = 16
    while size < 4 * (end - start) and size < len(seen):
        size *= 2
    for slot in range(size):
        seen[slot] = 0
    mask, count = np.uint64(size - 1), start
    for at in range(start, end):
        feature = ids[np.uint64(at)]
        place = feature & mask
        # One test, rarely true, in place of two that the processor cannot predict.
        while min(seen[place], seen[place] ^ feature) != 0:
            place = (place + np.uint64(1)) & mask
        ids[np.uint64(count)] = feature
        count += seen[place] == 0
        seen[place] = feature
    return count
