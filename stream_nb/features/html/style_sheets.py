"""The rules of a document's style sheets, as far as their selectors are simple.

A selector is simple if it is `*`, a tag, a class, an id, or a tag with one class or id. The rules
are a hash table, with a row for each selector: its style, and then its key.
"""

from stream_nb.examples import Ints
from stream_nb.features.html import tags
from stream_nb.features.html.css_syntax import (
    BY_CLASS,
    BY_ID,
    BY_TAG,
    PLACE,
    read_declarations,
    trim,
    trimmed_key,
)
from stream_nb.features.html.css_values import PROPERTIES
from stream_nb.features.keywords import digit_value, extend_key, find, name_key, read_key
from stream_nb.jit import subroutine

_KEY = len(PROPERTIES)
RULES_SHAPE = (2048, _KEY + 1)
_MAX_PROBES = 16

_OPEN, _CLOSE, _SEMICOLON, _COMMA, _AT, _DOT, _HASH, _STAR, _DASH, _UNDERSCORE = b"{};,@.#*-_"
_BETWEEN_RULES = tuple(b" <!->}")
_FOR_SCREENS = tuple(name_key(f"@media {media}") for media in ("screen", "all", "only screen"))


@subroutine
def clear_rules(rules: Ints) -> None:
    for row in range(len(rules)):
        rules[row, _KEY] = 0


@subroutine
def read_rules(css: Ints, end: int, place: int, rules: Ints, style: Ints) -> None:
    """Add the rules of a sheet that stands at `place` in its document. `style` is scratch space."""
    at = 0
    while at < end:
        if css[at] in _BETWEEN_RULES:
            at += 1
            continue
        start = at
        while at < end and css[at] != _OPEN and not (css[at] == _SEMICOLON and css[start] == _AT):
            at += 1
        if at == end or css[at] == _SEMICOLON or trimmed_key(css, start, at) in _FOR_SCREENS:
            at += 1
            continue
        stop = _block_end(css, at, end)
        if css[start] != _AT:
            for prop in range(_KEY):
                style[prop] = 0
            read_declarations(css, at + 1, stop, (place + 1) * PLACE, style)
            _add_rule(css, start, at, style, rules)
        at = stop + 1


@subroutine
def _block_end(css: Ints, at: int, end: int) -> int:
    depth = 0
    for place in range(at, end):
        depth += (css[place] == _OPEN) - (css[place] == _CLOSE)
        if depth == 0:
            return place
    return end


@subroutine
def _add_rule(css: Ints, at: int, end: int, style: Ints, rules: Ints) -> None:
    """Give a style to each simple selector of a list."""
    while at < end:
        comma = find(css, at, end, _COMMA)
        start, stop = trim(css, at, comma)
        key, specificity = _selector(css, start, stop)
        at, row = comma + 1, _row(rules, key)
        if key and row >= 0:
            for prop in range(_KEY):
                earlier = rules[row, prop] if rules[row, _KEY] else 0
                rules[row, prop] = max(earlier, style[prop] and style[prop] + specificity)
            rules[row, _KEY] = key


@subroutine
def _selector(css: Ints, start: int, end: int) -> tuple[int, int]:
    """A selector's key and specificity. The key is 0 unless the selector is simple."""
    if start == end:
        return 0, 0
    start += css[start] == _STAR
    mark = _name_end(css, start, end)
    tag, specificity = read_key(css, start, mark), BY_TAG * (mark > start)
    if mark == end:
        return _key(tag, _STAR, 0), specificity
    if (css[mark] != _DOT and css[mark] != _HASH) or _name_end(css, mark + 1, end) < end:
        return 0, 0
    specificity += BY_CLASS if css[mark] == _DOT else BY_ID
    return _key(tag, css[mark] + 0, read_key(css, mark + 1, end)), specificity


@subroutine
def _name_end(css: Ints, at: int, end: int) -> int:
    while at < end and (
        digit_value(css[at]) < 36 or css[at] == _DASH or css[at] == _UNDERSCORE or css[at] > 127
    ):
        at += 1
    return at


@subroutine
def _key(tag: int, mark: int, name: int) -> int:
    return extend_key(extend_key(tag, mark), name)


@subroutine
def _row(rules: Ints, key: int) -> int:
    """The row that has a key or is free for it, or -1 if that part of the table is full."""
    for probe in range(_MAX_PROBES):
        row = ((key >> 40) + probe) % RULES_SHAPE[0]
        if rules[row, _KEY] == key or rules[row, _KEY] == 0:
            return row
    return -1


@subroutine
def apply_rules(data: Ints, tag: int, spans: Ints, rules: Ints, style: Ints) -> None:
    """Let the rules that select an element take their part in the cascade of its style."""
    _apply(rules, tag, _STAR, 0, style)
    if spans[tags.ID, 0]:
        _apply(rules, tag, _HASH, read_key(data, spans[tags.ID, 0], spans[tags.ID, 1]), style)
    at, end = spans[tags.CLASS, 0], spans[tags.CLASS, 1]
    while at < end:
        start = at = tags.skip_spaces(data, at, end)
        while at < end and not tags.is_space(data[at]):
            at += 1
        _apply(rules, tag, _DOT, read_key(data, start, at), style)


@subroutine
def _apply(rules: Ints, tag: int, mark: int, name: int, style: Ints) -> None:
    for key in (_key(0, mark, name), _key(tag, mark, name)):
        row = _row(rules, key)
        if row >= 0 and rules[row, _KEY]:
            for prop in range(_KEY):
                style[prop] = max(style[prop], rules[row, prop])
