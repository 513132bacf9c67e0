"""Unicode, folded so that text which looks the same is the same.

One table gives each code point's *glyph*: its plain lower-case form, its kind, and whether it was a
capital, packed in 32 bits. Full-width, circled and mathematical letters become ordinary ones.
"""

import sys
import unicodedata
from functools import cache
from itertools import chain

import numpy as np

from stream_nb.examples import Ints
from stream_nb.jit import rarely, subroutine

INVISIBLE, SPACE, PUNCTUATION, LETTER, IDEOGRAPH, SYMBOL = range(6)
"""Kinds of glyph. Letters and digits run together into words; the last two stand alone."""

CODE = (1 << 21) - 1
CAPITAL = 1 << 21
KIND_SHIFT = 24
BLANK = SPACE << KIND_SHIFT | ord(" ")

# Scripts that put no spaces between words, and Hangul, whose words are long compounds.
_UNSPACED = (
    (0x0E00, 0x0F00),
    (0x1000, 0x10A0),
    (0x1780, 0x1800),
    (0x3040, 0x3100),
    (0x3400, 0xA000),
    (0xAC00, 0xD7A4),
    (0x20000, 0x40000),
)
# Stacked accents, fillers and variation selectors, which Unicode does not class as formatting.
_UNSEEN = ((0x0300, 0x0370), (0x115F, 0x1161), (0xFE00, 0xFE10), (0xE0000, 0xE1000))
_WORTH_FOLDING = (range(0x3400), range(0xF900, 0x10000), range(0x1D400, 0x1D800))
_PICTURES = range(0x1F000, 0x1FB00)


@cache
def glyph_table() -> Ints:
    """The glyph of every code point."""
    table = np.arange(sys.maxunicode + 1, dtype=np.uint32) | np.uint32(LETTER << KIND_SHIFT)
    for start, end in _UNSPACED:
        table[start:end] = np.arange(start, end) | IDEOGRAPH << KIND_SHIFT
    codes = list(chain(*_WORTH_FOLDING, _PICTURES))
    table[codes] = [_glyph(chr(code), table) for code in codes]
    for start, end in _UNSEEN:
        table[start:end] = INVISIBLE
    return table


def _glyph(character: str, table: Ints) -> int:
    if character.isspace():
        return BLANK
    if len(plain := unicodedata.normalize("NFKC", character)) == 1:
        character = plain
    category = unicodedata.category(character)
    if category in ("Cf", "Cc") or character == "\u1160":
        return INVISIBLE
    if category in ("So", "Sc") or ord(character) in _PICTURES:
        kind = SYMBOL
    elif category[0] in "PS":
        kind = PUNCTUATION
    else:
        kind = int(table[ord(character)]) >> KIND_SHIFT
    lower = character.lower()[0]
    return kind << KIND_SHIFT | (CAPITAL if lower != character else 0) | ord(lower)


def to_text(glyphs: Ints) -> str:
    """The text that some glyphs stand for."""
    return "".join(
        chr(glyph & CODE).upper() if glyph & CAPITAL else chr(glyph & CODE)
        for glyph in glyphs.tolist()
    )


@subroutine
def append(glyphs: Ints, count: int, glyph: int) -> int:
    """Add a glyph, unless it is invisible or a second blank. `glyphs[count - 1]` must exist."""
    glyphs[count] = glyph
    return count + int(glyph != INVISIBLE and (glyph != BLANK or glyphs[count - 1] != BLANK))


@subroutine
def fold(data: Ints, at: int, end: int, table: Ints, glyphs: Ints, count: int) -> int:
    """Append the glyphs of the UTF-8 in `data[at:end]`, and return the new count."""
    return fold_until(data, at, end, -1, table, glyphs, count)[0]


@subroutine
def fold_until(
    data: Ints, at: int, end: int, mark: int, table: Ints, glyphs: Ints, count: int
) -> tuple[int, int]:
    """Do the same up to the first byte that is `mark`. Return the new count, and that place."""
    last = glyphs[count - 1]
    while at < end and data[np.uint64(at)] != mark:
        code = np.int64(data[np.uint64(at)])
        at += 1
        if rarely(code >= 0xC0):
            more = 1 + (code >= 0xE0) + (code >= 0xF0)
            code &= 0x3F >> more
            for _ in range(more):
                code = code << 6 | data[at] & 0x3F
                at += 1
        glyph = table[np.uint64(code)]
        # One test, rarely false: the glyph is neither invisible nor a second blank.
        if not rarely(min(np.int64(glyph), (glyph ^ BLANK) | (last ^ BLANK)) == 0):
            glyphs[np.uint64(count)] = last = glyph
            count += 1
    return count, at
