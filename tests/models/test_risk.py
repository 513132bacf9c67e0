import math

import numpy as np
import polars as pl
import pytest
from river import linear_model, preprocessing

from stream_nb import CategoricalNB, GaussianNB, MinimumRisk
from stream_nb.errors import UserError
from stream_nb.examples import NO_CLASS
from stream_nb.models import risk
from tests.support.models import stream, taught


def test_classes_are_matched_as_toml_would_name_them():
    loss = {"true": {"7": 9}, 7: {"ham": 0.5, "absent": 3}, "ham": {"ham": -1}}
    costs = risk.cost_matrix(loss, [True, 7, "ham"])
    assert costs.tolist() == [[0, 9, 1], [1, 0, 0.5], [1, 1, -1]]


def test_a_class_not_yet_known_is_never_decided():
    costs = np.array([[0, 1, 0], [9, 0, 0], [1, 1, 0]])
    log_proba = np.log([[0.8, 0.2, math.nan], [0.99, 0.01, math.nan], [math.nan] * 3])
    decided, unsure = risk.decide(log_proba, costs, 0.5)
    assert decided.tolist() == [1, 0, NO_CLASS]
    assert unsure.tolist() == [True, False, True]
    assert not risk.decide(log_proba, costs, None)[1].any()


def test_a_batch_with_no_classes_gets_no_decision():
    decided, _ = risk.decide(np.empty((2, 0)), risk.cost_matrix({}, []), None)
    assert decided.tolist() == [NO_CLASS] * 2


def test_unsure_is_decided_where_every_class_risks_more():
    model = MinimumRisk(CategoricalNB(), unsure_cost=0.2, unsure_label="ask")
    assert model.predict_one({}) is None
    taught(model, [({"a": "p"}, "ham"), ({"a": "q"}, "spam")] * 9)
    assert [model.predict_one(x) for x in ({"a": "p"}, {})] == ["ham", "ask"]


@pytest.mark.parametrize("batch", [list, pl.DataFrame])
def test_a_batch_is_decided_as_its_rows_are(batch):
    pairs = stream("gaussian", 60, labels=(5, 3))
    model = MinimumRisk(GaussianNB(), {5: {3: 3}}, unsure_cost=0.6)
    rows = [x for x, _ in pairs]
    assert list(model.predict_many(batch(rows))) == [None] * 60
    model.learn_many(batch(rows), [y for _, y in pairs])
    decisions = [model.predict_one(x) for x in rows]
    assert set(decisions) == {5, 3, None}
    assert list(model.predict_many(batch(rows))) == decisions


def test_any_river_pipeline_can_be_wrapped():
    pipeline = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    model = MinimumRisk(pipeline, {False: {True: 1000}})
    taught(model, [({"n": 1.0}, True), ({"n": -1.0}, False)] * 20)
    assert (pipeline.predict_one({"n": 1.0}), model.predict_one({"n": 1.0})) == (True, False)


def test_the_losses_are_saved_with_the_model(tmp_path):
    model = taught(MinimumRisk(GaussianNB(), {5: {3: 9}}, 0.7), stream("gaussian", 20, 0, (5, 3)))
    model.save(tmp_path / "model")
    loaded = MinimumRisk.load(tmp_path / "model")
    assert repr(loaded) == repr(model)
    assert loaded.risk_one({"n": 1}) == model.risk_one({"n": 1})
    assert GaussianNB.load(tmp_path / "model").clock == 20


@pytest.mark.parametrize("loss", [[[0, 1], [1, 0]], {"ham": 9}, {"ham": {"spam": math.nan}}])
def test_a_malformed_loss_is_refused(loss):
    with pytest.raises(UserError, match="loss"):
        MinimumRisk(GaussianNB(), loss)
