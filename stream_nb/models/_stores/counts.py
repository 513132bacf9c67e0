"""A table of counts by feature and class.

The count of row r for class c is `cells[r * stride + c]`, and a feature id's row is `id & mask`.

Named features get a row each, as wide as the classes. Hashed features share 2^22 rows with a stride
of 2 however many the classes, so from the third class on a row overlaps the next ones. Memory is
then fixed. Most words occur in few classes, so far fewer counts collide than in a table of the
same size with fewer, wider rows.
"""

from collections.abc import Collection
from copy import copy
from itertools import compress
from typing import Any, TypeAlias

import numpy as np
import xxhash

from stream_nb.examples import Bools, Floats, Ints
from stream_nb.jit import inline, prefetch
from stream_nb.limits import MAX_LIBRARY_CLASSES
from stream_nb.models._core.totals import VOCABULARY, Totals, add_clamped
from stream_nb.models._inputs.batches import Entries, Rows
from stream_nb.models._stores.vocabulary import (
    MAX_CELLS,
    Vocabulary,
    packed,
    resized,
    unpacked,
)
from stream_nb.storage.state import State

HASHED_CELLS = 2**23
MAX_FEATURES = 1_000_000
_EVERY_BIT = 2**32 - 1


CountStore: TypeAlias = tuple[Floats, Floats, int, int]
"""The cells, each row's total over the classes, the stride and the mask, as kernels take them."""


@inline
def prefetch_row(store: CountStore, ids: Ints, k: int, first: int, classes: int) -> None:
    """While at entry k, start fetching a later entry's total and its cells for some classes."""
    cells, feature_totals, stride, mask = store
    row = ids[min(k + 12, len(ids) - 1)] & mask
    prefetch(feature_totals, row)
    for c in range(first, first + classes, 8):
        prefetch(cells, row * stride + c)
    prefetch(cells, row * stride + first + classes - 1)


@inline
def add_count(store: CountStore, row: int, column: int, amount: float) -> tuple[float, int]:
    """Add a signed amount to a cell and to its row's total.

    Return the change to the cell, and 1 if the row got its first count or -1 if it lost its last.
    """
    cells, feature_totals, stride, _ = store
    before, was_seen = cells[row * stride + column], feature_totals[row] > 0
    cells[row * stride + column] = add_clamped(before, amount)
    amount = max(amount, -before)
    feature_totals[row] = add_clamped(feature_totals[row], amount)
    return amount, int(feature_totals[row] > 0) - int(was_seen)


@inline
def add_word(store: CountStore, scalars: Floats, row: int, c: int, amount: float) -> float:
    """Add to a word's count and keep the size of the vocabulary. Return the change to the count."""
    change, arrived = add_count(store, row, c, amount)
    scalars[VOCABULARY] += arrived
    return change


@inline
def count_words(
    rows: Rows, i: int, store: CountStore, totals: Totals, c: int, amount: float
) -> float:
    """Add `amount` times each value of row i to class c. Return the sum of the changes."""
    starts, ids, values = rows
    total = 0.0
    for k in range(starts[i], starts[i + 1]):
        prefetch_row(store, ids, k, c, 1)
        value = values[k] if len(values) else 1.0
        total += add_word(store, totals.scalars, ids[k] & store[3], c, amount * value)
    return total


class CountTable:
    """Counts by feature and class, and each feature's total over all classes.

    Features are named until the first hashed example is learned; from then on names are hashed
    too. Without `overlap`, hashed rows are as wide as the classes, and so fewer.
    """

    def __init__(self, max_features: int, overlap: bool = True, cells_per_class: int = 1) -> None:
        self._cells_per_class = cells_per_class
        self.max_features = max_features
        self.overlap = overlap
        self.vocabulary = Vocabulary()
        self.hashed = False
        self._set_stride(2)
        self.mask = _EVERY_BIT
        self.cells: Floats = np.zeros(self.stride)
        self.feature_totals: Floats = np.zeros(1)

    def store(self) -> CountStore:
        """The table as kernels take it."""
        return self.cells, self.feature_totals, self.stride, self.mask

    @property
    def fill(self) -> float:
        """The share of the names or hashed rows that is in use."""
        if self.hashed:
            return int(np.count_nonzero(self.feature_totals > 0)) / len(self.feature_totals)
        return self.vocabulary.size / self.cap

    def _set_stride(self, stride: int) -> None:
        self.stride = stride
        self.cap = min(self.max_features, MAX_CELLS // stride)
        """The most names that are kept."""

    def find(self, names: Collection[Any], learn: bool = False) -> Ints:
        """The id of each name. With `learn` new names get rows, whatever the cap."""
        if self.hashed:
            return np.fromiter(map(hash_name, names), np.uint32, len(names))
        if not learn:
            return self.vocabulary.find(names)
        ids = self.vocabulary.add(names)
        if self.vocabulary.size >= len(self.feature_totals):
            self._grow()
        return ids

    def names(self) -> list[Any]:
        """The features that have counts. A hashed feature is named by the number of its row."""
        if self.hashed:
            rows: list[int] = np.flatnonzero(self.feature_totals).tolist()
            return rows
        return list(compress(self.vocabulary, self.feature_totals[1:].tolist()))

    def rows_of(self, names: Collection[Any], classes: int) -> Floats:
        """A copy of each name's cells for so many classes. They are 0 for an unknown name."""
        rows = self.find(names).astype(np.int64)[:, None] & self.mask
        cells = self.cells[rows * self.stride + np.arange(classes * self._cells_per_class)]
        # Where hashed rows overlap, any count above the row's total belongs to a neighbour.
        return np.minimum(cells, self.feature_totals[rows]) if self.hashed else cells

    def find_entries(self, entries: Entries, actions: Ints) -> Ints | None:
        """The id of each entry, or None if learning several rows would pass the cap part-way."""
        if self.hashed:
            return self.find(entries.entry_names())
        ids = self.vocabulary.find_entries(entries, actions, self.cap if len(entries) > 1 else None)
        if self.vocabulary.size >= len(self.feature_totals):
            self._grow(0 if entries.codes is None else len(entries.names))
        return ids

    def _grow(self, expected: int = 0) -> None:
        """Make room ahead. Rows take no memory until they are written to."""
        size = self.vocabulary.size
        rows = max(size, min(max(2 * size, expected), self.cap)) + 16
        self.cells = resized(self.cells, rows * self.stride)
        self.feature_totals = resized(self.feature_totals, rows)

    def evict(self) -> bool:
        """If there are more names than the cap, drop the rarest. Return whether any went."""
        if self.vocabulary.size <= self.cap and not self.vocabulary.too_long:
            return False
        self.keep(self.vocabulary.commonest(self.feature_totals, self.cap))
        return True

    def keep(self, kept: Bools) -> None:
        """Drop the named rows that are not marked."""
        self.vocabulary = self.vocabulary.only(kept)
        self.cells = self.cells.reshape(-1, self.stride)[: len(kept)][kept].reshape(-1)
        self.feature_totals = self.feature_totals[: len(kept)][kept]

    def widen(self, classes: int) -> bool:
        """Make room for more classes. Return whether the cells moved."""
        width = classes * self._cells_per_class
        if width <= self.stride or (self.hashed and self.overlap):
            return False
        if self.hashed:
            self.lay_out_hashed(classes, self.stride)
            return True
        step = 2 ** max(width.bit_length() - 3, 1)
        stride = -(-width // step) * step
        if self.vocabulary.size > MAX_CELLS // stride:
            self.keep(self.vocabulary.commonest(self.feature_totals, MAX_CELLS // stride))
        self.feature_totals = resized(self.feature_totals, self.vocabulary.size + 1)
        table = resized(self.cells.reshape(-1, self.stride), len(self.feature_totals), stride)
        self.cells = table.reshape(-1)
        self._set_stride(stride)
        return True

    def lay_out_hashed(self, classes: int, classes_before: int) -> None:
        """Become a hashed table for so many classes, and keep the counts that there are."""
        stride = 2 if self.overlap else max(2, 1 << (classes - 1).bit_length())
        old = copy(self)
        self.vocabulary, self.hashed = Vocabulary(), True
        self._set_stride(stride)
        self.mask = HASHED_CELLS // stride - 1
        self.cells = np.zeros(HASHED_CELLS + MAX_LIBRARY_CLASSES)
        self.feature_totals = np.zeros(self.mask + 1)
        self.merge(old, np.arange(classes_before), 1.0)

    def merge(self, other: "CountTable", columns: Ints, factor: float) -> None:
        """Add another table's counts, times a factor. Its class c is `columns[c]` here.

        If the other is hashed, this one must be hashed too, and must have no more rows.
        """
        if other.hashed:
            theirs = np.flatnonzero(other.feature_totals != 0)
            ours = theirs & self.mask
        else:
            theirs = np.arange(1, other.vocabulary.size + 1)
            ours = self.find(list(other.vocabulary), learn=True).astype(np.int64) & self.mask
        np.add.at(self.feature_totals, ours, other.feature_totals[theirs] * factor)
        if other.hashed and other.overlap and (columns == np.arange(len(columns))).all():
            self.cells += other.cells * factor
            return
        for c, column in enumerate(columns.tolist()):
            counts = other.cells[theirs * other.stride + c]
            if other.hashed and other.overlap:  # A count above the row's total is a neighbour's.
                counts = np.minimum(counts, other.feature_totals[theirs])
            np.add.at(self.cells, ours * self.stride + column, counts * factor)

    def rescale(self, factor: float) -> None:
        """Multiply every count."""
        self.cells *= factor
        self.feature_totals *= factor

    def to_state(self) -> State:
        """The table as a state, whose size follows what was learned."""
        rows = len(self.feature_totals) if self.hashed else self.vocabulary.size + 1
        return {
            "names": None if self.hashed else list(self.vocabulary),
            "stride": self.stride,
            "cells": packed(self.cells if self.hashed else self.cells[: rows * self.stride]),
            "feature_totals": packed(self.feature_totals[:rows]),
        }

    def restore(self, state: State, classes: int) -> None:
        """Take over the counts of a state. Kernels check no bounds, so its shapes are checked."""
        self.hashed = state["names"] is None
        self.vocabulary = Vocabulary.from_json(state["names"] or [])
        self._set_stride(int(state["stride"]))
        self.cells, self.feature_totals = (
            unpacked(state["cells"]),
            unpacked(state["feature_totals"]),
        )
        self.mask = len(self.feature_totals) - 1 if self.hashed else _EVERY_BIT
        rows = HASHED_CELLS // self.stride if self.hashed else self.vocabulary.size + 1
        cells = rows * self.stride + self.hashed * MAX_LIBRARY_CLASSES
        narrow = self.stride < (
            2 if self.hashed and self.overlap else classes * self._cells_per_class
        )
        shapes = self.feature_totals.shape, self.cells.shape
        if narrow or self.stride % 2 or shapes != ((rows,), (cells,)):
            raise ValueError("the counts do not fit their features and classes")


def hash_name(name: Any) -> int:
    """An integer is taken for a hash already, so that `dict(tokens)` means what `tokens` does."""
    if isinstance(name, int | np.integer):
        return int(name) & _EVERY_BIT
    return xxhash.xxh32_intdigest(str(name).encode(errors="surrogatepass"))
