"""The stack of open elements, after the tree construction of the HTML standard.

Row 0 is the root, and `depth` is the row of the innermost element. The standard closes formatting
elements such as `font` with their parent, and then opens them again. Here they just stay open.
"""

from typing import Any, TypeAlias

from stream_nb.examples import Ints
from stream_nb.features.html.computed_style import compute
from stream_nb.features.keywords import keyword_table, name_key
from stream_nb.jit import subroutine

MAX_DEPTH = 256
"""An element that would lie deeper takes the place of its parent."""

Stack: TypeAlias = tuple[Any, Ints]
"""A record for each open element, and a row with its own style."""

BLOCK, VOID, RAW_TEXT, METADATA, ROOT, _FORMATTING, _SPECIAL, _CLOSES_P = (1 << k for k in range(8))
_SCOPE, _ITEM_SCOPE, _LIST, _HEADING, _DEFINITION, _CELL, _ROW = (1 << k for k in range(8, 15))
_ROW_GROUP, _TABLE, _TABLE_PART, _UNNESTED, CONTROL = (1 << k for k in range(15, 20))
TABULAR, _HOLDS_CELLS = _TABLE | _TABLE_PART, _TABLE | _ROW_GROUP | _ROW
_SECTIONS = """article aside blockquote center details dialog dir dl fieldset figcaption figure
footer form header hgroup listing main menu nav ol pre search section summary ul li dd dt
h1 h2 h3 h4 h5 h6"""
_MEMBERS = {
    BLOCK | _SPECIAL | _CLOSES_P: f"{_SECTIONS} address div p hr xmp plaintext",
    BLOCK | _SPECIAL | _TABLE_PART: "caption colgroup col tbody thead tfoot tr td th",
    BLOCK: "br img table legend option optgroup textarea input select button",
    VOID: "area base basefont bgsound br col embed frame head hr img input link meta param source "
    "track wbr",
    RAW_TEXT: "script style title iframe noembed noframes textarea xmp plaintext",
    METADATA: "script style title iframe noembed noframes template datalist rp",
    ROOT: "html body",
    _FORMATTING: "a b big code em font i nobr s small strike strong tt u",
    _SPECIAL: "button noscript select",
    _SPECIAL | _SCOPE | _ITEM_SCOPE: "applet caption marquee object table td th template",
    _ITEM_SCOPE: f"{_SECTIONS} button select",
    _LIST: "ol ul",
    _HEADING: "h1 h2 h3 h4 h5 h6",
    _DEFINITION: "dd dt",
    _CELL: "td th",
    _ROW: "tr",
    _ROW_GROUP: "tbody thead tfoot",
    _TABLE: "table",
    CONTROL: "button select textarea",
    _UNNESTED: "a nobr button option",
}
_P, _LI, _BR = map(name_key, ("p", "li", "br"))
_NO_TAG = -1


def _categories() -> dict[str, int]:
    found: dict[str, int] = {}
    for categories, names in _MEMBERS.items():
        for name in names.split():
            found[name] = found.get(name, 0) | categories
    return found


CATEGORIES = keyword_table(_categories())
"""The categories of each tag. An invented tag has none, and behaves as `span` does."""


@subroutine
def make_room(stack: Stack, depth: int, tag: int, categories: int) -> tuple[int, bool]:
    """Close what a start tag closes. Return the new depth, and whether that breaks a word.

    The depth is -1 if the tag is to be ignored, as a cell is outside a table.
    """
    elements, breaks = stack[0], False
    if categories & _TABLE_PART:
        parents = _TABLE | (_ROW_GROUP if categories & (_ROW | _CELL) else 0)
        row = _find(elements, depth, _NO_TAG, parents | (_ROW if categories & _CELL else 0), 0)
        return row or -1, False
    row = _open_sibling(elements, depth, tag, categories)
    if row:
        depth, breaks = _close(stack, depth, row)
    row = _find(elements, depth, _P, 0, _SCOPE | CONTROL) if categories & _CLOSES_P else 0
    if row:
        depth, also_breaks = _close(stack, depth, row)
        breaks |= also_breaks
    if categories & elements[depth].categories & _HEADING:
        depth, breaks = depth - 1, breaks | elements[depth].breaks_words
    return min(depth, MAX_DEPTH - 1), breaks


@subroutine
def _open_sibling(elements: Any, depth: int, tag: int, categories: int) -> int:
    """The row of an element that cannot hold another of its kind, or 0."""
    if tag == _LI or categories & _DEFINITION:
        return _find(elements, depth, tag, categories & _DEFINITION, _ITEM_SCOPE)
    if categories & (_UNNESTED | _TABLE):
        return _find(elements, depth, tag, 0, _SCOPE)
    return 0


@subroutine
def place_element(stack: Stack, row: int, tag: int, categories: int) -> None:
    """Put an element whose own style is already in its row on the stack."""
    elements, styles = stack
    element, parent = elements[row], row - 1
    element.tag, element.categories, element.host = tag, categories, row
    # Whatever stands in a table but outside its cells is shown before the table.
    if categories & _HOLDS_CELLS:
        element.host = elements[parent].host
    if not categories & _TABLE_PART:
        parent = elements[parent].host
    compute(element, elements[parent], styles[row], categories & TABULAR != 0)


@subroutine
def end_element(stack: Stack, depth: int, tag: int, categories: int) -> tuple[int, bool]:
    """Follow an end tag. Return the new depth, and whether the tag breaks a word."""
    if categories & TABULAR:
        bounds = _TABLE
    elif categories & (_SPECIAL | _FORMATTING):
        bounds = _SCOPE | (_LIST if tag == _LI else 0) | (CONTROL if tag == _P else 0)
    else:
        bounds = _SPECIAL
    row = _find(stack[0], depth, tag, categories & _HEADING, bounds)
    if row and not categories & ROOT:
        return _close(stack, depth, row)
    return depth, (tag in (_P, _BR)) and not stack[0][depth].is_removed


@subroutine
def body_colour(elements: Any, depth: int) -> int:
    """The colour of the text of `body`, which lies at most within `html`."""
    row = 0
    while row < min(depth, 2) and elements[row + 1].categories & ROOT:
        row += 1
    colour: int = elements[row].colour
    return colour


@subroutine
def _find(elements: Any, depth: int, tag: int, categories: int, bounds: int) -> int:
    """The innermost row with a tag or of a category, or 0 if one of `bounds` comes first."""
    for row in range(depth, 0, -1):
        if elements[row].tag == tag or elements[row].categories & categories:
            return row
        if elements[row].categories & bounds:
            break
    return 0


@subroutine
def _close(stack: Stack, depth: int, row: int) -> tuple[int, bool]:
    """Close an element, and all within it but what outlasts it."""
    elements, styles = stack
    closed, breaks = elements[row].categories, elements[row].breaks_words
    outlasting = _FORMATTING | (_SPECIAL if closed & _FORMATTING else 0)
    if closed & (_SCOPE | _TABLE_PART):
        outlasting = 0
    for inner in range(row + 1, depth + 1):
        if elements[inner].categories & outlasting:
            for prop in range(styles.shape[1]):
                styles[row, prop] = styles[inner, prop]
            place_element(stack, row, elements[inner].tag, elements[inner].categories)
            row += 1
        else:
            breaks |= elements[inner].breaks_words
    return row - 1, breaks
