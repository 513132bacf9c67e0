"""Models that have learned before `evaluate` meets them."""

import copy
import sys
from types import SimpleNamespace

import pytest
from pytest import approx
from river import linear_model, naive_bayes, preprocessing
from sklearn.metrics import roc_auc_score

from stream_nb import GaussianNB, MultinomialNB, TextFeatures
from stream_nb.config.settings import FeatureSettings
from stream_nb.engine.records.redaction import Redactor
from stream_nb.errors import UserError
from stream_nb.storage import model_files
from tests.support.evaluating import (
    drifting_rows,
    evaluate,
    printed,
    texts,
    write_lines,
    write_table,
)
from tests.support.streams import Stream

ROWS = list(drifting_rows(300, ("ham", "spam")))
EARLIER, LATER = ROWS[:200], ROWS[200:]


def trained(model, pairs):
    for x, y in pairs:
        model.learn_one(x, y)
    return model


def accuracy(model, pairs, learns):
    model, right = copy.deepcopy(model), 0
    for x, y in pairs:
        right += model.predict_one(x) == y
        if learns:
            model.learn_one(x, y)
    return right / len(pairs)


@pytest.fixture
def importable(monkeypatch):
    def name(model):
        monkeypatch.setitem(sys.modules, "mine", SimpleNamespace(model=model))
        return "mine:model"

    return name


@pytest.fixture
def later(tmp_path, monkeypatch):
    """The later rows, to be decided by the likeliest class."""
    monkeypatch.setenv("STREAM_NB_DECISION__LOSS", '{"ham": {"spam": 1}}')
    return write_table(tmp_path / "later.csv", LATER)


def assert_scored_as(model, pairs, source, name):
    (learning,) = evaluate(source, "--model", name)
    (frozen,) = evaluate(source, "--model", name, "--label-share", 0)
    for result, learns in ((learning, True), (frozen["all_events"], False)):
        assert result["scored"] == len(pairs)
        assert result["accuracy"] == approx(accuracy(model, pairs, learns))


@pytest.mark.parametrize("kind", [GaussianNB, naive_bayes.GaussianNB])
def test_an_instance_keeps_its_training_and_is_not_changed(kind, later, importable):
    model = trained(kind(), EARLIER)
    assert_scored_as(model, LATER, later, importable(model))
    assert model.class_counts.total() == len(EARLIER)


@pytest.mark.parametrize("first", ["ham", "spam"])
@pytest.mark.parametrize("names", [("ham", "spam"), (0, 1), (False, True), ("no", "yes")])
def test_a_trained_binary_model_keeps_its_positive_class(first, names, tmp_path, importable):
    model = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    trained(model, [(x, y == "spam") for x, y in EARLIER])
    pairs = [(x, y == "spam") for x, y in LATER[[y for _, y in LATER].index(first) :]]
    events = [{"features": x, "label": names[y]} for x, y in pairs]
    source = write_lines(tmp_path / "in.jsonl", events)
    (result,) = evaluate(source, "--model", importable(model), "--label-share", 0)
    assert result["all_events"]["scored"] == len(pairs)
    expected = roc_auc_score(
        [y for _, y in pairs], [model.predict_proba_one(x)[True] for x, _ in pairs]
    )
    assert result["all_events"]["roc_auc"] == approx(expected, abs=0.002)


def test_a_saved_model_goes_on_from_where_it_was(later, tmp_path):
    model = trained(GaussianNB(), EARLIER)
    model.save(path := tmp_path / "my (best) model.snb")
    assert_scored_as(model, LATER, later, path)
    assert "Accuracy" in printed(later, "--model", path, "--label-share", 0)
    (held_out,) = evaluate(later, "--model", path, "--holdout", 99, "--repeats", 2)
    assert held_out["accuracy"] == approx(accuracy(model, LATER, learns=False), abs=0.03)


def test_an_export_and_a_pipeline_bring_their_feature_settings(tmp_path, importable):
    events = list(texts(300))
    pairs = [(event["text"], event["label"]) for event in events]
    pipeline = trained(TextFeatures(seed=7) | MultinomialNB(), pairs[:200])
    stream = Stream(features__seed=7)
    stream.send(*events[:200])
    model_files.write(export := tmp_path / "export", stream.engine.predictor.classifier.to_state())
    source = write_lines(tmp_path / "in.jsonl", events[200:])
    assert_scored_as(pipeline, pairs[200:], source, export)
    assert_scored_as(pipeline, pairs[200:], source, importable(pipeline))


def test_a_pipeline_can_read_its_text_from_a_column_of_a_table(tmp_path, importable):
    pairs = [({"body": event["text"]}, event["label"]) for event in texts(300)]
    pipeline = trained(TextFeatures(on="body") | MultinomialNB(), pairs[:200])
    events = [{"features": x, "label": y} for x, y in pairs[200:]]
    source = write_lines(tmp_path / "in.jsonl", events)
    assert_scored_as(pipeline, pairs[200:], source, importable(pipeline))


def test_mistakes_with_a_models_file_are_named(later, tmp_path):
    trained(GaussianNB(), EARLIER).save(path := tmp_path / "model.snb")
    for options, cause in [
        (("--model", later), "not in stream-nb's state format"),
        (("--model", tmp_path / "absent"), "there is no file"),
        (("--model", "absent.snb"), "a saved model"),
        (("--model", path, "--predictions", path), "would be overwritten"),
    ]:
        with pytest.raises(UserError, match=cause):
            evaluate(later, *options)


def test_a_users_own_classifier_takes_events_that_were_stored_as_hashes(tmp_path, importable):
    redactor, model = Redactor("hashes", FeatureSettings()), importable(naive_bayes.MultinomialNB())
    clear = write_lines(tmp_path / "clear.jsonl", texts(50))
    hashed = write_lines(tmp_path / "hashed.jsonl", map(redactor.record, texts(50)))
    assert evaluate(hashed, "--model", model) == evaluate(clear, "--model", model)
