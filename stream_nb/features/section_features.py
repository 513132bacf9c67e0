"""Which features a header, a text and a piece of HTML give."""

import math
from typing import TypeAlias

import numpy as np

from stream_nb.examples import Ints
from stream_nb.features import sections
from stream_nb.features.html.visible_text import Inputs, ParserState, read_html
from stream_nb.features.keywords import find_byte, name_key, read_key
from stream_nb.features.links.urls import Buffers, add_hosts
from stream_nb.features.words.characters import (
    BLANK,
    LETTER,
    PUNCTUATION,
    append,
    fold,
)
from stream_nb.features.words.lookalikes import fold_lookalikes
from stream_nb.features.words.opaque_tokens import drop_opaque_tokens
from stream_nb.features.words.tokens import (
    FIELD,
    HIDDEN_TEXT,
    LENGTH,
    LOOKALIKES,
    Sink,
    add_grams,
    add_one,
    add_words,
    digest,
    mix,
)
from stream_nb.jit import subroutine

# How many characters give features, at the two ends of a text, in a header field and in markup.
# A text's words, pairs and hosts have no limit, so no preamble can hide them.
OPENING_GRAMS, CLOSING_GRAMS = 700, 400
FIELD_WORDS, FIELD_GRAMS = 300, 50
MARKUP_WORDS = 1500

MARKUP_SALT, FIELD_SALT = 1, 2

_HEADER, _HTML = ord(sections.HEADER), ord(sections.HTML)
_LINE_FEED, _COLON, _SPACE, _TAB = b"\n: \t"
_SUBJECT = name_key("subject")

Parameters: TypeAlias = tuple[bool, bool, int]
"""Whether to add pairs, whether to add grams, and the seed."""


@subroutine
def add_section(
    inputs: Inputs,
    start: int,
    end: int,
    parameters: Parameters,
    buffers: Buffers,
    state: ParserState | None,
    sink: Sink,
    count: int,
) -> int:
    (data, table, _), (glyphs, scratch, hosts) = inputs, buffers
    pairs, _, seed = parameters
    glyphs[0], hosts[0] = BLANK, 1
    if data[start] == _HEADER:
        return _add_header(inputs, start + 1, end, parameters, buffers, sink, count)
    if state is not None and data[start] == _HTML:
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
    last, is_ascii = 1, not any_above(data, at, end, 127)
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
    stop = find_byte(data, start, end, _LINE_FEED)
    colon = find_byte(data, start, stop, _COLON)
    while stop < end and (data[stop + 1] == _SPACE or data[stop + 1] == _TAB):
        stop = find_byte(data, stop + 1, end, _LINE_FEED)
    return colon if colon < stop else start - 1, stop


@subroutine
def any_above(data: Ints, start: int, end: int, limit: int) -> bool:
    """Whether any byte exceeds a limit. With no early exit, the processor tests many at once."""
    found = False
    for at in range(start, end):
        found |= data[np.uint64(at)] > np.uint8(limit)
    return found
