"""Character references, which end where the HTML standard's tokeniser ends them."""

from functools import cache
from html.entities import html5

import numpy as np

from stream_nb.examples import Ints
from stream_nb.features.keywords import (
    digit_value,
    extend_key,
    keyword_table,
    look_up,
    read_integer,
)
from stream_nb.jit import subroutine

AMPERSAND, _HASH, _SEMICOLON, _EQUALS, _X = b"&#;=x"
SECOND_SHIFT = 21
"""A few names stand for two characters. The second is kept this many bits higher."""

_LONGEST_NAME, _REPLACEMENT = 32, 0xFFFD
_WINDOWS_1252 = np.array([*map(ord, bytes(range(0x80, 0xA0)).decode("cp1252", "replace"))])


@cache
def entity_table() -> Ints:
    """The characters of each name. Most names include their semicolon."""
    return keyword_table(
        {
            name: sum(ord(character) << SECOND_SHIFT * k for k, character in enumerate(text))
            for name, text in html5.items()
        }
    )


@subroutine
def read_entity(data: Ints, at: int, end: int, entities: Ints, in_tag: bool) -> tuple[int, int]:
    """Read what follows an ampersand. Return its characters, and where the text goes on."""
    if at + 1 < end and data[at] == _HASH:
        return _numeric(data, at, end)
    code, stop, key = AMPERSAND, at, 0
    for place in range(at, min(end, at + _LONGEST_NAME)):
        key = extend_key(key, data[place])
        found = look_up(entities, key)
        if found:
            code, stop = found, place + 1
        if digit_value(data[place]) == 36:
            break
    # In an attribute, `&copy=1` is part of a link's query.
    goes_on = stop < end and (data[stop] == _EQUALS or digit_value(data[stop]) < 36)
    if in_tag and goes_on and data[stop - 1] != _SEMICOLON:
        return AMPERSAND, at
    return code, stop


@subroutine
def _numeric(data: Ints, at: int, end: int) -> tuple[int, int]:
    is_hex = data[at + 1] | 32 == _X
    digits = at + 1 + is_hex
    code, stop = read_integer(data, digits, end, 16 if is_hex else 10)
    if stop == digits:
        return AMPERSAND, at
    if 0x80 <= code < 0xA0:
        code = _WINDOWS_1252[code - 0x80]
    elif not 0 < code < 0x110000 or 0xD800 <= code < 0xE000:
        code = _REPLACEMENT
    return code, stop + (stop < end and data[stop] == _SEMICOLON)
