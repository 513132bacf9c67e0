"""Paths turned into functions that find a field in a record, and check its type."""

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from stream_nb.config.field_paths import FieldPath, parse_paths
from stream_nb.engine.records.mapping.field_types import FEATURE, TEXT, FieldType
from stream_nb.engine.records.record import BadRecordError, Reason, Record

Finder: TypeAlias = Callable[[Record, Any], Any]
"""Takes a record and its decoded value. It gives None if nothing is at the path."""
KeyReader: TypeAlias = Callable[[Record], Any]

_INDEX = re.compile(r"-?[0-9]{1,9}")
_NAMES = {
    str: "a string",
    bytes: "bytes",
    bool: "a boolean",
    dict: "an object",
    list: "a list",
}


class Items(list[Any]):
    """What a path with `*` finds."""


def finder(text: str, kind: FieldType, key_reader: Callable[[bool], KeyReader]) -> Finder:
    """`key_reader` is told whether a path leads into the key. Text and features may be Items."""
    plain, convert, takes_many = kind.plain, kind.convert, kind in (TEXT, FEATURE)

    def checked(found: Any) -> Any:
        if found is None or (type(found) in plain and found != ""):
            return found
        if takes_many and type(found) is Items:
            return Items(it for it in map(checked, found) if it is not None) or None
        try:
            return convert(found)
        except ValueError:
            raise _wrong_type(text, kind, found, takes_many) from None

    finders = [_finder(path, plain, checked, key_reader) for path in parse_paths(text)]
    if len(finders) == 1:
        return finders[0]
    return lambda *where: next((it for find in finders if (it := find(*where)) is not None), None)


def plain_keys(text: str) -> tuple[str, ...]:
    """The steps of a path that is no more than keys in the value, and otherwise none."""
    (root, steps), *alternatives = parse_paths(text)
    return () if alternatives or root != "value" or not _are_keys(steps) else tuple(map(str, steps))


def _are_keys(steps: Sequence[str | None]) -> bool:
    return not any(step is None or _INDEX.fullmatch(step) for step in steps)


def _finder(
    path: FieldPath,
    plain: tuple[type, ...],
    checked: Callable[[Any], Any],
    key_reader: Callable[[bool], KeyReader],
) -> Finder:
    root, steps = path
    if root == "header":
        name = str(steps[0])
        return lambda record, _: checked(dict(record.headers or ()).get(name))
    if root == "key":
        read_key = key_reader(bool(steps))
        if not steps:
            return lambda record, _: checked(read_key(record))
        return lambda record, _: checked(_walk(read_key(record), steps))
    if not _are_keys(steps):
        return lambda _, value: checked(_walk(value, steps))

    def find_by_keys(record: Record, found: Any) -> Any:
        """The usual case, at a third of the cost."""
        try:
            for step in steps:
                found = found[step]
        except (KeyError, TypeError):
            return None
        return found if type(found) in plain and found else checked(found)

    return find_by_keys


def _walk(found: Any, steps: Sequence[str | None]) -> Any:
    """
    >>> notes = {"notes": [{"by": "ann"}, {}, {"by": "bo"}]}
    >>> _walk(notes, ("notes", "-1", "by")), _walk(notes, ("notes", None, "by"))
    ('bo', ['ann', 'bo'])
    """
    for i, step in enumerate(steps):
        if step is None and type(found) in (list, dict):
            return _each(found if type(found) is list else found.values(), steps[i + 1 :])
        if type(found) is dict:
            found = found.get(step)
        elif type(found) is list and step and _INDEX.fullmatch(step):
            found = found[int(step)] if -len(found) <= int(step) < len(found) else None
        else:
            return None
    return found


def _each(items: Any, steps: Sequence[str | None]) -> Items | None:
    every = Items()
    for item in items:
        if (found := _walk(item, steps)) is not None:
            every += found if type(found) is Items else [found]
    return every or None


def _wrong_type(path: str, kind: FieldType, found: object, takes_many: bool) -> BadRecordError:
    name = _NAMES.get(list if type(found) is Items else type(found), "a number")
    detail = f"{path} is {name}, where {kind.description} is needed"
    if type(found) is list:
        detail += f": write {path}.0 for its first item" + takes_many * f", or {path}.* for all"
    return BadRecordError(Reason.BAD_FIELD, detail)
