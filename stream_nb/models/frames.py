"""Data frames and matrices, in and out of the `_many` methods."""

from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from stream_nb.errors import BadExampleError
from stream_nb.examples import Example, Floats, HashedRows, Ints
from stream_nb.models import checks
from stream_nb.models.batches import Entries


class Table:
    """A two-dimensional array, whose columns are named by their positions."""

    def __init__(self, data: Any) -> None:
        self.data = data
        self.names: Sequence[Any] = range(data.shape[1])

    def __len__(self) -> int:
        return int(self.data.shape[0])

    def numbers(self) -> Floats | None:
        """All the cells as floats, NaN where missing, or None if some column is not numeric."""
        return np.asarray(self.data, np.float64) if self.data.dtype.kind in "biuf" else None

    def nonzero(self) -> Entries | None:
        """The cells that are not zero, or None if some column is not numeric."""
        if (cells := self.numbers()) is None:
            return None
        rows, columns = np.nonzero(cells != 0)
        starts = np.searchsorted(rows, np.arange(len(cells) + 1))
        return Entries(starts, self.names, columns, cells[rows, columns])

    def dicts(self) -> list[Example]:
        """The rows, one by one."""
        return [dict(zip(self.names, row, strict=True)) for row in self.data.tolist()]


class Sparse(Table):
    """A scipy sparse matrix."""

    def numbers(self) -> Floats | None:
        return Table(self.data.toarray()).numbers()

    def nonzero(self) -> Entries:
        matrix = self.data.tocsr()
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        starts, values = matrix.indptr.astype(np.int64), matrix.data.astype(np.float64)
        return Entries(starts, self.names, matrix.indices, values)

    def dicts(self) -> list[Example]:
        return Table(self.data.toarray()).dicts()


class Frame(Table):
    """A pandas, polars or arrow frame."""

    def __init__(self, data: Any) -> None:
        self.data = nw.from_native(data, eager_only=True)
        self.names = self.data.columns

    def numbers(self) -> Floats | None:
        if not all(kind.is_numeric() for kind in self.data.schema.values()):
            return None
        if self.data.implementation.is_pandas_like():
            return np.asarray(self.data.to_native().to_numpy(np.float64, na_value=np.nan))
        return np.asarray(self.data.to_numpy(), np.float64)

    def dicts(self) -> list[Example]:
        columns = [self.data.get_column(name).to_list() for name in self.names]
        rows = zip(*columns, strict=True) if columns else [()] * len(self)
        return [dict(zip(self.names, row, strict=True)) for row in rows]


def read(X: Any) -> Table | HashedRows | Sequence[Example]:
    """Recognise what was given to a `_many` method."""
    if isinstance(X, list | tuple | HashedRows):
        return X
    if isinstance(X, np.ndarray) and X.ndim == 2:
        return Table(X)
    if hasattr(X, "tocsr"):
        return Sparse(X)
    try:
        return Frame(X)
    except TypeError:
        raise BadExampleError(
            f"X must be a data frame, a matrix or a list of dicts, not {type(X).__name__}"
        ) from None


def _listed(column: Any, what: str, rows: int) -> list[Any]:
    convert = getattr(column, "to_pylist", None) or getattr(column, "tolist", None)
    values = convert() if convert else list(column)
    if len(values) != rows:
        raise BadExampleError(f"there are {rows} rows but {len(values)} {what}")
    return values


def labels(y: Any, rows: int) -> tuple[list[Any], Ints]:
    """The distinct labels, None standing for missing ones, and each row's place among them."""
    given = _listed(y, "labels", rows)
    try:
        places = {label: place for place, label in enumerate(dict.fromkeys(given))}
    except TypeError:
        raise BadExampleError("y must hold one string, number or boolean for each row") from None
    return [*map(checks.label, places)], np.fromiter(map(places.get, given), np.int64, rows)


def weights(w: Any, rows: int) -> Floats:
    """Each row's weight, from None, one number or a column."""
    if w is None or np.isscalar(w):
        return np.full(rows, 1.0 if w is None else checks.weight(w))
    return np.fromiter(map(checks.weight, _listed(w, "weights", rows)), np.float64, rows)


def write_columns(names: list[Any], cells: Floats, like: Any) -> Any:
    """A frame of the kind that was given, or else the array itself."""
    if not isinstance(like, Frame):
        return cells
    library = nw.get_native_namespace(like.data)
    if like.data.implementation.is_pandas_like():
        return library.DataFrame(cells, like.data.to_native().index, names, copy=False)
    return nw.from_dict(
        dict(zip(map(str, names), cells.T, strict=True)), backend=library
    ).to_native()


def write_labels(names: list[Any], chosen: Ints, like: Any) -> Any:
    """A series of the kind of frame that was given, or else an array."""
    alike = len(set(map(type, names))) == 1 and not isinstance(names[0], str)
    values = np.array(names, None if alike else object)[chosen]
    if not isinstance(like, Frame):
        return values
    library = nw.get_native_namespace(like.data)
    if like.data.implementation.is_pandas_like():
        return library.Series(values, like.data.to_native().index)
    return nw.new_series("", values.tolist(), backend=library).to_native()
