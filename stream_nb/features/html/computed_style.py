"""Whether an element's text can be seen, given its own style and its parent's."""

from typing import Any, TypeAlias

import numpy as np

from stream_nb.examples import Ints
from stream_nb.features.html import css_values as css
from stream_nb.features.html.css_values import AMOUNT, HIDES, INHERIT, RGB, SHOWS, VALUE
from stream_nb.jit import subroutine

Element: TypeAlias = Any
"""A record of the type `ELEMENT`."""

ELEMENT = np.dtype(
    [
        ("tag", np.int64),
        ("categories", np.int64),
        ("host", np.int64),  # The depth of the element whose style this one's content inherits.
        ("font_size", np.int64),  # In hundredths of a pixel.
        ("colour", np.int64),
        ("background", np.int64),
        ("has_fixed_size", np.bool_),  # Browsers enlarge any other size that is small but not 0.
        ("is_removed", np.bool_),  # It is under `display: none`.
        ("is_concealed", np.bool_),  # It is transparent, clipped or off the screen, with all in it.
        ("is_invisible", np.bool_),  # By `visibility`, which a child can undo.
        ("is_indented", np.bool_),  # Its lines start off the screen, which a child can undo.
        ("breaks_words", np.bool_),
        ("hides_text", np.bool_),
    ],
    align=True,
)

_PROPERTIES = len(css.PROPERTIES)
# Sets of properties, with a bit for each.
_ALWAYS = 1 << css.OPACITY | 1 << css.MARGIN_LEFT
_SIZES = 1 << css.HEIGHT | 1 << css.MAX_HEIGHT | 1 << css.WIDTH | 1 << css.MAX_WIDTH
_OFFSETS = 1 << css.LEFT | 1 << css.TOP

_MEDIUM_FONT, _SMALLEST_FONT = 1600, 300
_LEAST_CONTRAST = 16
"""Colours look the same if red, green and blue each differ by less than this, out of 255."""


@subroutine
def set_initial(root: Element) -> None:
    """Give the root black text of a medium size on white."""
    root.tag = root.categories = root.host = 0
    root.font_size, root.colour, root.background = _MEDIUM_FONT, RGB, RGB | AMOUNT
    root.is_removed = root.is_concealed = root.is_invisible = root.is_indented = False
    root.has_fixed_size = root.breaks_words = root.hides_text = False


@subroutine
def compute(element: Element, parent: Element, style: Ints, is_tabular: bool) -> None:
    """Work out an element's computed style. A table grows to its content, so it clips nothing."""
    display, position = style[css.DISPLAY] & VALUE, style[css.POSITION] & VALUE
    is_block = display == css.BLOCK or position == css.ABSOLUTE
    is_box = is_block or display == css.INLINE_BLOCK
    element.is_removed = parent.is_removed or display == HIDES
    element.is_concealed = parent.is_concealed or _conceals(style, is_box, is_tabular)
    element.is_invisible = _inherited(style[css.VISIBILITY] & VALUE, parent.is_invisible)
    element.is_indented = _inherited(style[css.TEXT_INDENT] & VALUE * is_box, parent.is_indented)
    size = style[css.FONT_SIZE] & VALUE
    element.font_size = _font_size(size, parent.font_size)
    element.has_fixed_size = size & css.PIXELS != 0 or (parent.has_fixed_size and size != SHOWS)
    colour = style[css.COLOR] & VALUE
    element.colour = colour if colour > INHERIT else parent.colour
    element.background = _background(style, parent.background)
    is_out_of_flow = position == css.ABSOLUTE and element.is_concealed
    element.breaks_words = is_block and not element.is_removed and not is_out_of_flow
    element.hides_text = (
        (element.is_removed | element.is_concealed | element.is_invisible | element.is_indented)
        | (element.font_size < (_SMALLEST_FONT if element.has_fixed_size else 1))
        | _blends(element.colour, element.background)
    )


@subroutine
def _inherited(value: int, of_parent: bool) -> bool:
    return value == HIDES if value > INHERIT else of_parent


@subroutine
def _conceals(style: Ints, is_box: bool, is_tabular: bool) -> bool:
    hiding = 0
    for prop in range(_PROPERTIES):
        hiding |= (style[prop] & VALUE == HIDES) << prop
    if not hiding:
        return False
    position = style[css.POSITION] & VALUE
    clips = is_box and not is_tabular and hiding & 1 << css.OVERFLOW != 0
    effective = _ALWAYS | _SIZES * clips | is_box << css.TRANSFORM | is_box << css.MARGIN_TOP
    effective |= _OFFSETS * (position >= css.RELATIVE) | (position == css.ABSOLUTE) << css.CLIP
    return bool(hiding & effective)


@subroutine
def _font_size(value: int, of_parent: int) -> int:
    if value & css.PERCENT:
        return min(of_parent * (value & AMOUNT) // 100, AMOUNT)
    if value == SHOWS:
        return _MEDIUM_FONT
    return value & AMOUNT if value & css.PIXELS else of_parent


@subroutine
def _background(style: Ints, of_parent: int) -> int:
    """The colour behind the text, or SHOWS if that is unknown, as it is over an image."""
    colour: int = style[css.BACKGROUND_COLOR] & VALUE
    if style[css.BACKGROUND_IMAGE] & VALUE == SHOWS:
        return SHOWS
    return colour if colour == SHOWS or colour & RGB else of_parent


@subroutine
def _blends(colour: int, background: int) -> bool:
    if not colour & background & RGB:
        return colour == HIDES
    contrast = 0
    for shift in (0, 8, 16):
        contrast = max(contrast, abs((colour >> shift & 255) - (background >> shift & 255)))
    return contrast < _LEAST_CONTRAST
