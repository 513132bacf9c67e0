"""CSS declarations, and the cascade among them.

A *style* is an array with an integer for each property. Its low bits are the value, and its high
bits the *rank* of the declaration: importance, then specificity, then place in the document. So the
cascade is a maximum.
"""

from stream_nb.examples import Ints
from stream_nb.features.html import css_values as values
from stream_nb.features.html.css_values import component, read_number, read_value
from stream_nb.features.html.entities import AMPERSAND, read_entity
from stream_nb.features.html.tags import is_space, skip_spaces
from stream_nb.features.keywords import (
    digit_value,
    find,
    keyword_table,
    look_up,
    name_key,
    read_integer,
    read_key,
)
from stream_nb.jit import subroutine

PLACE = values.VALUE + 1
BY_TAG, BY_CLASS, BY_ID, BY_ATTRIBUTE, _IMPORTANT = (1 << bit for bit in range(56, 61))
"""The parts of a rank. HTML's own attributes, such as `color`, have a rank of 0."""

_FONT, _BACKGROUND = len(values.PROPERTIES), len(values.PROPERTIES) + 1
_PROPERTIES = keyword_table(
    {name: prop + 1 for prop, name in enumerate([*values.PROPERTIES, "font", "background"])}
    | dict.fromkeys(("overflow-x", "overflow-y"), values.OVERFLOW + 1)
)
_IMPORTANT_KEY = name_key("important")
_SPACE, _SLASH, _STAR, _BACKSLASH, _QUOTE, _APOSTROPHE, _LINE_FEED = b" /*\\\"'\n"
_SEMICOLON, _COLON, _BANG, _OPEN, _CLOSE, _DASH, _UNDERSCORE = b";:!()-_"


@subroutine
def copy_css(data: Ints, at: int, end: int, entities: Ints, in_tag: bool, css: Ints) -> int:
    """Copy CSS to the start of `css` in the form that is parsed here, and return its length."""
    length = 0
    while at < end:
        css[length] = data[at]
        at += 1
        if in_tag and css[length] == AMPERSAND:
            css[length], at = read_entity(data, at, end, entities, in_tag)
        length += 1
    return _simplify(css, length)


@subroutine
def _simplify(css: Ints, end: int) -> int:
    """Resolve escapes, and drop comments, the content of strings and any bracketed semicolon."""
    at = length = depth = 0
    while at < end:
        code, at = css[at] + 0, at + 1
        if code == _SLASH and at < end and css[at] == _STAR:
            code, at = _SPACE, _comment_end(css, at + 1, end)
        elif code in (_QUOTE, _APOSTROPHE):
            while at < end and css[at] != code and css[at] != _LINE_FEED:
                at += 1 + (css[at] == _BACKSLASH)
            at += 1
        elif code == _BACKSLASH and at < end:
            code, at = _escape(css, at, end)
        depth = max(depth + (code == _OPEN) - (code == _CLOSE), 0)
        css[length] = _SPACE if is_space(code) or (depth and code == _SEMICOLON) else code
        length += 1
    return length


@subroutine
def _comment_end(css: Ints, at: int, end: int) -> int:
    while at + 1 < end and not (css[at] == _STAR and css[at + 1] == _SLASH):
        at += 1
    return at + 2


@subroutine
def _escape(css: Ints, at: int, end: int) -> tuple[int, int]:
    """An escaped character is part of a name, whatever else it would mean."""
    code, stop = read_integer(css, at, min(end, at + 6), 16)
    if stop == at:
        code, stop = css[at], at + 1
    elif stop < end and is_space(css[stop]):
        stop += 1
    return code if digit_value(code) < 36 or code == _DASH else _UNDERSCORE, stop


@subroutine
def trim(css: Ints, at: int, end: int) -> tuple[int, int]:
    """A span without the spaces at its ends."""
    at = skip_spaces(css, at, end)
    while end > at and css[end - 1] == _SPACE:
        end -= 1
    return at, end


@subroutine
def trimmed_key(css: Ints, at: int, end: int) -> int:
    at, end = trim(css, at, end)
    return read_key(css, at, end)


@subroutine
def read_declarations(css: Ints, at: int, end: int, rank: int, style: Ints) -> None:
    """Let each declaration of a list take its part in the cascade of `style`."""
    while at < end:
        stop = find(css, at, end, _SEMICOLON)
        colon = find(css, at, stop, _COLON)
        prop = look_up(_PROPERTIES, trimmed_key(css, at, colon)) - 1
        bang = find(css, colon, stop, _BANG)
        is_valid = bang == stop or trimmed_key(css, bang + 1, stop) == _IMPORTANT_KEY
        if prop >= 0 and colon < stop and is_valid:
            own_rank = rank + colon * PLACE + _IMPORTANT * (bang < stop)
            _declare(prop, css, colon + 1, bang, own_rank, style)
        at = stop + 1


@subroutine
def _declare(prop: int, css: Ints, at: int, end: int, rank: int, style: Ints) -> None:
    start, stop = component(css, at, end)
    if prop == _FONT:
        cascade(style, values.FONT_SIZE, rank, _size_of_font(css, at, end))
    elif prop == _BACKGROUND and start < stop:
        colour, image = _parts_of_background(css, at, end)
        cascade(style, values.BACKGROUND_COLOR, rank, colour)
        cascade(style, values.BACKGROUND_IMAGE, rank, image)
    elif prop < _FONT:
        value = read_value(prop, css, start, stop)
        # Several components never hide: most properties forbid them, so the browser shows the text.
        if skip_spaces(css, stop, end) < end and prop != values.OVERFLOW:
            value = values.BLOCK if value == values.BLOCK else min(value, values.SHOWS)
        cascade(style, prop, rank, value)


@subroutine
def cascade(style: Ints, prop: int, rank: int, value: int) -> None:
    """Declare a value, unless it is invalid or outranked."""
    if value != values.UNSET:
        style[prop] = max(style[prop], rank | value)


@subroutine
def _size_of_font(css: Ints, at: int, end: int) -> int:
    """The size in a `font` shorthand, which comes after any weight and before the family."""
    while at < end:
        start, at = component(css, at, end)
        number, stop = read_number(css, start, at)
        size = read_value(values.FONT_SIZE, css, start, at)
        if size and not (stop == at and number >= 100):
            return size if size == values.INHERIT or skip_spaces(css, at, end) < end else 0
    return values.UNSET


@subroutine
def _parts_of_background(css: Ints, at: int, end: int) -> tuple[int, int]:
    """The colour and the image in a `background` shorthand."""
    colour, image = values.HIDES, values.INHERIT
    while at < end:
        start, at = component(css, at, end)
        value = read_value(values.BACKGROUND_COLOR, css, start, at)
        if value == values.SHOWS:
            image = value
        elif value & values.RGB:
            colour = value
    return colour, image
