"""Exact names for the rows of a table of counts, and the tables' growth and storage."""

from collections.abc import Collection, Iterable
from itertools import compress, repeat
from typing import Any

import numpy as np

from stream_nb.examples import Bools, Floats, Ints
from stream_nb.models.batches import Entries
from stream_nb.models.protocol import LEARN
from stream_nb.state import State

MAX_CELLS = 2**24
"""No table of named rows holds more numbers than this (128 MB), however many the classes."""
MAX_CHARACTERS = 2**26
"""Nor are its names, all together, longer than this."""

_UNKNOWN = repeat(0)


class Vocabulary:
    """Numbers the names from 1. Row 0 stands for every other name, and never gets a count."""

    def __init__(self, names: Iterable[Any] = ()) -> None:
        self.rows: dict[Any, int] = {}
        self._characters = 0
        self.add(names)

    def __len__(self) -> int:
        return len(self.rows)

    def find(self, names: Collection[Any]) -> Ints:
        """The row of each name."""
        return np.fromiter(map(self.rows.get, names, _UNKNOWN), np.uint32, len(names))

    def add(self, names: Iterable[Any]) -> None:
        """Give a row to each name that has none."""
        rows = self.rows
        for name in names:
            if name not in rows:
                rows[name] = len(rows) + 1
                self._characters += _length(name)

    def find_entries(self, entries: Entries) -> Ints:
        """The row of each entry."""
        if entries.codes is None:
            return self.find(entries.names)
        if len(entries.names) > len(entries.codes):
            return self.find(entries.names_at(np.arange(len(entries.codes))))
        return self.find(entries.names)[entries.codes]

    def newcomers(self, entries: Entries, rows: Ints, actions: Ints) -> list[Any]:
        """The names, in order, that learning a batch would add, given its entries' rows."""
        if rows.all():
            return []
        learning = np.repeat(actions == LEARN, np.diff(entries.starts))
        return list(dict.fromkeys(entries.names_at(np.flatnonzero(learning & (rows == 0)))))

    def fill_in(self, entries: Entries, rows: Ints) -> None:
        """Look again for the entries that had no row."""
        places = np.flatnonzero(rows == 0)
        rows[places] = self.find(entries.names_at(places))

    def exceeds(self, cap: int, newcomers: Collection[Any] = ()) -> bool:
        """Whether there are too many names, or too long, or would be with some more."""
        characters = self._characters + sum(map(_length, newcomers))
        return len(self.rows) + len(newcomers) > cap or characters > MAX_CHARACTERS

    def commonest(self, mass: Floats, cap: int) -> Bools:
        """Mark row 0 and the heaviest rows, up to 3/4 of the limits. Of equals, the newest stay."""
        order = np.argsort(mass[1 : len(self) + 1], kind="stable")[::-1][: cap * 3 // 4]
        lengths = np.fromiter(map(_length, self.rows), np.int64, len(self))
        kept = np.zeros(len(self) + 1, np.bool_)
        kept[order[lengths[order].cumsum() <= MAX_CHARACTERS * 3 // 4] + 1] = kept[0] = True
        return kept

    def only(self, kept: Bools) -> "Vocabulary":
        """The vocabulary of the marked rows."""
        return Vocabulary(compress(self.rows, kept[1:].tolist()))

    @classmethod
    def from_json(cls, names: list[Any]) -> "Vocabulary":
        """Read `list(vocabulary.rows)` back."""
        return cls(map(hashable, names))


def _length(name: Any) -> int:
    if isinstance(name, str):
        return len(name)
    return sum(map(_length, name)) if isinstance(name, tuple) else 0


def hashable(name: Any) -> Any:
    """A name as it was before JSON made lists of its tuples."""
    return tuple(map(hashable, name)) if isinstance(name, list) else name


def resized(table: Any, *shape: int) -> Any:
    """A copy of a table with its first axes cut, or padded with zeros, to the given lengths."""
    copy = np.zeros(shape + table.shape[len(shape) :], table.dtype)
    shared = tuple(slice(min(pair)) for pair in zip(shape, table.shape, strict=False))
    copy[shared] = table[shared]
    return copy


def room_for(rows: int) -> int:
    """How many rows to allot, so that growth is rare and little is wasted."""
    return rows + rows // 4 + 16


def packed(table: Floats) -> State:
    """A table as a state, which holds only the cells that are not zero if they are few."""
    cells = table.reshape(-1)
    filled = cells != 0
    if 3 * np.count_nonzero(filled) > 2 * len(cells):
        return {"shape": list(table.shape), "values": cells}
    places = np.flatnonzero(filled)
    return {"shape": list(table.shape), "values": cells[places], "at": places.astype(np.uint32)}


def unpacked(state: State) -> Floats:
    """Read a packed table into memory of its own."""
    table = np.zeros(state["shape"])
    table.reshape(-1)[state.get("at", slice(None))] = state["values"]
    return table
