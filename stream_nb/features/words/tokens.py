"""The features of a run of glyphs: words, pairs of words and 4-grams, each as a hash.

A glyph is a character's lower-case code point, its kind and its case, packed in 32 bits.
Every `add_` function appends to a `Sink` from `count` on, and returns the new count.
"""

from typing import TypeAlias

import numpy as np

from stream_nb.examples import Ints
from stream_nb.features.words.characters import BLANK, CODE, IDEOGRAPH, KIND_SHIFT, LETTER
from stream_nb.jit import rarely, subroutine

Sink: TypeAlias = tuple[Ints, Ints]
"""The ids, and a row for each with its form, salt, start and end, from which it can be named.
The second array is empty where no names are wanted."""

WORD, PAIR, GRAM, HOST, FIELD, LENGTH, HIDDEN_TEXT, LOOKALIKES = range(8)
"""The forms of a feature."""

_ODD = 0x2545F4914F6CDD1D


@subroutine
def mix(state: int, value: int) -> int:
    """One step of the hash. Integers wrap around in compiled code."""
    state = (state ^ value) * _ODD
    return state ^ (state >> 32 & 0xFFFFFFFF)


@subroutine
def _finish(state: int, form: int) -> int:
    """The id of a hash, which is never 0."""
    return max((state + form) * _ODD >> 32 & 0xFFFFFFFF, 1)


@subroutine
def _set_origin(origins: Ints, count: int, form: int, salt: int, start: int, end: int) -> None:
    origins[count, 0], origins[count, 1] = form, salt
    origins[count, 2], origins[count, 3] = start, end


@subroutine
def add_one(state: int, form: int, start: int, end: int, sink: Sink, count: int) -> int:
    """Add a feature whose hash is known."""
    ids, origins = sink
    ids[count] = _finish(state, form)
    if len(origins):
        _set_origin(origins, count, form, state, start, end)
    return count + 1


@subroutine
def digest(glyphs: Ints, start: int, end: int, salt: int) -> int:
    """Hash some glyphs, whatever their case."""
    for at in range(start, end):
        salt = mix(salt, glyphs[np.uint64(at)] & CODE)
    return salt


@subroutine
def add_words(
    glyphs: Ints, at: int, end: int, salt: int, pairs: bool, least_kind: int, sink: Sink, count: int
) -> int:
    """Add each word and, with `pairs`, each two in a row. Neighbouring ideographs always pair."""
    ids, origins = sink
    previous = previous_start = ideograph_end = -1
    while at < end:
        start, glyph = at, glyphs[np.uint64(at)] + 0
        kind = glyph >> KIND_SHIFT
        at += 1
        if kind < least_kind:
            continue
        word = (salt ^ (glyph & CODE)) * _ODD
        while kind == LETTER and at < end and glyphs[np.uint64(at)] >> KIND_SHIFT == LETTER:
            word = (word ^ (glyphs[np.uint64(at)] & CODE)) * _ODD
            at += 1
        word = mix(word, word >> 32)
        ids[np.uint64(count)] = _finish(word, WORD)
        if rarely(len(origins) > 0):
            _set_origin(origins, count, WORD, salt, start, at)
        count += 1
        if (pairs and previous_start >= 0) or (kind == IDEOGRAPH and start == ideograph_end):
            ids[np.uint64(count)] = _finish(mix(previous * 3, word), PAIR)
            if rarely(len(origins) > 0):
                _set_origin(origins, count, PAIR, salt, previous_start, at)
            count += 1
        previous, previous_start = word, start
        ideograph_end = at if kind == IDEOGRAPH else -1
        at += glyphs[np.uint64(at)] == BLANK  # A branch here would often be mispredicted.
    return count


@subroutine
def add_grams(glyphs: Ints, start: int, end: int, salt: int, sink: Sink, count: int) -> int:
    """Add every four glyphs in a row, with their case, punctuation and blanks."""
    ids, origins = sink
    grams = max(end - 3 - start, 0)
    run, out = glyphs[start:], ids[count:]
    for k in range(grams):
        state = mix(salt, np.int64(run[k]) << 32 | run[k + 1])
        out[k] = _finish(mix(state, np.int64(run[k + 2]) << 32 | run[k + 3]), GRAM)
    for k in range(grams if len(origins) else 0):
        _set_origin(origins, count + k, GRAM, salt, start + k, start + k + 4)
    return count + grams


@subroutine
def keep_distinct(ids: Ints, start: int, end: int, seen: Ints) -> int:
    """Drop the repeats from `ids[start:end]`, and return the new end.

    `seen` is scratch space, of 16 places and 8 more for each id.
    """
    size = 16
    while size < 4 * (end - start):
        size *= 2
    for slot in range(size):
        seen[slot] = 0
    mask, count = np.uint64(size - 1), start
    for at in range(start, end):
        feature = ids[np.uint64(at)]
        place = feature & mask
        # One test, rarely true, in place of two that the processor cannot predict.
        while rarely(min(seen[place], seen[place] ^ feature) != 0):
            place = (place + np.uint64(1)) & mask
        ids[np.uint64(at)] = seen[place] ^ feature
        seen[place] = feature
    # The repeats are now 0. To drop them in that loop would make each look-up wait for the last.
    for at in range(start, end):
        ids[np.uint64(count)] = feature = ids[np.uint64(at)]
        count += feature != 0
    return count
