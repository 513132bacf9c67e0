"""The types that each field takes as they are, and those that can be turned into them."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

from stream_nb.engine.records.labels import parse_label
from stream_nb.engine.records.message import Label

_EXACT = 2**53
"""A float that is larger may be an integer that has been rounded."""


class FieldType(NamedTuple):
    description: str
    plain: tuple[type, ...]
    convert: Callable[[Any], Any]
    """For a value of another type. It gives None for a missing value, or raises ValueError."""


def _text(value: object) -> str:
    if type(value) is not bytes:
        raise ValueError
    return value.decode()


def _name(value: object) -> str | int | None:
    r"""
    >>> _name(b"T-7"), _name(b"\xca\xfe"), _name(7.0), _name("")
    ('T-7', 'cafe', 7, None)
    """
    if type(value) is str:
        return value or None
    if type(value) is bytes:
        try:
            text = value.decode()
        except UnicodeDecodeError:
            return value.hex()
        return text or None if text.isprintable() else value.hex()
    if isinstance(value, Decimal) and value == value.to_integral_value():
        return int(value) if abs(value) < _EXACT else f"{value:.0f}"
    if isinstance(value, float) and value.is_integer() and abs(value) < _EXACT:
        return int(value)
    raise ValueError


def _user(value: object) -> str | int | None:
    with suppress(ValueError):
        return _name(value)
    return None


def _label(classes: dict[str, str], value: object) -> Label | None:
    """Bytes have no type, so they get that of the class that is spelt so, or else a table's."""
    if type(value) is not bytes:
        return _name(value)
    text = value.decode().strip()
    return classes.get(text) or parse_label(text) if text else None


def _feature(value: object) -> str | int | float | None:
    if isinstance(value, float | Decimal):
        return None if math.isnan(value) else float(value)
    if type(value) is not bytes:
        raise ValueError
    return _name(value)


def _features(value: object) -> dict[str, Any] | None:
    if type(value) is not dict:
        raise ValueError
    kept = {name: it for name, it in value.items() if it is not None}
    return {
        name: it if type(it) in FEATURE.plain else _feature(it) for name, it in kept.items()
    } or None


def _refuse(value: object) -> None:
    raise ValueError


def label_type(classes: Sequence[Label]) -> FieldType:
    spelt = {label: label for label in classes if isinstance(label, str)}
    return FieldType("a string, an integer or a boolean", (int, bool), partial(_label, spelt))


ID = FieldType("a string or an integer", (int,), _name)
USER = ID._replace(convert=_user)
TEXT = FieldType("text in UTF-8", (str,), _text)
MAIL = FieldType("a string or bytes", (str, bytes), _refuse)
FEATURE = FieldType("a string, a number or a boolean", (str, int, bool), _feature)
FEATURES = FieldType("an object that is flat", (), _features)
