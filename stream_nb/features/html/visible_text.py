"""HTML, split into the text that a reader sees and the markup, which includes any hidden text."""

from typing import TypeAlias

import numpy as np

from stream_nb.examples import Ints
from stream_nb.features.html import tags
from stream_nb.features.html.computed_style import ELEMENT, set_initial
from stream_nb.features.html.css_syntax import copy_css
from stream_nb.features.html.css_values import PROPERTIES
from stream_nb.features.html.element_style import add_attributes, set_defaults
from stream_nb.features.html.entities import AMPERSAND, SECOND_SHIFT, read_entity
from stream_nb.features.html.open_elements import (
    CATEGORIES,
    MAX_DEPTH,
    METADATA,
    RAW_TEXT,
    VOID,
    Stack,
    body_colour,
    end_element,
    make_room,
    place_element,
)
from stream_nb.features.html.style_sheets import RULES_SHAPE, apply_rules, clear_rules, read_rules
from stream_nb.features.keywords import look_up, name_key
from stream_nb.features.words.characters import (
    BLANK,
    CODE,
    IDEOGRAPH,
    KIND_SHIFT,
    LETTER,
    append,
    fold,
    fold_until,
)
from stream_nb.jit import inline, subroutine

Inputs: TypeAlias = tuple[Ints, Ints, Ints]
"""The bytes of a batch, the glyph table and the entity table."""
ParserState: TypeAlias = tuple[Stack, Ints, Ints]
"""The open elements, the rules of the style sheets, and the spans of a tag's attributes."""

_STYLE, _SCRIPT = name_key("style"), name_key("script")
_STYLES_SHAPE, _SPANS_SHAPE = (MAX_DEPTH + 1, len(PROPERTIES)), (len(tags.ATTRIBUTES), 2)
_BLOCK = 256
_TAB, _CARRIAGE_RETURN, _S, _Y = b"\t\rsy"


@inline
def new_parser_state() -> ParserState:
    stack = np.empty(MAX_DEPTH + 1, ELEMENT), np.empty(_STYLES_SHAPE, np.int64)
    return stack, np.empty(RULES_SHAPE, np.int64), np.empty(_SPANS_SHAPE, np.int64)


@subroutine
def read_html(
    inputs: Inputs, at: int, end: int, state: ParserState, css: Ints, glyphs: Ints, markup: int
) -> tuple[int, int, bool]:
    """Write the visible text to `glyphs` from place 1, and the markup from the place `markup`.

    Return where each ends, and whether any word is hidden. `css` is scratch space.
    """
    data, (stack, _, spans) = inputs[0], state
    has_rules = _read_style_sheets(inputs, at, end, state, css)
    set_initial(stack[0][0])
    text, depth, has_hidden, raw_end = 1, 0, False, 0
    while at < end:
        start, breaks = at, False
        if at < raw_end:
            kind, tag, at = tags.CHARACTERS, 0, raw_end
        else:
            kind, tag, at = tags.next_token(data, at, end, spans)
        if kind == tags.CHARACTERS:
            text, markup, hides = _add_characters(
                inputs, start, at, stack, depth, glyphs, text, markup
            )
            has_hidden |= hides
        elif kind == tags.END_TAG:
            depth, breaks = end_element(stack, depth, tag, look_up(CATEGORIES, tag))
        elif kind == tags.START_TAG:
            markup = _add_tag(inputs, start, at, spans, glyphs, markup)
            depth, breaks = _start_element(inputs, tag, state, has_rules, css, depth)
            if look_up(CATEGORIES, tag) & RAW_TEXT:
                raw_end = tags.raw_text_end(data, at, end, tag)
        elif kind == tags.DOCTYPE:
            markup = fold(data, start, at, inputs[1], glyphs, markup)
        if breaks:
            text = append(glyphs, text, BLANK)
    return text, markup, has_hidden


@subroutine
def _read_style_sheets(inputs: Inputs, at: int, end: int, state: ParserState, css: Ints) -> bool:
    """Read the rules first, since they hold for what comes before them. Say if there are any."""
    (data, _, entities), (stack, rules, spans) = inputs, state
    origin, last, found = at, _last_style_tag(data, at, end), False
    while at <= last:
        kind, tag, at = tags.next_token(data, at, end, spans)
        if kind == tags.START_TAG and look_up(CATEGORIES, tag) & RAW_TEXT:
            start, at = at, tags.raw_text_end(data, at, end, tag)
            if tag == _STYLE:
                if not found:
                    clear_rules(rules)
                length, found = copy_css(data, start, at, entities, False, css), True
                read_rules(css, length, start - origin, rules, stack[1][0])
    return found


@subroutine
def _last_style_tag(data: Ints, at: int, end: int) -> int:
    """Where the last `style` tag may start, or -1. The processor tests a block at once."""
    for stop in range(end - 3, at, -_BLOCK):
        start, has_any = max(stop - _BLOCK, at), False
        for place in range(start, stop):
            has_any |= _may_start_style(data, place)
        for place in range(stop - 1, start - 1 if has_any else stop, -1):
            if _may_start_style(data, place):
                return place
    return -1


@subroutine
def _may_start_style(data: Ints, at: int) -> bool:
    may_start: bool = (
        (data[np.uint64(at)] == tags.OPEN)
        & (data[np.uint64(at + 1)] | 32 == _S)
        & (data[np.uint64(at + 3)] | 32 == _Y)
    )
    return may_start


@subroutine
def _start_element(
    inputs: Inputs, tag: int, state: ParserState, has_rules: bool, css: Ints, depth: int
) -> tuple[int, bool]:
    """Follow a start tag. Return the new depth, and whether the tag breaks a word."""
    (data, _, entities), (stack, rules, spans) = inputs, state
    categories = look_up(CATEGORIES, tag)
    parent, breaks = make_room(stack, depth, tag, categories)
    if parent < 0:
        return depth, False
    row = parent + 1
    style = stack[1][row]
    set_defaults(tag, categories, spans, body_colour(stack[0], parent), style)
    add_attributes(data, entities, tag, categories, spans, css, style)
    if has_rules:
        apply_rules(data, tag, spans, rules, style)
    place_element(stack, row, tag, categories)
    return parent if categories & VOID else row, breaks | stack[0][row].breaks_words


@subroutine
def _add_characters(
    inputs: Inputs,
    at: int,
    end: int,
    stack: Stack,
    depth: int,
    glyphs: Ints,
    text: int,
    markup: int,
) -> tuple[int, int, bool]:
    """Append characters to the text or to the markup, and say whether they hide a word."""
    element = stack[0][stack[0][depth].host]
    if element.tag == _STYLE or element.tag == _SCRIPT:
        return text, markup, False
    is_gap = not element.is_removed and tags.skip_spaces(inputs[0], at, end) == end
    if is_gap or not element.hides_text:
        return _decode(inputs, at, end, False, glyphs, text), markup, False
    stop, has_word = _decode(inputs, at, end, False, glyphs, markup), False
    for place in range(markup, stop):
        has_word |= LETTER <= glyphs[place] >> KIND_SHIFT <= IDEOGRAPH
    return text, stop, has_word and not element.categories & METADATA


@subroutine
def _add_tag(inputs: Inputs, at: int, end: int, spans: Ints, glyphs: Ints, count: int) -> int:
    """Append a tag, without the tabs and line ends that a browser drops from its link."""
    for place in range(spans[tags.HREF, 0], spans[tags.HREF, 1]):
        if _TAB <= inputs[0][np.uint64(place)] <= _CARRIAGE_RETURN:
            count, at = _decode(inputs, at, place, True, glyphs, count), place + 1
    return _decode(inputs, at, end, True, glyphs, count)


@subroutine
def _decode(inputs: Inputs, at: int, end: int, in_tag: bool, glyphs: Ints, count: int) -> int:
    """Append the glyphs of characters and of the entities among them."""
    data, table, entities = inputs
    while at < end:
        count, at = fold_until(data, at, end, AMPERSAND, table, glyphs, count)
        if at < end:
            codes, at = read_entity(data, at + 1, end, entities, in_tag)
            count = append(glyphs, count, table[codes & CODE])
            count = append(glyphs, count, table[codes >> SECOND_SHIFT])
    return count
