"""The values of those CSS properties that can hide text, each reduced to one integer.

The functions read CSS that `css_syntax.copy_css` has prepared.
"""

import math

import webcolors

from stream_nb.examples import Ints
from stream_nb.features.keywords import (
    digit_value,
    extend_key,
    find,
    keyword_table,
    look_up,
    name_key,
    read_integer,
    read_key,
)
from stream_nb.jit import subroutine

_NAMES = """display visibility opacity font-size color background-color background-image
overflow height max-height width max-width position left top
margin-left margin-top text-indent clip transform"""
PROPERTIES = _NAMES.split()
DISPLAY, VISIBILITY, OPACITY, FONT_SIZE, COLOR, BACKGROUND_COLOR, BACKGROUND_IMAGE = range(7)
OVERFLOW, HEIGHT, MAX_HEIGHT, WIDTH, MAX_WIDTH, POSITION, LEFT, TOP = range(7, 15)
MARGIN_LEFT, MARGIN_TOP, TEXT_INDENT, CLIP, TRANSFORM = range(15, len(PROPERTIES))

UNSET, INHERIT, SHOWS, HIDES, INLINE, INLINE_BLOCK, BLOCK, RELATIVE, ABSOLUTE = range(9)
"""Plain values. An invalid one is UNSET, and a valid one that is not understood SHOWS."""
RGB, PIXELS, PERCENT = 1 << 24, 1 << 25, 1 << 26
"""Marks of values whose lower bits are a colour, hundredths of a pixel, or a share of a size."""
AMOUNT, VALUE = RGB - 1, (1 << 27) - 1

_FAINTEST, _SMALLEST_BOX, _OFF_SCREEN = 0.05, 1.0, -500.0
_SPACE, _HASH, _DOT, _PLUS, _MINUS, _COMMA, _SLASH, _OPEN, _CLOSE, _PERCENT_SIGN = b" #.+-,/()%"
_RGB, _RGBA, _HSL, _HSLA, _RECT, _SCALE = map(
    name_key, ["rgb", "rgba", "hsl", "hsla", "rect", "scale"]
)
_FONT_SIZES = """xx-small x-small small medium large x-large xx-large xxx-large initial"""
_BLOCKS = """block flex grid table list-item flow-root table-row table-cell table-caption
table-row-group table-header-group table-footer-group"""
_KEYWORDS_BY_PROPERTY: dict[int, dict[str, int]] = {
    DISPLAY: {
        "none": HIDES,
        "inline contents initial unset revert ruby": INLINE,
        "inline-block inline-flex inline-grid inline-table": INLINE_BLOCK,
        _BLOCKS: BLOCK,
    },
    VISIBILITY: {"hidden collapse": HIDES, "visible": SHOWS},
    FONT_SIZE: {_FONT_SIZES: SHOWS, "smaller": PERCENT | 83, "larger": PERCENT | 120},
    COLOR: {
        name: RGB | int(webcolors.name_to_hex(name)[1:], 16) for name in webcolors.names("css3")
    }
    | {"transparent": HIDES, "currentcolor": INHERIT, "initial": RGB},
    BACKGROUND_IMAGE: {"none initial": INHERIT},
    OVERFLOW: {"hidden clip auto scroll": HIDES, "visible": SHOWS},
    POSITION: {"absolute fixed": ABSOLUTE, "relative": RELATIVE, "static sticky": SHOWS},
    **{it: {"auto none": SHOWS} for it in (*range(HEIGHT, POSITION), *range(LEFT, TRANSFORM + 1))},
}
_ANY_PROPERTY = {"inherit unset revert": INHERIT, "initial": SHOWS}
_KEYWORDS = keyword_table(
    {
        name + chr(prop): value
        for prop in range(len(PROPERTIES))
        for names, value in (*_ANY_PROPERTY.items(), *_KEYWORDS_BY_PROPERTY.get(prop, {}).items())
        for name in names.split()
    }
)
_UNITS = keyword_table(
    {unit: PIXELS | size for unit, size in {"px": 100, "pt": 133, "pc": 1600, "rem": 1600}.items()}
    | {unit: PIXELS | size for unit, size in {"in": 9600, "cm": 3780, "mm": 378, "q": 94}.items()}
    | dict.fromkeys(("vw", "vh", "vmin", "vmax"), PIXELS | 800)
    | {unit: PERCENT | size for unit, size in {"em": 100, "ex": 50, "ch": 50, "%": 1}.items()}
)


@subroutine
def component(css: Ints, at: int, end: int) -> tuple[int, int]:
    """The span of the next word, number or function. It is empty if there is none."""
    while at < end and _separates(css[at]):
        at += 1
    stop, depth = at, 0
    while stop < end and (depth > 0 or not _separates(css[stop])):
        depth += (css[stop] == _OPEN) - (css[stop] == _CLOSE)
        stop += 1
    return at, stop


@subroutine
def _separates(code: int) -> bool:
    return code in (_SPACE, _COMMA, _SLASH)


@subroutine
def read_value(prop: int, css: Ints, at: int, end: int) -> int:
    """What one component means as the value of a property."""
    is_colour = prop in (COLOR, BACKGROUND_COLOR)
    keyword = look_up(_KEYWORDS, extend_key(read_key(css, at, end), COLOR if is_colour else prop))
    if keyword or at == end:
        return keyword
    if css[end - 1] == _CLOSE:
        return _function(prop, css, at, end - 1)
    if is_colour:
        return _hex_colour(css, at + (css[at] == _HASH), end)
    number, stop = read_number(css, at, end)
    unit = look_up(_UNITS, read_key(css, stop, end)) if stop < end else PIXELS | 100
    return _dimension(prop, number, unit) if stop > at and unit else UNSET


@subroutine
def read_number(css: Ints, start: int, end: int) -> tuple[float, int]:
    """The number at a place, and where it stops, which is `start` if there is none."""
    digits = start + (start < end and (css[start] == _PLUS or css[start] == _MINUS))
    whole, at = read_integer(css, digits, end, 10)
    number, place = float(whole), 0.1
    if at + 1 < end and css[at] == _DOT and digit_value(css[at + 1]) < 10:
        at += 1
        while at < end and digit_value(css[at]) < 10:
            number, place, at = number + place * digit_value(css[at]), place / 10, at + 1
    if at == digits:
        return 0.0, start
    return -number if css[start] == _MINUS else number, at


@subroutine
def _dimension(prop: int, number: float, unit: int) -> int:
    amount = number * (unit & AMOUNT)
    pixels = amount / 100 * (16 if unit & PERCENT else 1)
    if prop == FONT_SIZE and number >= 0:
        return unit & ~AMOUNT | int(min(amount, AMOUNT))
    if prop == OPACITY:
        return HIDES if amount / 100 <= _FAINTEST else SHOWS
    if HEIGHT <= prop <= MAX_WIDTH and number >= 0:
        return HIDES if (amount == 0 if unit & PERCENT else pixels <= _SMALLEST_BOX) else SHOWS
    if LEFT <= prop <= TEXT_INDENT:
        return HIDES if pixels <= _OFF_SCREEN else SHOWS
    return UNSET


@subroutine
def _hex_colour(css: Ints, at: int, end: int) -> int:
    number, stop = read_integer(css, at, end, 16)
    digits = end - at
    if stop < end or not (3 <= digits <= 4 or digits == 6 or digits == 8):
        return UNSET
    if digits <= 4:
        spread = (number & 0xF000) << 12 | (number & 0xF00) << 8 | (number & 0xF0) << 4
        number = 17 * (spread | number & 0xF)
    if digits % 4:
        return RGB | number
    return HIDES if number & 0xFF <= 255 * _FAINTEST else RGB | number >> 8


@subroutine
def _function(prop: int, css: Ints, start: int, end: int) -> int:
    at = find(css, start, end, _OPEN)
    name = read_key(css, start, at)
    is_rgb = name in (_RGB, _RGBA)
    first, at = _argument(css, at + 1, end, 255.0)
    second, at = _argument(css, at, end, 255.0 if is_rgb else 100.0)
    third, at = _argument(css, at, end, 255.0 if is_rgb else 100.0)
    alpha, _ = _argument(css, at, end, 1.0)
    if (prop in (COLOR, BACKGROUND_COLOR)) and (is_rgb or name in (_HSL, _HSLA)):
        if alpha < 1 or math.isnan(third):
            return HIDES if alpha <= _FAINTEST else SHOWS
        return _rgb(first, second, third) if is_rgb else _hsl(first, second / 100, third / 100)
    is_empty = prop == CLIP and name == _RECT and third <= first
    return HIDES if is_empty or (prop == TRANSFORM and name == _SCALE and first == 0) else SHOWS


@subroutine
def _argument(css: Ints, at: int, end: int, whole: float) -> tuple[float, int]:
    """The next argument, or NaN, and where it stops. A percentage is a share of `whole`."""
    at, end = component(css, at, end)
    number, stop = read_number(css, at, end)
    if stop == at:
        return math.nan, end
    return number * whole / 100 if css[end - 1] == _PERCENT_SIGN else number, end


@subroutine
def _rgb(red: float, green: float, blue: float) -> int:
    colour = 1  # This bit ends up as the mark RGB.
    for channel in (red, green, blue):
        colour = colour << 8 | (int(min(channel, 255.0) + 0.5) if channel > 0 else 0)
    return colour


@subroutine
def _hsl(hue: float, saturation: float, lightness: float) -> int:
    swing = saturation * min(lightness, 1 - lightness)
    return _rgb(
        _channel(hue, lightness, swing),
        _channel(hue + 240, lightness, swing),
        _channel(hue + 120, lightness, swing),
    )


@subroutine
def _channel(hue: float, lightness: float, swing: float) -> float:
    """The formula of CSS Color 4, section 7.1."""
    k = hue / 30 % 12
    return 255 * (lightness - swing * max(-1.0, min(k - 3, 9 - k, 1.0)))
