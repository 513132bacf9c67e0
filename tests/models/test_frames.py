"""The `_many` methods on each kind of frame and matrix."""

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from stream_nb import CategoricalNB, GaussianNB, MixedNB, MultinomialNB
from stream_nb.errors import BadExampleError
from tests.support.models import KINDS, WORD_KINDS, assert_agree, build, stored, stream, taught

LIBRARIES = {
    "pandas": (pd.DataFrame, pd.Series),
    "nullable pandas": (lambda columns: pd.DataFrame(columns).convert_dtypes(), pd.Series),
    "polars": (lambda columns: pl.DataFrame(columns, strict=False), pl.Series),
    "arrow": (pa.table, lambda values: pa.chunked_array([values])),
}


def columns_of(rows):
    return {name: [x.get(name) for x in rows] for name in sorted({n for x in rows for n in x})}


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("kind", KINDS)
def test_a_frame_with_gaps_equals_its_rows(kind, library):
    frame, series = LIBRARIES[library]
    pairs = stream(kind, 30, labels=(3, 1, 2))
    rows, labels = map(list, zip(*pairs, strict=True))
    table, model = frame(columns_of(rows)), build(kind)
    model.learn_many(table, series(labels), series([2.0] * 30))
    assert_agree(model, taught(build(kind), pairs, 2), rows)
    proba = model.predict_proba_many(table)
    assert type(proba) is type(table)
    for x, row in zip(rows, nw.from_native(proba).rows(named=True), strict=True):
        assert {int(c): p for c, p in row.items()} == pytest.approx(model.predict_proba_one(x))
    predicted = nw.from_native(model.predict_many(table), series_only=True).to_list()
    assert predicted == [model.predict_one(x) for x in rows]


@pytest.mark.parametrize(
    "matrix", [np.array, sparse.csr_array, sparse.csc_matrix, sparse.coo_array]
)
@pytest.mark.parametrize("kind", [*WORD_KINDS, "gaussian", "categorical", "aode"])
def test_a_matrix_equals_its_rows(kind, matrix):
    rng = np.random.default_rng(0)
    cells, labels = rng.poisson(0.7, (40, 6)), rng.integers(2, size=40)
    rows = [dict(enumerate(row)) for row in cells.tolist()]
    model, one = build(kind), taught(build(kind), zip(rows, labels, strict=True))
    model.learn_many(matrix(cells), labels)
    expected = [list(one.joint_log_likelihood(x).values()) for x in rows]
    np.testing.assert_allclose(model.joint_log_likelihood_many(matrix(cells)), expected)


def test_matrices_and_dicts_can_take_turns_past_the_cap():
    cells = sparse.random_array((90, 200), density=0.03, format="csr", rng=0)
    rows = [{i: v for i, v in enumerate(row) if v} for row in cells.toarray().tolist()]
    pairs = list(zip(rows, [0, 1, 2] * 30, strict=True))
    model = MultinomialNB(max_features=100)
    model.learn_many(cells[:12], [0, 1, 2] * 4)
    taught(model, pairs[12:15])
    model.learn_many(cells[15:], [0, 1, 2] * 25)
    assert stored(model) == stored(taught(model.clone(), pairs))


def test_a_wide_sparse_pandas_frame_is_read_with_its_names():
    cells = sparse.csr_array([[2, 0, 1], [0, 3, 0]])
    table = pd.DataFrame.sparse.from_spmatrix(cells, columns=["a", "b", "c"])
    model = MultinomialNB()
    model.learn_many(table, ["x", "y"])
    one = taught(MultinomialNB(), [({"a": 2, "c": 1}, "x"), ({"b": 3}, "y")])
    assert_agree(model, one, [{"a": 1}, {"b": 1, "c": 2}])


@pytest.mark.parametrize("library", LIBRARIES)
def test_each_column_is_read_as_its_values_would_be(library):
    columns = {
        "code": [1, 2, 2, 7],
        "flag": [True, False, True, True],
        "text": ["1.5", "2", None, "8"],
        "size": [1, 5, 2, 9],
    }
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    many = MixedNB(categorical=["code"], numeric=["text"])
    one = taught(many.clone(), zip(rows, "xyxy", strict=True))
    many.learn_many(LIBRARIES[library][0](columns), list("xyxy"))
    assert_agree(many, one, [{name: value} for x in rows for name, value in x.items()])


def test_pandas_keeps_its_index_and_the_labels_types():
    table = pd.DataFrame({"a": pd.Categorical(["p", "q", None])}, index=[7, 5, 9])
    model = CategoricalNB()
    assert model.predict_many(table).tolist() == [None] * 3
    assert model.predict_proba_many(table).shape == (3, 0)
    model.learn_many(table, pd.Series([True, False, None]))
    assert model.predict_many(table).to_dict() == {7: True, 5: False, 9: True}
    assert model.predict_proba_many(table).columns.tolist() == [True, False]
    assert model.predict_proba_many(table[:0]).shape == (0, 2)


@pytest.mark.parametrize("model", [MultinomialNB(), GaussianNB(), CategoricalNB()])
@pytest.mark.parametrize(
    ("table", "y", "message"),
    [
        (pd.DataFrame({"a": [1, np.inf]}), [0, 1], "feature 'a'"),
        (pd.DataFrame({"a": [1, [2]]}), [0, 1], "feature 'a'"),
        (pd.DataFrame({"a": [1, 2]}), [0], "2 rows but 1 labels"),
        (np.ones((2, 1)), np.ones((2, 1)), "one string, number or boolean for each row"),
        ({"a": 1}, [0], "must be a data frame"),
    ],
)
def test_a_bad_batch_is_refused_whole(model, table, y, message):
    with pytest.raises(BadExampleError, match=message):
        model.learn_many(table, y)
    assert stored(model) == stored(model.clone())
