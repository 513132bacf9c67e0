import pytest
from pytest import approx
from river import datasets, evaluate, linear_model, metrics, naive_bayes, preprocessing

from stream_nb.evaluation.scorecard import Scorecard, log_proba_one


def logistic():
    return preprocessing.StandardScaler() | linear_model.LogisticRegression()


@pytest.mark.parametrize(
    ("model", "dataset"),
    [(naive_bayes.GaussianNB, datasets.Bananas), (logistic, datasets.Phishing)],
)
def test_any_river_classifier_scores_as_under_progressive_validation(model, dataset):
    rows = list(dataset().take(1200))
    rivers = metrics.Accuracy() + metrics.CohenKappa() + metrics.MacroF1()
    evaluate.progressive_val_score(rows, model(), rivers)
    got = Scorecard().test_then_train(model(), rows).cumulative
    assert [got.accuracy, got.kappa, got.macro_f1] == approx(rivers.get())


def test_unlabeled_events_lower_coverage_and_are_not_learned():
    model = naive_bayes.MultinomialNB()
    rows = [({"a": 1}, None), ({"a": 1}, "x"), ({"a": 1}, None), ({"a": 1}, "x")]
    got = Scorecard().test_then_train(model, rows)
    assert (got.classes, got.events, got.scored, got.cumulative.coverage) == (("x",), 4, 1, 0.5)
    assert model.class_counts == {"x": 2}


def test_log_odds_survive_probabilities_that_underflow():
    model = naive_bayes.MultinomialNB()
    model.learn_one({"cheap": 9}, "spam")
    model.learn_one({"lunch": 9}, "ham")
    assert model.predict_proba_one({"cheap": 1000})["ham"] == 0
    assert log_proba_one(model, {"cheap": 1000}) == approx({"spam": 0, "ham": -2302.585})
