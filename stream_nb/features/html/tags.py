"""HTML cut into text, tags and comments, as the HTML standard's tokeniser cuts it."""

import numpy as np

from stream_nb.examples import Ints
from stream_nb.features.keywords import find_byte, keyword_table, look_up, read_key
from stream_nb.jit import subroutine

CHARACTERS, START_TAG, END_TAG, COMMENT, DOCTYPE = range(5)
"""The kinds of token. Whatever else starts with `<!` or `<?` goes with the doctype."""

_NAMES = "style class id hidden href size color text bgcolor background"
ATTRIBUTES = _NAMES.split()
STYLE, CLASS, ID, HIDDEN, HREF, SIZE, COLOR, TEXT, BGCOLOR, BACKGROUND = range(len(ATTRIBUTES))
"""The attributes that matter, as rows of an array of spans. An absent one has the span (0, 0)."""

OPEN, _CLOSE, _SLASH, _BANG, _QUESTION, _DASH, _EQUALS, _QUOTE, _APOSTROPHE = b"<>/!?-=\"'"
_ROWS = keyword_table({name: row + 1 for row, name in enumerate(ATTRIBUTES)})
_ATTRIBUTES, _LONGEST_RAW_NAME = len(ATTRIBUTES), 10


@subroutine
def is_space(code: int) -> bool:
    return code == 32 or (9 <= code <= 13 and code != 11)


@subroutine
def skip_spaces(data: Ints, at: int, end: int) -> int:
    while at < end and is_space(data[np.uint64(at)]):
        at += 1
    return at


@subroutine
def next_token(data: Ints, at: int, end: int, spans: Ints) -> tuple[int, int, int]:
    """Return a token's kind, its tag's name and its end. A tag's attributes go to `spans`."""
    if data[at] == OPEN and at + 2 < end:
        second = data[at + 1]
        name = at + 1 + (second == _SLASH)
        if 97 <= data[name] | 32 <= 122:
            stop = _name_end(data, name, end, False)
            kind = END_TAG if second == _SLASH else START_TAG
            return kind, read_key(data, name, stop), _read_attributes(data, stop, end, spans)
        if second == _BANG and at + 3 < end and data[at + 2] == data[at + 3] == _DASH:
            return COMMENT, 0, _comment_end(data, at + 4, end)
        if second in (_BANG, _QUESTION, _SLASH):
            return DOCTYPE, 0, min(find_byte(data, at, end, _CLOSE) + 1, end)
    return CHARACTERS, 0, find_byte(data, at + 1, end, OPEN)


@subroutine
def raw_text_end(data: Ints, at: int, end: int, name: int) -> int:
    """Where the end tag is of an element that holds no others, such as a script."""
    while at + 1 < end:
        if data[at] == OPEN and data[at + 1] == _SLASH and _is_named(data, at + 2, end, name):
            return at
        at = find_byte(data, at + 1, end, OPEN)
    return end


@subroutine
def _is_named(data: Ints, at: int, end: int, name: int) -> bool:
    """Whether a short name of a tag stands at a place."""
    return read_key(data, at, _name_end(data, at, min(end, at + _LONGEST_RAW_NAME), False)) == name


@subroutine
def _name_end(data: Ints, at: int, end: int, is_attribute: bool) -> int:
    while at < end:
        byte = data[np.uint64(at)]
        if byte <= _CLOSE and (
            is_space(byte) or byte in (_SLASH, _CLOSE) or (is_attribute and byte == _EQUALS)
        ):
            break
        at += 1
    return at


@subroutine
def _read_attributes(data: Ints, at: int, end: int, spans: Ints) -> int:
    """Note the first value of each attribute, and return the tag's end."""
    for row in range(_ATTRIBUTES):
        spans[row, 0] = spans[row, 1] = 0
    while at < end and data[at] != _CLOSE:
        if is_space(data[at]) or data[at] == _SLASH:
            at += 1
            continue
        name_end = _name_end(data, at + 1, end, True)
        row = look_up(_ROWS, read_key(data, at, name_end)) - 1
        start, stop, at = _value(data, skip_spaces(data, name_end, end), end)
        if row >= 0 and spans[row, 0] == 0:
            spans[row, 0], spans[row, 1] = start, stop
    return min(at + 1, end)


@subroutine
def _value(data: Ints, at: int, end: int) -> tuple[int, int, int]:
    """The span of the value that follows an attribute's name, and where the tag goes on."""
    if at == end or data[at] != _EQUALS:
        return at, at, at
    start = stop = skip_spaces(data, at + 1, end)
    if start < end and (data[start] == _QUOTE or data[start] == _APOSTROPHE):
        stop = find_byte(data, start + 1, end, data[start])
        return start + 1, stop, min(stop + 1, end)
    while stop < end and data[stop] != _CLOSE and not is_space(data[stop]):
        stop += 1
    return start, stop, stop


@subroutine
def _comment_end(data: Ints, start: int, end: int) -> int:
    """A comment ends at `-->`, which may share the dashes of its opening, or at `--!>`."""
    at = find_byte(data, start, end, _CLOSE)
    while at < end:
        dash = at - 1 - (data[at - 1] == _BANG and at >= start + 3)
        if data[dash] == data[dash - 1] == _DASH:
            return at + 1
        at = find_byte(data, at + 1, end, _CLOSE)
    return end
