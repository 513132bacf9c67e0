"""The kinds of column. Each turns a run of cells into values, with None for a missing one."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypeAlias

from stream_nb.engine.records.labels import parse_label
from stream_nb.sources.tables.numbers import (
    NOT_AVAILABLE,
    is_number,
    parse_number,
    parse_plain,
    shows_decimal_comma,
)

Cells: TypeAlias = Sequence[str]
Converter: TypeAlias = Callable[[Cells], Sequence[Any]]
Warn: TypeAlias = Callable[[str], None]
"""Tells the user something about one column. `{column}` in the message stands for its name."""

MISSING = ("", "?")
_NO_LABEL = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"})
_FEW_CLASSES, _MOST_CLASSES = 5, 20
_CODE = re.compile(r"0\d+")
# Scripts that put no spaces between words: Thai, kana and Han. Two characters make about a word.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{1,2}|[^\W\d]+")


@dataclass(eq=False)
class CellError(Exception):
    """A cell that does not fit its column. `{column}` in the message stands for its name."""

    cell: str
    message: str


class Quoted(str):
    """A quoted cell such as `'?'`, which is a value. Without its quotes it would be missing."""


def by_value(convert: Callable[[str], Any]) -> Converter:
    """A converter that looks at each distinct cell of a run once."""

    def converter(cells: Cells) -> list[Any]:
        values = {cell: convert(cell) for cell in dict.fromkeys(cells)}
        return list(map(values.__getitem__, cells))

    return converter


def cell_text(cell: str) -> str | None:
    """A cell as a category or a text."""
    if type(cell) is Quoted:
        return cell[1:-1]
    cell = cell.strip()
    return None if cell in MISSING else cell


cell_texts = by_value(cell_text)


def parse_time(cell: str) -> float:
    """A cell of the time column."""
    cell = cell.strip()
    if (number := parse_number(cell, "," in cell)) is not None:
        return number
    try:
        time = datetime.fromisoformat(cell)
    except ValueError:
        raise CellError(
            cell, "is not a time. Write a number, or a date such as 2024-01-31 09:30."
        ) from None
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


class Spellings:
    """Notices words that differ only in case, in width, by outer blanks or by a full stop."""

    _REMEMBERED = 10_000

    def __init__(self) -> None:
        self._first: dict[str, str] = {}

    def other(self, text: str) -> str | None:
        key = unicodedata.normalize("NFKC", text[:100]).casefold().strip().rstrip(".")
        if len(self._first) < self._REMEMBERED and len(text) <= 100:
            self._first.setdefault(key, text)
        first = self._first.get(key, text)
        return None if first == text else first

    def require_one(self, label: str, cell: str | None = None) -> None:
        """Refuse a second spelling of a class."""
        if other := self.other(label):
            raise CellError(
                cell or label,
                f"was spelled {other!r} before. Spell it one way or, if these are two classes, "
                "add --category {column}.",
            )


def literal_label(cell: str) -> str | int | bool | None:
    """A label cell, with no check for a missing label or a second spelling."""
    text = cell_text(cell)
    return None if text is None else parse_label(text)


def checked_label(spellings: Spellings, warn: Warn, cell: str) -> str | int | bool | None:
    """A label cell. A second spelling would make up a class, so it stops the reading."""
    label = literal_label(cell)
    if not isinstance(label, str):
        return label
    if label.lower() in _NO_LABEL:
        warn(f"has {label!r}, read as no label. If it is a class, add --category {{column}}.")
        return None
    spellings.require_one(label, cell)
    return label


def _category(spellings: Spellings, warn: Warn, cell: str) -> str | None:
    text = cell_text(cell)
    if text and (other := spellings.other(text)):
        remedy = "If they are one, spell it one way."
        warn(f"has both {other!r} and {text!r}, read as two categories. {remedy}")
    return text


class Numbers:
    """A column of numbers. `decimal_comma` is None until some cell shows which mark is in use."""

    def __init__(self, decimal_comma: bool | None) -> None:
        self._decimal_comma = decimal_comma
        self._one_by_one = by_value(self._number)

    def __call__(self, cells: Cells) -> Sequence[float | None]:
        if self._decimal_comma is None:
            self._decimal_comma = decimal_mark(cells)
        return parse_plain(cells, bool(self._decimal_comma)) or self._one_by_one(cells)

    def _number(self, cell: str) -> float | None:
        text = cell.strip()
        if text.lower() in NOT_AVAILABLE:
            return None
        number = parse_number(text, bool(self._decimal_comma))
        if number is None and is_number(text):
            raise CellError(cell, "has the other decimal mark. Use one mark for the whole column.")
        if number is None:
            raise CellError(
                cell,
                "is not a finite number. Correct or empty the cell, "
                "or add --category {column} or --drop {column}.",
            )
        if self._decimal_comma is None and "," in text:
            raise CellError(
                cell, "can be read in two ways. Add --decimal-comma or --decimal-point."
            )
        return number


def decimal_mark(cells: Cells) -> bool | None:
    """Whether these cells show a decimal comma, a decimal point, or neither."""
    joined = "".join(cells)
    if "." not in joined and "," not in joined:
        return None
    return shows_decimal_comma(map(str.strip, cells))


def holds_numbers(cells: Cells) -> bool | None:
    """Whether a column is numeric, or None if all these cells are missing.

    A few words among many different numbers are mistakes, which `Numbers` reports. Among a
    few numbers (1, 2, 3, more) they show a category, and so do leading zeros.
    """
    if parse_plain(cells, decimal_comma=False):
        return True
    values = {text for cell in set(cells) if (text := cell.strip()).lower() not in NOT_AVAILABLE}
    if not values:
        return None
    if any(map(_CODE.fullmatch, values)):
        return False
    numbers = {value for value in values if is_number(value)}
    others = len(values) - len(numbers)
    measured = len(numbers) >= 10 or any("." in value or "," in value for value in numbers)
    return not others or (measured and others * 4 <= len(numbers))


def signs_of_measurement(cells: Cells) -> int:
    """How many of two signs show that numbers are not classes: fractions, and great variety."""
    filled = [text for cell in cells if (text := cell.strip()).lower() not in NOT_AVAILABLE]
    values = set(filled)
    if not all(map(is_number, values)):
        return 0
    numbers = {parse_number(text, "," in text) or 0.0 for text in values}
    is_varied = len(numbers) > _MOST_CLASSES or len(numbers) > max(len(filled) / 2, _FEW_CLASSES)
    return is_varied + any(not number.is_integer() for number in numbers)


def holds_text(cells: Cells, length: float) -> bool:
    """Whether a column is free text: varied, and at least `length` words long on average."""
    filled = [cell for cell in cells if cell_text(cell)]
    if not filled:
        return False
    mean = sum(len(_WORD.findall(cell[:1000])) for cell in filled) / len(filled)
    return mean >= length and (len(set(filled)) * 2 > len(filled) or mean >= 2 * length)


class Inferred:
    """A column that is numbers or categories, as the first of its cells that are filled show."""

    def __init__(self, decimal_comma: Callable[[Cells], bool | None], warn: Warn) -> None:
        self._decimal_comma = decimal_comma
        self._warn = warn
        self._convert: Converter | None = None

    def __call__(self, cells: Cells) -> Sequence[Any]:
        if self._convert is None:
            if not any(map(cell_text, cells)):
                return [None] * len(cells)
            self._convert = self._choose(cells)
        return self._convert(cells)

    def _choose(self, cells: Cells) -> Converter:
        if holds_numbers(cells) is not False:
            return Numbers(self._decimal_comma(cells))
        filled = list(filter(None, map(cell_text, cells)))
        odd = {text for text in set(filled) if not is_number(text) or _CODE.fullmatch(text)}
        mistakes = [text for text in filled if text in odd]
        if len(mistakes) * 2 <= len(filled):
            self._warn(
                f"has {mistakes[0][:60]!r} among numbers, so it is read as categories. "
                "Correct that cell, or confirm with --category {column}."
            )
        return by_value(partial(_category, Spellings(), self._warn))
