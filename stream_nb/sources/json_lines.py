"""JSON Lines, passed on as bytes and checked for mistakes that would silently spoil a model.

A line that is malformed is left for the engine to dead-letter.
"""

import codecs
import json
import logging
import shlex
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import Any

import orjson

from stream_nb.engine.records.message import MAX_LABEL_LENGTH, encode
from stream_nb.sources.options import Options
from stream_nb.sources.streams import Stream, line_error, undecodable
from stream_nb.sources.tables.columns import CellError, Spellings, holds_numbers

log = logging.getLogger(__name__)

_SAMPLED_VALUES = 2000
_SAMPLED_LENGTH = 100
_MOST_WARNINGS = 5


def read_json_lines(stream: Stream, options: Options) -> Iterator[bytes]:
    """Each line that is not blank."""
    categories = {name.casefold() for name in options.category_columns}
    checks_labels = options.need_labels and "label" not in categories
    require_one_spelling = lru_cache(maxsize=256)(Spellings().require_one)
    sample = _FeatureSample(stream.name, categories)
    for number, raw in enumerate(_lines(stream, options.encoding), 1):
        if not (line := raw.removeprefix(codecs.BOM_UTF8).strip()):
            continue
        line, fields = _parsed(line)
        if options.mapping:
            fields = options.mapping(line, fields)
            line = encode(fields)
        if checks_labels and type(label := fields.get("label")) is str:
            try:
                require_one_spelling(label[:MAX_LABEL_LENGTH])
            except CellError as error:
                message = error.message.replace("{column}", "label")
                raise line_error(stream.name, number, f"label {label[:60]!r} {message}") from None
        if sample.room > 0 and type(features := fields.get("features")) is dict:
            sample.add(features)
        yield line
    sample.warn()


def _lines(stream: Stream, encoding: str) -> Iterator[bytes]:
    """The lines in UTF-8. Bad bytes after the first line are left for the engine to dead-letter."""
    ends_in_cr = b"\r" in stream.head and b"\n" not in stream.head
    if ends_in_cr or not codecs.lookup(encoding).name.startswith("utf-8"):
        return map(str.encode, stream.lines(encoding))
    try:
        first = stream.body.readline().decode()
    except UnicodeError as error:
        raise undecodable(stream.name, error, 1, encoding) from error
    return chain([first.encode()], stream.body)


def _parsed(line: bytes) -> tuple[bytes, dict[str, Any]]:
    """The line to pass on, and its fields if it has any."""
    try:
        fields = orjson.loads(line)
    except orjson.JSONDecodeError:
        if b"NaN" not in line:
            return line, {}
        try:
            # Python writes a missing number as NaN, which is not JSON. It means null.
            fields = json.loads(line.decode(), parse_constant=_null_if_nan)
            line = json.dumps(fields, ensure_ascii=False, allow_nan=False).encode()
        except (ValueError, RecursionError):
            return line, {}
    return line, fields if type(fields) is dict else {}


def _null_if_nan(constant: str) -> float | None:
    return None if constant == "NaN" else float(constant)


class _FeatureSample:
    """Warns of features whose first values hold strings that are probably not meant as they stand.

    The strings stay as they are, because that is how JSON marks a category such as a postcode, and
    because the service reads the same record that way from any other producer.
    """

    def __init__(self, source: str, categories: set[str]) -> None:
        self._source, self._categories = source, categories
        self._values: defaultdict[str, list[str | float]] = defaultdict(list)
        self.room = _SAMPLED_VALUES

    def add(self, features: dict[str, Any]) -> None:
        for name, value in features.items():
            if type(value) in (str, int, float) and name.casefold() not in self._categories:
                self._values[name].append(value[:_SAMPLED_LENGTH] if type(value) is str else value)
        self.room -= len(features)
        if self.room <= 0:
            self.warn()

    def warn(self) -> None:
        mistakes = [
            (name, mistake)
            for name, values in self._values.items()
            if (mistake := _likely_mistake(values))
        ]
        self._values.clear()
        for name, mistake in mistakes[:_MOST_WARNINGS]:
            confirm = f"confirm with --category {shlex.quote(name)}"
            log.warning("%s: feature %r %s, or %s.", self._source, name, mistake, confirm)


def _likely_mistake(values: list[str | float]) -> str | None:
    """Describe numbers in quotes, or a category spelled in two ways, if the values have any."""
    strings = [value for value in values if isinstance(value, str)]
    if strings and holds_numbers(list(map(str, values))):
        return (
            f"holds numbers, but {strings[0]!r} is in quotes and so is a category. "
            "Write numbers without quotes and a missing one as null"
        )
    spellings = Spellings()
    for text in dict.fromkeys(strings):
        if other := spellings.other(text):
            return f"has both {other!r} and {text!r}, read as two categories. Spell it one way"
    return None
