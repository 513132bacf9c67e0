"""The types that each field takes as they are, and those that can be turned into them."""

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
    """For "" or a value of another type. It gives None if that is missing, or raises ValueError."""


def _empty(value: object) -> str | None:
    """An empty string is a missing value, and anything else that comes here has a wrong type."""
    if value != "":
        raise ValueError
    return None


def _text(value: object) -> str:
    if type(value) is bytes:
        return value.decode()
    return _empty(value) or ""


def _name(value: object) -> str | int | None:
    r"""
    >>> _name(b"T-7"), _name(b"\xca\xfe"), _name(7.0), _name("")
    ('T-7', 'cafe', 7, None)
    """
    if type(value) is bytes:
        try:
            text = value.decode()
        except UnicodeDecodeError:
            return value.hex()
        return value.hex() if "\0" in text else text or None
    if isinstance(value, Decimal) and value == value.to_integral_value():
        return int(value) if abs(value) < _EXACT else f"{value:.0f}"
    if isinstance(value, float) and value.is_integer() and abs(value) < _EXACT:
        return int(value)
    return _empty(value)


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
    if isinstance(value, Decimal):
        return float(value)
    return _name(value) if type(value) is bytes else _text(value)


def _features(value: object) -> dict[str, Any] | None:
    if type(value) is not dict:
        raise ValueError
    kept = {name: it for name, it in value.items() if it is not None}
    flat = {name: it if type(it) in FEATURE.plain else _feature(it) for name, it in kept.items()}
    return flat or None


def label_type(classes: Sequence[Label]) -> FieldType:
    spelt = {label: label for label in classes if isinstance(label, str)}
    return FieldType("a string, an integer or a boolean", (str, int, bool), partial(_label, spelt))


ID = FieldType("a string or an integer", (str, int), _name)
USER = ID._replace(convert=_user)
TEXT = FieldType("text in UTF-8", (str,), _text)
MAIL = FieldType("a string or bytes", (str, bytes), _empty)
FEATURE = FieldType("a string, a number or a boolean", (float, str, int, bool), _feature)
FEATURES = FieldType("an object that is flat", (), _features)
