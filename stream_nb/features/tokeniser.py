"""The kernel that turns a whole batch of texts or messages into features, in one call."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from stream_nb.examples import HashedRows, Ints
from stream_nb.features import sections
from stream_nb.features.html.entities import entity_table
from stream_nb.features.html.visible_text import Inputs, ParserState, new_parser_state
from stream_nb.features.links.hosts import MAX_HOST
from stream_nb.features.links.urls import Buffers
from stream_nb.features.section_features import Parameters, add_section, any_above
from stream_nb.features.words.characters import (
    glyph_table,
)
from stream_nb.features.words.tokens import (
    keep_distinct,
)
from stream_nb.jit import is_compiled, jitable, nogil, subroutine

_HEADER, _END = ord(sections.HEADER), ord(sections.END)
_IDS_PER_BYTE, _GLYPHS_PER_BYTE, _HOST_CODES_PER_BYTE = 8, 2, 2
_BLOCK = 128
_NO_ORIGINS = np.empty((0, 4), np.int64)

Buffer: TypeAlias = NDArray[np.uint32]


def tokenise(data: bytes, rows: int, parameters: Parameters, binary: bool) -> HashedRows:
    """Hash the features of rows. A row is sections, each a marker byte and UTF-8, then END."""
    starts = np.zeros(rows + 1, np.int64)
    return HashedRows(starts, _run(data, parameters, binary, starts, _NO_ORIGINS)[0])


def trace(section: bytes, parameters: Parameters) -> tuple[Ints, Ints, Ints, Ints]:
    """One section's ids with all repeats, their origins, and the glyphs and hosts of those."""
    origins = np.empty((_IDS_PER_BYTE * len(section), 4), np.int64)
    ids, space = _run(section + sections.END, parameters, False, np.zeros(2, np.int64), origins)
    glyphs, _, hosts = _buffers(space, len(section))
    return ids, origins[: len(ids)], glyphs, hosts


def _run(data: bytes, *arguments: Any) -> tuple[Buffer, Buffer]:
    """To read HTML takes half of the time of compiling, so it is left out until it is needed."""
    inputs = np.frombuffer(data, np.uint8), glyph_table(), entity_table()
    is_whole = is_compiled(whole_tokeniser) or sections.HTML in data
    return (whole_tokeniser if is_whole else _without_html)(inputs, *arguments)


@nogil
def whole_tokeniser(
    inputs: Inputs, parameters: Parameters, binary: bool, starts: Ints, origins: Ints
) -> tuple[Buffer, Buffer]:
    return _tokenise(inputs, parameters, binary, starts, origins, new_parser_state())


@nogil
def _without_html(
    inputs: Inputs, parameters: Parameters, binary: bool, starts: Ints, origins: Ints
) -> tuple[Buffer, Buffer]:
    return _tokenise(inputs, parameters, binary, starts, origins, None)


@jitable
def _tokenise(
    inputs: Inputs,
    parameters: Parameters,
    binary: bool,
    starts: Ints,
    origins: Ints,
    state: ParserState | None,
) -> tuple[Buffer, Buffer]:
    """Return the ids, and the working memory of the last section, to which `origins` refer."""
    data = inputs[0]
    ids: Buffer = np.empty(len(data), np.uint32)
    space = seen = ids[:0]
    at = count = 0
    for row in range(1, len(starts)):
        while data[at] != _END:
            start, at = at, _next_marker(data, at + 1)
            ids = _with_room(ids, count, _IDS_PER_BYTE * (at - start))
            if len(space) < _buffer_size(at - start):
                space = np.empty(_buffer_size(at - start), np.uint32)
            buffers, sink = _buffers(space, at - start), (ids, origins)
            count = add_section(inputs, start, at, parameters, buffers, state, sink, count)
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
    while at + _BLOCK <= len(data) and not any_above(data, at, at + _BLOCK, _HEADER - 1):
        at += _BLOCK
    while data[np.uint64(at)] < _HEADER:
        at += 1
    return at


@subroutine
def _buffer_size(size: int) -> int:
    return (_GLYPHS_PER_BYTE + 1 + _HOST_CODES_PER_BYTE) * size + 3 * MAX_HOST


@jitable
def _buffers(space: Buffer, size: int) -> Buffers:
    """Share out the working memory for a section of `size` bytes."""
    scratch = _GLYPHS_PER_BYTE * size + MAX_HOST
    return space[:scratch], space[scratch : scratch + size], space[scratch + size :]
