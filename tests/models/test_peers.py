"""Agreement with scikit-learn and river on public data."""

import random
import re
from collections import Counter

import numpy as np
import pytest
from river import datasets, naive_bayes
from sklearn import naive_bayes as sklearn_bayes
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import OrdinalEncoder

import stream_nb
from stream_nb.models.protocol import LEARN
from tests.support.models import assert_agree, build, lessons, taught

WORD_MODELS = ["MultinomialNB", "BernoulliNB", "ComplementNB"]


def sms(data):
    lines = (data / "text/SMSSpamCollection").read_text("utf-8").splitlines()
    return [line.split("\t", 1)[::-1] for line in lines]


def newsgroups(data):
    paths = sorted((data / "20news-bydate-test").glob("*/*"))
    return [(path.read_text("latin-1"), path.parent.name) for path in paths]


def shuffled_table(data, name):
    text = (data / f"tables/{name}.arff").read_text("latin-1")
    lines = re.split("(?im)^@data", text)[1].splitlines()
    rows = [line.replace("'", "").split(",") for line in lines if line and line[0] != "%"]
    random.Random(0).shuffle(rows)
    return [({i: v for i, v in enumerate(row[:-1]) if v != "?"}, row[-1]) for row in rows]


def assert_matches(model, peer, table, peers_table):
    order = np.argsort(model.classes)
    expected = peer.predict_proba(peers_table)
    np.testing.assert_allclose(
        model.predict_proba_many(table)[:, order], expected, rtol=0, atol=1e-9
    )


@pytest.mark.parametrize("corpus", [sms, newsgroups])
def test_word_models_agree_with_scikit_learn(data, corpus):
    texts, labels = zip(*corpus(data), strict=True)
    words = CountVectorizer()
    train, test = words.fit_transform(texts), words.transform(text[:300] for text in texts[::9])
    for name in WORD_MODELS:
        model, peer = getattr(stream_nb, name)(), getattr(sklearn_bayes, name)()
        model.learn_many(train, labels)
        peer.fit(train, labels)
        assert_matches(model, peer, test, test)
        assert_matches(model, peer, train[::20], train[::20])


def test_categorical_agrees_with_scikit_learn_on_nursery(data):
    rows, labels = zip(*shuffled_table(data, "nursery"), strict=True)
    codes = OrdinalEncoder(dtype=int).fit_transform([list(x.values()) for x in rows])
    peer = sklearn_bayes.CategoricalNB().fit(codes, labels)
    for table in rows, codes:
        model = stream_nb.CategoricalNB()
        model.learn_many(table, labels)
        assert_matches(model, peer, table, codes)


def test_gaussian_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=500)
    table = rng.normal(labels[:, None], [1, 2, 300], (500, 3))
    model = stream_nb.GaussianNB()
    model.learn_many(table, labels)
    assert_matches(
        model, sklearn_bayes.GaussianNB(var_smoothing=0).fit(table, labels), table, table
    )


@pytest.mark.parametrize("name", [*WORD_MODELS, "CategoricalNB", "GaussianNB"])
def test_models_agree_with_river_where_all_features_were_seen(name):
    if name in WORD_MODELS:
        words = [random.Random(i).choices("abcdefghijklmnop", k=6) for i in range(300)]
        pairs = [(Counter(text), min(text)) for text in words]
    else:
        pairs = list(datasets.Phishing().take(300))
    model = getattr(stream_nb, name)()
    peer = getattr(naive_bayes, name)()
    for x, y in pairs:
        peer.learn_one(x, y)
    # river adds 1e-9 to each of Bernoulli's probabilities and of the Gaussian densities.
    tolerance = 1e-6 if name in ("BernoulliNB", "GaussianNB") else 1e-9
    assert_agree(taught(model, pairs), peer, [x for x, _ in pairs[:40]], tolerance)


@pytest.mark.parametrize("table", ["nursery", "mushroom"])
def test_aode_and_tan_beat_the_naive_model(data, table):
    rows, labels = zip(*shuffled_table(data, table), strict=True)

    def accuracy(kind):
        model = build(kind)
        targets = [model.add_class(label) for label in labels]
        trace = model.run(rows, lessons([LEARN] * len(rows), targets))
        return (np.nan_to_num(trace.log_proba, nan=-np.inf).argmax(axis=1) == targets).mean()

    assert min(accuracy("aode"), accuracy("tan")) > accuracy("categorical") + 0.01
