"""Data frames and matrices, in and out of the `_many` methods."""

from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from stream_nb.errors import BadExampleError
from stream_nb.examples import Example, Floats, HashedRows, Ints
from stream_nb.models import checks
from stream_nb.models.batches import Entries
from stream_nb.models.vocabulary import MAX_CELLS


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
        return Entries(starts, self.names, columns.copy(), cells[rows, columns])

    def column(self, place: int) -> Any:
        """A column, as an array or a list."""
        return self.data[:, place]

    def distinct(self, place: int) -> tuple[list[Any], Ints]:
        """Values that include all of a column's, and each row's place among them."""
        column = self.column(place)
        if isinstance(column, np.ndarray) and column.dtype.kind == "i" and len(column):
            low, high = int(column.min()), int(column.max())
            if high - low < len(column):
                return list(range(low, high + 1)), column.astype(np.int64) - low
        values = _listed(column)
        try:
            return _factorised(values)
        except TypeError:
            return values, np.arange(len(values))

    def dicts(self) -> list[Example]:
        """The rows, one by one."""
        columns = [_listed(self.column(place)) for place in range(len(self.names))]
        rows = zip(*columns, strict=True) if columns else [()] * len(self)
        return [dict(zip(self.names, row, strict=True)) for row in rows]


class Sparse(Table):
    """A scipy sparse matrix."""

    def numbers(self) -> Floats | None:
        return Table(self.data.toarray()).numbers()

    def nonzero(self) -> Entries:
        matrix = self.data.tocsr()
        starts, values = matrix.indptr.astype(np.int64), matrix.data.astype(np.float64)
        if len(self.names) > MAX_CELLS:  # Too many columns to keep a place for each.
            return Entries(starts, matrix.indices.tolist(), None, values)
        columns = matrix.indices.astype(np.int64)
        if not 0 <= columns.min(initial=0) <= columns.max(initial=-1) + 1 <= len(self.names):
            raise BadExampleError("the sparse matrix has entries outside its columns")
        return Entries(starts, self.names, columns, values)

    def column(self, place: int) -> Any:
        return self.data.tocsc()[:, [place]].toarray().ravel()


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

    def column(self, place: int) -> Any:
        return self.data.get_column(self.names[place]).to_list()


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


def _listed(column: Any) -> list[Any]:
    for method in "to_pylist", "to_list", "tolist":
        if hasattr(column, method):
            column = getattr(column, method)()
    return column if isinstance(column, list) else list(column)


def _factorised(values: list[Any]) -> tuple[list[Any], Ints]:
    places = {value: place for place, value in enumerate(dict.fromkeys(values))}
    return list(places), np.fromiter(map(places.get, values), np.int64, len(values))


def _for_each_row(column: Any, what: str, rows: int) -> list[Any]:
    values = _listed(column)
    if len(values) != rows:
        raise BadExampleError(f"there are {rows} rows but {len(values)} {what}")
    return values


def labels(y: Any, rows: int) -> tuple[list[Any], Ints]:
    """The distinct labels, None standing for missing ones, and each row's place among them."""
    try:
        distinct, places = _factorised(_for_each_row(y, "labels", rows))
    except TypeError:
        raise BadExampleError("y must hold one string, number or boolean for each row") from None
    return [*map(checks.label, distinct)], places


def weights(w: Any, rows: int) -> Floats:
    """Each row's weight, from None, one number or a column."""
    if w is None or np.isscalar(w):
        return np.full(rows, 1.0 if w is None else checks.weight(w))
    return np.fromiter(map(checks.weight, _for_each_row(w, "weights", rows)), np.float64, rows)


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
