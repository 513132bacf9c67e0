"""From a table's rows to events. Cells are converted a block at a time, column by column."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, count, repeat
from typing import Any

from stream_nb.errors import UserError
from stream_nb.sources import columns
from stream_nb.sources.columns import CellError, Cells, Converter, by_value
from stream_nb.sources.options import Options
from stream_nb.sources.roles import Header
from stream_nb.sources.streams import Event, problem


@dataclass(frozen=True, slots=True)
class Block:
    """Some rows, at least one, each as wide as the header. `line(i)` is where row i starts."""

    rows: list[list[str]]
    line: Callable[[int], int]


@dataclass(frozen=True, slots=True)
class Table:
    """What a format's parser finds. `declared` has the columns whose type the file states."""

    header: Header
    blocks: Iterator[Block]
    declared: Mapping[int, Converter] = field(default_factory=dict)


def block_sizes(width: int) -> Iterator[int]:
    """Rows to a block: many in the first, which shows the types, then few enough for the cache."""
    return chain([max(min(2000, 200_000 // width), 20)], repeat(max(min(256, 20_000 // width), 1)))


def events(table: Table, options: Options, prefix: str) -> Iterator[Event]:
    """An event for each row, named by `prefix` and the row's number."""
    first = next(table.blocks, None)
    if first is None:
        return iter(())
    rows = _Rows(table, options, list(zip(*first.rows, strict=True)), prefix)
    return chain.from_iterable(map(rows.events, chain([first], table.blocks)))


class _Rows:
    def __init__(self, table: Table, options: Options, sample: list[Cells], prefix: str) -> None:
        self._header = table.header
        self._options = options
        self._prefix = prefix
        self._numbers = count(1)
        self._roles = roles = table.header.roles(options, sample, table.declared)
        self._names = [table.header.names[i] for i in roles.features]
        for name, times in Counter(self._names).items():
            if times > 1:
                raise UserError(f"{table.header.source} has two columns {name!r}. Rename one.")
        self._marks = {columns.decimal_mark(sample[i][:200]) for i in roles.features} - {None}
        self._converters: dict[int, Converter] = {
            **{i: columns.Inferred(self._decimal_comma) for i in roles.features},
            **table.declared,
            **dict.fromkeys([*roles.text, *roles.categories], by_value(columns.word)),
        }
        any_spelling = roles.label in roles.categories or roles.label in table.declared
        self._labels = by_value(columns.Labels(any_spelling))
        self._label_is_declared = roles.label in table.declared

    def _decimal_comma(self, cells: Cells) -> bool | None:
        """The user's word, else the column's own evidence, else that of the other columns."""
        others = next(iter(self._marks)) if len(self._marks) == 1 else None
        answers = (self._options.decimal_comma, columns.decimal_mark(cells), others)
        return next((answer for answer in answers if answer is not None), None)

    def events(self, block: Block) -> list[Event]:
        cells = list(zip(*block.rows, strict=True))

        def values(column: int, convert: Converter | None = None) -> Sequence[Any]:
            try:
                return (convert or self._converters[column])(cells[column])
            except CellError as error:
                line = block.line(cells[column].index(error.cell))
                raise self._explain(error, column, line) from None

        roles, prefix = self._roles, self._prefix
        if roles.text:
            key, payloads = "text", _texts([values(i) for i in roles.text])
        else:
            key, payloads = "features", _features(self._names, [values(i) for i in roles.features])
        events = [
            {"id": f"{prefix}{number}", key: payload}
            for payload, number in zip(payloads, self._numbers, strict=False)
        ]
        if roles.label is not None:
            if self._label_is_declared:
                values(roles.label)
            _add(events, "label", values(roles.label, self._labels))
        if roles.id is not None:
            _add(events, "id", values(roles.id, by_value(columns.word)))
        if roles.time is not None:
            _add(events, "time", values(roles.time, by_value(columns.moment)))
        return events

    def _explain(self, error: CellError, column: int, line: int) -> UserError:
        message = error.message.replace("{column}", self._header.argument(column))
        cell = f"{error.cell[:60]!r} in column {self._header.names[column]!r}"
        return problem(self._header.source, line, f"{cell} {message}")


def _texts(values: list[Sequence[str | None]]) -> Iterator[Any]:
    return ("\n".join(filter(None, parts)) for parts in zip(*values, strict=True))


def _features(names: list[str], values: list[Sequence[Any]]) -> Iterator[Any]:
    rows = list(map(dict, map(zip, repeat(names), zip(*values, strict=True))))
    for name, column in zip(names, values, strict=True):
        if None in column:
            for row in rows:
                if row[name] is None:
                    del row[name]
    return iter(rows)


def _add(events: list[Event], key: str, values: Sequence[Any]) -> None:
    for event, value in zip(events, values, strict=True):
        if value is not None:
            event[key] = value
