"""Which features each section of a text or message gives, over a whole batch in one call."""

import math
from collections.abc import Callable
from typing import TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from stream_nb.examples import HashedRows, Ints
from stream_nb.features import sections
from stream_nb.features.characters import (
    BLANK,
    LETTER,
    PUNCTUATION,
    append,
    fold,
    glyph_table,
)
from stream_nb.features.html.entities import entity_table
from stream_nb.features.html.visible_text import Inputs, ParserState, new_parser_state, read_html
from stream_nb.features.keywords import find_byte, name_key, read_key
from stream_nb.features.links.hosts import MAX_HOST
from stream_nb.features.links.urls import Buffers, add_hosts
from stream_nb.features.lookalikes import fold_lookalikes
from stream_nb.features.opaque_tokens import drop_opaque_tokens
from stream_nb.features.subroutines import outermost_subroutine, subroutine
from stream_nb.features.tokens import (
    FIELD,
    HIDDEN_TEXT,
    LENGTH,
    LOOKALIKES,
    Sink,
    add_grams,
    add_one,
    add_words,
    digest,
    keep_distinct,
    mix,
)
from stream_nb.jit import jitable, kernel

# How many characters give features, at the two ends of a text, in a header field and in markup.
# A text's words, pairs and hosts have no limit, so no preamble can hide them.
OPENING_GRAMS, CLOSING_GRAMS = 700, 400
FIELD_WORDS, FIELD_GRAMS = 300, 50
MARKUP_WORDS = 1500

_HEADER, _HTML, _END = ord(sections.HEADER), ord(sections.HTML), ord(sections.END)
_LINE_FEED, _COLON, _SPACE, _TAB = b"\n: \t"
_SUBJECT = name_key("subject")
MARKUP_SALT, FIELD_SALT = 1, 2
_IDS_PER_BYTE, _GLYPHS_PER_BYTE, _HOST_CODES_PER_BYTE = 8, 2, 2
_BLOCK = 128
_NO_ORIGINS = np.empty((0, 4), np.int64)
# numba compiles a kernel anew for each constant that it is called with, unless that is cast.
_variable = cast(Callable[[int], int], np.int64)

Buffer: TypeAlias = NDArray[np.uint32]
Parameters: TypeAlias = tuple[bool, bool, int]
"""Whether to add pairs, whether to add grams, and the seed."""


def tokenise(data: bytes, rows: int, parameters: Parameters, binary: bool) -> HashedRows:
    """Hash the features of rows. A row is sections, each a marker byte and UTF-8, then END."""
    starts = np.zeros(rows + 1, np.int64)
    return HashedRows(starts, _tokenise(_inputs(data), parameters, binary, starts, _NO_ORIGINS)[0])


def trace(section: bytes, parameters: Parameters) -> tuple[Ints, Ints, Ints, Ints]:
    """One section's ids with all repeats, their origins, and the glyphs and hosts of those."""
    origins = np.empty((_IDS_PER_BYTE * len(section), 4), np.int64)
    inputs, starts = _inputs(section + sections.END), np.zeros(2, np.int64)
    ids, space = _tokenise(inputs, parameters, False, starts, origins)
    glyphs, _, hosts = _buffers(space, len(section))
    return ids, origins[: len(ids)], glyphs, hosts


def _inputs(data: bytes) -> Inputs:
    return np.frombuffer(data, np.uint8), glyph_table(), entity_table()


@kernel
def _tokenise(
    inputs: Inputs, parameters: Parameters, binary: bool, starts: Ints, origins: Ints
) -> tuple[Buffer, Buffer]:
    """Return the ids, and the working memory of the last section, to which `origins` refer."""
    data = inputs[0]
    ids: Buffer = np.empty(len(data), np.uint32)
    space = seen = ids[:0]
    state = new_parser_state()
    at = count = _variable(0)
    for row in range(1, len(starts)):
        while data[at] != _END:
            start, at = at, _next_marker(data, at + 1)
            ids = _with_room(ids, count, _IDS_PER_BYTE * (at - start))
            if len(space) < _buffer_size(at - start):
                space = np.empty(_buffer_size(at - start), np.uint32)
            buffers, sink = _buffers(space, at - start), (ids, origins)
            count = _add_section(inputs, start, at, parameters, buffers, state, sink, count)
        if binary:
            seen = _with_room(seen, 0, 8 * (count - starts[row - 1]) + 16)
            count = keep_distinct(ids, starts[row - 1], count, seen)
        starts[row], at = count, at + 1
    return ids[:count], space


@jitable
def _with_room(array: Buffer, used: int, more: int) -> Buffer:
    if used + more <= len(array):
        return array
    larger = np.empty(max(used + more, 2 * len(array)), np.uint32)
    for k in range(used):
        larger[k] = array[k]
    return larger


@subroutine
def _next_marker(data: Ints, at: int) -> int:
    while at + _BLOCK <= len(data) and not _any_above(data, at, at + _BLOCK, _HEADER - 1):
        at += _BLOCK
    while data[np.uint64(at)] < _HEADER:
        at += 1
    return at


@subroutine
def _any_above(data: Ints, start: int, end: int, limit: int) -> bool:
    """Whether any byte exceeds a limit. With no early exit, the processor tests many at once."""
    found = False
    for at in range(start, end):
        found |= data[np.uint64(at)] > np.uint8(limit)
    return found


@subroutine
def _buffer_size(size: int) -> int:
    return (_GLYPHS_PER_BYTE + 1 + _HOST_CODES_PER_BYTE) * size + 3 * MAX_HOST


@jitable
def _buffers(space: Buffer, size: int) -> Buffers:
    """Share out the working memory for a section of `size` bytes."""
    scratch = _GLYPHS_PER_BYTE * size + MAX_HOST
    return space[:scratch], space[scratch : scratch + size], space[scratch + size :]


@outermost_subroutine
def _add_section(
    inputs: Inputs,
    start: int,
    end: int,
    parameters: Parameters,
    buffers: Buffers,
    state: ParserState,
    sink: Sink,
    count: int,
) -> int:
    (data, table, _), (glyphs, scratch, hosts) = inputs, buffers
    pairs, _, seed = parameters
    glyphs[0], hosts[0] = BLANK, 1
    if data[start] == _HEADER:
        return _add_header(inputs, start + 1, end, parameters, buffers, sink, count)
    if data[start] == _HTML:
        markup = end - start + 2
        glyphs[markup - 1] = BLANK
        last, stop, hides = read_html(inputs, start + 1, end, state, scratch, glyphs, markup)
        if hides:
            count = add_one(seed, HIDDEN_TEXT, 0, 0, sink, count)
        count = add_hosts(buffers, markup, stop, table, seed, sink, count)
        stop = drop_opaque_tokens(glyphs, markup, min(stop, markup + 3 * MARKUP_WORDS))
        stop = min(stop, markup + MARKUP_WORDS)
        count = add_words(glyphs, markup, stop, seed + MARKUP_SALT, pairs, LETTER, sink, count)
    else:
        last = fold(data, start + 1, end, table, glyphs, 1)
    return _add_text(buffers, 0, append(glyphs, last, BLANK), table, parameters, sink, count)[0]


@subroutine
def _add_text(
    buffers: Buffers,
    start: int,
    end: int,
    table: Ints,
    parameters: Parameters,
    sink: Sink,
    count: int,
) -> tuple[int, int]:
    """Add the features of a text that has a blank at either end. Return its new end too."""
    glyphs, (pairs, grams, seed) = buffers[0], parameters
    count = add_hosts(buffers, start, end, table, seed, sink, count)
    count, end = _clean(glyphs, start, end, seed, sink, count)
    count = add_words(
        glyphs, start, end, seed, pairs, PUNCTUATION if grams else LETTER, sink, count
    )
    if grams:
        middle = min(end, start + OPENING_GRAMS)
        count = add_grams(glyphs, start, middle, seed, sink, count)
        count = add_grams(
            glyphs, max(middle - 3, end - CLOSING_GRAMS, start), end, seed, sink, count
        )
        count = add_one(mix(seed, int(2 * math.log2(end - start))), LENGTH, start, end, sink, count)
    return count, end


@subroutine
def _clean(
    glyphs: Ints, start: int, end: int, seed: int, sink: Sink, count: int
) -> tuple[int, int]:
    """Fold look-alike letters and drop opaque tokens. Return the new count and the new end."""
    if fold_lookalikes(glyphs, start, end):
        count = add_one(seed, LOOKALIKES, 0, 0, sink, count)
    return count, drop_opaque_tokens(glyphs, start, end)


@subroutine
def _add_header(
    inputs: Inputs,
    at: int,
    end: int,
    parameters: Parameters,
    buffers: Buffers,
    sink: Sink,
    count: int,
) -> int:
    """Add each field's name, and its words under that name. A subject is read as text too."""
    (data, table, _), glyphs = inputs, buffers[0]
    pairs, grams, seed = parameters
    last, is_ascii = 1, not _any_above(data, at, end, 127)
    while at < end:
        colon, stop = _field(data, at + 1, end)
        name = last
        blank = fold(data, at + 1, colon, table, glyphs, name)
        salt = digest(glyphs, name, blank, seed + FIELD_SALT)
        count = add_one(salt, FIELD, name, blank, sink, count)
        glyphs[blank] = BLANK
        last = append(glyphs, fold(data, colon + 1, stop, table, glyphs, blank + 1), BLANK)
        is_subject = colon - at == 8 and read_key(data, at + 1, colon) == _SUBJECT
        if is_subject:
            count, last = _add_text(buffers, blank, last, table, parameters, sink, count)
        elif is_ascii:
            last = drop_opaque_tokens(glyphs, blank, last)
        else:
            count, last = _clean(glyphs, blank, last, seed, sink, count)
        words_end = min(last, blank + FIELD_WORDS)
        count = add_words(glyphs, blank, words_end, salt, pairs, LETTER, sink, count)
        if grams:
            grams_end = min(last, blank + FIELD_GRAMS * (1 + is_subject))
            count = add_grams(glyphs, blank, grams_end, seed + FIELD_SALT, sink, count)
        at = stop
    return count


@subroutine
def _field(data: Ints, start: int, end: int) -> tuple[int, int]:
    """Where a field's colon is, and where the field stops. A line without one is all value."""
    colon = start
    while colon < end and data[np.uint64(colon)] != _COLON and data[np.uint64(colon)] != _LINE_FEED:
        colon += 1
    stop = find_byte(data, colon, end, _LINE_FEED)
    while stop < end and (data[stop + 1] == _SPACE or data[stop + 1] == _TAB):
        stop = find_byte(data, stop + 1, end, _LINE_FEED)
    return colon if colon < stop else start - 1, stop
