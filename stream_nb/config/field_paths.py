"""The spelling of a path to a field in another team's record."""

import re
from typing import Literal, NamedTuple

_STEP = r'(?:\.|^)"([^"]*)"|(?:\.|^)([^."\[\]|]+)|\[(-?[0-9]+|\*)\]'
_ALTERNATIVE = re.compile(r'(?:^|(?<=\|))(?:"[^"]*"|[^|])*')
_SPELLING = "write keys joined by dots, @key or @header.NAME"


class FieldPath(NamedTuple):
    root: Literal["value", "key", "header"]
    steps: tuple[str | None, ...]
    """Keys, or indexes in a list. None is every item of a list. A header has just its name."""


def parse_paths(text: str) -> list[FieldPath]:
    """The alternatives that a path is made of. Raises ValueError.

    >>> [it.steps for it in parse_paths('$.notes[0].body | tags.* | @key."a.b"')]
    [('notes', '0', 'body'), ('tags', None), ('a.b',)]
    """
    return [_parse(part.strip()) for part in _ALTERNATIVE.findall(text)]


def _parse(text: str) -> FieldPath:
    first, _, rest = text.partition(".")
    if first == "@header" and rest:
        return FieldPath("header", (rest.strip('"'),))
    if first == "@header" or not re.fullmatch(f"(?:{_STEP})+", text):
        raise ValueError(f"{text!r} is no path: {_SPELLING}")
    steps = [
        None if "*" in (bare, index) else quoted or bare or index
        for quoted, bare, index in re.findall(_STEP, text)
    ]
    is_root = first in ("@key", "@value", "$")
    return FieldPath("key" if first == "@key" else "value", tuple(steps[is_root:]))
