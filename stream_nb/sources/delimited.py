"""CSV and its kin: finding the separator and the header, and checking the shape of each row."""

import csv
import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any

from stream_nb.errors import UserError
from stream_nb.sources.columns import holds_text
from stream_nb.sources.labels import parse_label
from stream_nb.sources.numbers import is_number
from stream_nb.sources.options import Options
from stream_nb.sources.roles import LABEL_NAMES, Header
from stream_nb.sources.streams import MAX_RECORD, Stream, problem
from stream_nb.sources.table import Block, Table, block_sizes

log = logging.getLogger(__name__)

_SEPARATORS = "\t;,|"
_MOST_TITLE_ROWS = 30


@dataclass(frozen=True, slots=True)
class _Dialect:
    separator: str
    quoted: bool = True

    def reader(self, lines: Iterable[str], strict: bool = True) -> Any:
        return csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=strict,
        )


class _Attempt:
    """The head of a file as one dialect sees it."""

    def __init__(self, dialect: _Dialect, lines: list[str], label_names: set[str]) -> None:
        self.dialect = dialect
        self.rows: list[list[str]] = list(dialect.reader(lines, strict=False))
        widths = Counter(len(row) for row in self.rows if _filled(row) > 1)
        self.width, fitting = max(widths.items(), key=lambda item: item[::-1], default=(1, 0))
        self.share = fitting / max(sum(1 for row in self.rows if _filled(row)), 1)
        named = [
            i
            for i, row in enumerate(self.rows[:_MOST_TITLE_ROWS])
            if _filled(row) > 1 and label_names & {cell.strip().casefold() for cell in row}
        ]
        self.named = max(named, key=lambda i: _filled(self.rows[i]), default=None)

    def first_row(self) -> int:
        """Where the table starts. A title leaves most cells empty."""
        if self.named is not None:
            return self.named
        return next(i for i, row in enumerate(self.rows) if _filled(row) >= min(self.width, 2))


def read_delimited(stream: Stream, options: Options) -> Table:
    """Parse CSV, TSV and the like."""
    csv.field_size_limit(MAX_RECORD)
    best = _best_attempt(stream, options)
    start = best.first_row()
    top = best.rows[start]
    below = [row for row in best.rows[start + 1 :] if len(row) == len(top)]
    has_header = options.header
    if has_header is None:
        has_header = best.named is not None or not _is_data(top, below)
    if has_header:
        header = Header(stream.name, [cell.strip() for cell in top])
    else:
        names = [str(i + 1) for i in range(len(top))]
        header = Header(stream.name, names, _label_beside_text([top, *below]))
    reader = best.dialect.reader(chain.from_iterable(stream.lines(options.encoding)))
    if any(_filled(row) > 1 for row in best.rows[:start]):
        log.warning("%s: taking what is above row %d for a title.", stream.name, start + 1)
    blocks = _blocks(stream.name, reader, start + has_header, len(top), top if has_header else [])
    return Table(header, blocks)


def _best_attempt(stream: Stream, options: Options) -> _Attempt:
    lines = stream.head_lines(options.encoding)[:1000]
    names = {options.label_column.casefold()} if options.label_column else set(LABEL_NAMES)
    names = set() if options.header is False else {name for name in names if not name.isdecimal()}
    attempts = [
        _Attempt(_Dialect(separator, separator != "\t" or _quotes_cells(lines)), lines, names)
        for separator in _SEPARATORS
        if any(separator in line for line in lines)
    ]
    best = max(attempts, key=lambda it: (it.named is not None, round(it.share, 1)), default=None)
    if best is not None and (best.named is not None or best.share > 0.5):
        return best
    if not options.need_labels and len(lines) > 1 and _is_text_name(lines[0], options):
        return _Attempt(_Dialect("\t", _quotes_cells(lines)), lines, names)
    next(stream.lines(options.encoding))  # A wrong encoding is the likelier cause: report it first.
    raise UserError(
        f"{stream.name} is not mail, JSON Lines, ARFF or a table with commas, semicolons, tabs "
        "or bars between its columns. If it is one plain text, add --format text."
    )


def _is_text_name(line: str, options: Options) -> bool:
    """Whether a line is the header of a table with a single column."""
    return line.strip().casefold() in {"text", *map(str.casefold, options.text_columns)}


def _quotes_cells(lines: list[str]) -> bool:
    """Spreadsheets quote cells in TSV as in CSV; most other programs write quotes as they come."""
    if not any(line.startswith('"') or '\t"' in line for line in lines):
        return False
    reader = _Dialect("\t").reader(lines)
    try:
        rows = sum(1 for _ in reader)
    except csv.Error:
        if reader.line_num < len(lines):
            return False
        rows = 0
    return rows == len(lines) or len({line.count("\t") for line in lines if line.strip()}) > 1


def _is_data(top: list[str], below: list[list[str]]) -> bool:
    """A header's names are no numbers, and do not come again in their columns."""
    if top in below and not any(map(is_number, top)) and below.count(top) * 20 < len(below):
        return False
    like_data = [
        is_number(cell.strip())
        or parse_label(cell) in ("spam", "ham")
        or any(row[i] == cell for row in below)
        for i, cell in enumerate(top)
        if cell.strip()
    ]
    return sum(like_data) * 2 >= len(like_data)


def _label_beside_text(rows: list[list[str]]) -> int | None:
    """In a table of two columns, one of them text, the other is the label."""
    text = [holds_text(cells[:200], words=1.5) for cells in zip(*rows, strict=True)]
    return text.index(False) if sorted(text) == [False, True] else None


def _blocks(name: str, reader: Any, skip: int, width: int, header: list[str]) -> Iterator[Block]:
    for _ in range(skip):
        with suppress(csv.Error):  # A title is free to use quotes as it likes.
            next(reader)
    for size in block_sizes(width):
        rows: list[list[str]] = []
        line = partial(_line, reader.line_num + 1, rows)
        try:
            rows.extend(islice(reader, size))
        except csv.Error as error:
            raise problem(
                name,
                line(len(rows)),
                f"a quoted cell does not end properly ({error}). "
                'Close the quote, and write "" for a quote within the cell.',
            ) from None
        if not rows:
            return
        block = Block(rows, line)
        if set(map(len, rows)) != {width} or not all(map(any, rows)) or header in rows:
            block = _tidy(name, block, width, header)
        if block.rows:
            yield block


def _tidy(name: str, block: Block, width: int, header: list[str]) -> Block:
    """Leave out empty rows, and the header where files were joined."""
    kept = [i for i, row in enumerate(block.rows) if _filled(row) and row != header]
    for i in kept:
        row = block.rows[i]
        if len(row) < width - _unnamed_at_end(header) or _filled(row[width:]):
            raise problem(
                name,
                block.line(i),
                f"expected {width} cells, found {len(row)}. Give the row a cell for each column, "
                "put quotes around a cell that holds the separator, or delete the line.",
            )
    rows = [(block.rows[i] + [""] * width)[:width] for i in kept]
    return Block(rows, lambda i: block.line(kept[i]))


def _unnamed_at_end(header: list[str]) -> int:
    return next((i for i, name in enumerate(reversed(header)) if name.strip()), 0)


def _line(first: int, rows: list[list[str]], index: int) -> int:
    return first + index + sum(cell.count("\n") for row in rows[:index] for cell in row)


def _filled(row: list[str]) -> int:
    return sum(1 for cell in row if cell.strip())
