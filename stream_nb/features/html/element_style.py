"""An element's own style: from its tag, its attributes, the style sheets and its inline CSS."""

from stream_nb.examples import Ints
from stream_nb.features.html import css_values as values
from stream_nb.features.html import tags
from stream_nb.features.html.css_syntax import BY_ATTRIBUTE, copy_css, read_declarations, trim
from stream_nb.features.html.open_elements import BLOCK, CONTROL, METADATA, ROOT, TABULAR
from stream_nb.features.keywords import name_key
from stream_nb.jit import subroutine

_PROPERTIES = len(values.PROPERTIES)
_CONTROL_COLOUR = values.RGB | 0xEFEFEF
_A, _FONT, _TABLE = map(name_key, ("a", "font", "table"))


@subroutine
def set_defaults(tag: int, categories: int, spans: Ints, body_colour: int, style: Ints) -> None:
    """Begin a style with what a browser in quirks mode gives the element."""
    for prop in range(_PROPERTIES):
        style[prop] = values.UNSET
    if categories & METADATA or spans[tags.HIDDEN, 0]:
        style[values.DISPLAY] = values.HIDES
    elif categories & (BLOCK | ROOT):
        style[values.DISPLAY] = values.BLOCK
    if tag == _TABLE or (tag == _FONT and spans[tags.SIZE, 0] < spans[tags.SIZE, 1]):
        style[values.FONT_SIZE] = values.SHOWS
    if tag == _TABLE:
        style[values.COLOR] = body_colour
    if categories & CONTROL:
        style[values.FONT_SIZE], style[values.COLOR] = values.SHOWS, values.RGB
        style[values.BACKGROUND_COLOR] = _CONTROL_COLOUR
    if tag == _A and spans[tags.HREF, 0]:
        style[values.COLOR] = values.SHOWS
    if categories & (ROOT | TABULAR) and spans[tags.BACKGROUND, 0] < spans[tags.BACKGROUND, 1]:
        style[values.BACKGROUND_IMAGE] = values.SHOWS


@subroutine
def add_attributes(
    data: Ints, entities: Ints, tag: int, categories: int, spans: Ints, css: Ints, style: Ints
) -> None:
    """Add the inline CSS, and the colours of the attributes that this element heeds."""
    for attribute, prop, is_heeded in (
        (tags.COLOR, values.COLOR, tag == _FONT),
        (tags.TEXT, values.COLOR, categories & ROOT != 0),
        (tags.BGCOLOR, values.BACKGROUND_COLOR, categories & (ROOT | TABULAR) != 0),
    ):
        if is_heeded and spans[attribute, 0] < spans[attribute, 1]:
            end = copy_css(data, spans[attribute, 0], spans[attribute, 1], entities, True, css)
            at, end = trim(css, 0, end)
            # A browser makes some colour of any text.
            colour = values.read_value(prop, css, at, end)
            style[prop] = max(style[prop], colour or values.SHOWS)
    if spans[tags.STYLE, 0]:
        end = copy_css(data, spans[tags.STYLE, 0], spans[tags.STYLE, 1], entities, True, css)
        read_declarations(css, 0, end, BY_ATTRIBUTE, style)
