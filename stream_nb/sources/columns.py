"""The kinds of column. Each turns a run of cells into values, with None for a missing one."""

import math
import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any, TypeAlias

from stream_nb.sources.labels import parse_label
from stream_nb.sources.numbers import NOT_AVAILABLE, is_number, parse_number, shows_decimal_comma

Cells: TypeAlias = Sequence[str]
Converter: TypeAlias = Callable[[Cells], Sequence[Any]]

MISSING = ("", "?")
_CODE = re.compile(r"0\d+")
# Scripts that put no spaces between words: Thai, kana and Han. Two characters make about a word.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{1,2}|[^\W\d]+")


class CellError(Exception):
    """A cell that does not fit its column. `{column}` in the message stands for its name."""

    def __init__(self, cell: str, message: str) -> None:
        self.cell = cell
        self.message = message


def by_value(convert: Callable[[str], Any]) -> Converter:
    """A converter that looks at each distinct cell of a run once."""

    def converter(cells: Cells) -> list[Any]:
        values = {cell: convert(cell) for cell in dict.fromkeys(cells)}
        return list(map(values.__getitem__, cells))

    return converter


def word(cell: str) -> str | None:
    """A cell as a category or a text."""
    cell = cell.strip()
    return None if cell in MISSING else cell


def moment(cell: str) -> float:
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


class Labels:
    """Reads one file's label cells, and stops at a class that is spelled in two ways."""

    _REMEMBERED = 10_000

    def __init__(self, any_spelling: bool) -> None:
        self._any_spelling = any_spelling
        self._spellings: dict[str, str] = {}

    def __call__(self, cell: str) -> str | int | bool | None:
        text = word(cell)
        label = None if text is None else parse_label(text)
        if isinstance(label, str) and not self._any_spelling:
            first = self._spellings.get(label.casefold(), label)
            if first != label:
                raise CellError(
                    cell,
                    f"was spelled {first!r} before. Spell it one way or, if these are two "
                    "classes, add --category {column}.",
                )
            if len(self._spellings) < self._REMEMBERED:
                self._spellings[label.casefold()] = label
        return label


class Numbers:
    """A column of numbers. `decimal_comma` is None until some cell shows which mark is in use."""

    def __init__(self, decimal_comma: bool | None) -> None:
        self._decimal_comma = decimal_comma
        self._one_by_one = by_value(self._number)

    def __call__(self, cells: Cells) -> Sequence[float | None]:
        if self._decimal_comma is None:
            self._decimal_comma = decimal_mark(cells)
        if not self._decimal_comma:
            try:
                numbers = list(map(float, cells))
            except ValueError:
                pass
            else:
                if math.isfinite(sum(numbers)):
                    return numbers
        return self._one_by_one(cells)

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

    A few words among many different numbers are slips, which `Numbers` reports. Among a few
    numbers (1, 2, 3, more) they show a category, and so do leading zeros.
    """
    values = {text for cell in set(cells) if (text := cell.strip()).lower() not in NOT_AVAILABLE}
    if not values:
        return None
    if any(map(_CODE.fullmatch, values)):
        return False
    numbers = {value for value in values if is_number(value)}
    words = len(values) - len(numbers)
    measured = len(numbers) >= 10 or any("." in value or "," in value for value in numbers)
    return not words or (measured and words * 4 <= len(numbers))


def holds_text(cells: Cells, words: float) -> bool:
    """Whether a column is free text: varied, and at least `words` long on average."""
    filled = [cell for cell in cells if word(cell)]
    if not filled:
        return False
    length = sum(len(_WORD.findall(cell[:1000])) for cell in filled) / len(filled)
    return length >= words and (len(set(filled)) * 2 > len(filled) or length >= 2 * words)


class Inferred:
    """A column that is numbers or categories, as the first of its cells that are filled show."""

    def __init__(self, decimal_comma: Callable[[Cells], bool | None]) -> None:
        self._decimal_comma = decimal_comma
        self._convert: Converter | None = None

    def __call__(self, cells: Cells) -> Sequence[Any]:
        if self._convert is None:
            numeric = holds_numbers(cells)
            if numeric is None and not any(map(word, cells)):
                return [None] * len(cells)
            numeric = numeric is not False
            self._convert = Numbers(self._decimal_comma(cells)) if numeric else by_value(word)
        return self._convert(cells)
