"""The models beside river's, one example at a time, and scikit-learn's, in batches."""

import csv
import random
import re
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd
from river import naive_bayes as river_bayes
from sklearn import naive_bayes as sklearn_bayes
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import OrdinalEncoder

import stream_nb
from benchmarks.support.harness import compare, cpu, data, figure, table
from stream_nb.models.protocol import LEARN, RowActions

BATCH = 1000
WORD_MODELS = ("MultinomialNB", "BernoulliNB", "ComplementNB")


def sms():
    lines = (data() / "text/SMSSpamCollection").read_text("utf-8").splitlines()
    return [line.split("\t", 1)[::-1] for line in lines]


def newsgroups():
    paths = sorted((data() / "20news-bydate-test").glob("*/*"))
    random.Random(0).shuffle(paths)
    return [(path.read_text("latin-1"), path.parent.name) for path in paths]


def electricity():
    with (data() / "tables/elec.csv").open() as file:
        names, *rows = csv.reader(file)
    return [(dict(zip(names, map(float, row[:-1]), strict=False)), row[-1]) for row in rows]


def shuffled_arff(name):
    head, body = re.split("(?im)^@data", (data() / f"tables/{name}.arff").read_text("latin-1"))
    names = re.findall(r"(?im)^@attribute (\S+)", head)[:-1]
    rows = [line.split(",") for line in body.splitlines() if line and line[0] != "%"]
    random.Random(0).shuffle(rows)
    cells = (zip(names, row, strict=False) for row in rows)
    examples = [{name: value for name, value in row if value != "?"} for row in cells]
    return [(x, row[-1]) for x, row in zip(examples, rows, strict=True)]


def both_steps(model, pairs):
    def work():
        for x, y in pairs:
            model.predict_one(x)
            model.learn_one(x, y)

    return cpu(work, len(pairs))


def one_by_one(name, corpus, pairs):
    def measure(library):
        return both_steps(getattr(library, name)(), pairs)

    both_steps(getattr(stream_nb, name)(), pairs[:50])
    contenders = {"stream_nb": partial(measure, stream_nb), "river": partial(measure, river_bayes)}
    compare(f"{name} on {corpus}: predict_one and learn_one", contenders)


def vocabularies(name):
    """Examples of 15 words, drawn by Zipf's law, after every word of a vocabulary was seen."""

    def primed(library, size, count):
        rng, model = random.Random(0), getattr(library, name)()
        words = [f"w{i}" for i in range(size)]
        for start in range(0, size, 15):
            model.learn_one(dict.fromkeys(words[start : start + 15], 1), start % 2)
        drawn = rng.choices(words, [1 / rank for rank in range(1, size + 1)], k=15 * count)
        pairs = [(dict(Counter(drawn[i::count])), i % 2) for i in range(count)]
        return partial(both_steps, model, pairs)

    contenders = {
        "stream_nb, 100,000 words": primed(stream_nb, 100_000, 3000),
        "stream_nb, 1,000 words": primed(stream_nb, 1000, 3000),
        "river, 100,000 words": primed(river_bayes, 100_000, 2),
    }
    compare(f"{name} by vocabulary: predict_one and learn_one", contenders)


def in_batches(name, corpus, rows, labels, encode=None, **params):
    """`encode` turns a batch into the form that scikit-learn needs, once for both its calls."""
    labels = np.array(labels)
    cuts = [slice(start, start + BATCH) for start in range(0, len(labels) - BATCH + 1, BATCH)]
    parts, classes = [(rows[cut], labels[cut]) for cut in cuts], np.unique(labels)

    def ours():
        model = getattr(stream_nb, name)()
        for batch, y in parts:
            model.learn_many(batch, y)
            model.predict_proba_many(batch)

    def theirs():
        model = getattr(sklearn_bayes, name)(**params)
        for batch, y in parts:
            batch = encode(batch) if encode else batch
            model.partial_fit(batch, y, classes)
            model.predict_proba(batch)

    size = len(cuts) * BATCH
    contenders = {"stream_nb": partial(cpu, ours, size), "scikit-learn": partial(cpu, theirs, size)}
    for warm_up in contenders.values():
        warm_up()
    compare(f"{name} on {corpus}: learning and predicting batches of {BATCH:,}", contenders)


def batches():
    for corpus, pairs in ("SMS", sms()), ("20 Newsgroups", newsgroups()):
        texts, labels = zip(*pairs, strict=True)
        counts = CountVectorizer().fit_transform(texts)
        for name in WORD_MODELS:
            in_batches(name, f"{corpus}, sparse", counts, labels)
    rows, labels = zip(*electricity(), strict=True)
    in_batches("GaussianNB", "Electricity, pandas", pd.DataFrame(rows), labels)
    in_batches("GaussianNB", "Electricity, numpy", pd.DataFrame(rows).to_numpy(), labels)
    rows, labels = zip(*shuffled_arff("nursery"), strict=True)
    frame = pd.DataFrame(rows)
    encoder = OrdinalEncoder(dtype=int)
    codes = encoder.fit_transform(frame)
    known = partial(in_batches, "CategoricalNB", labels=labels, min_categories=codes.max(0) + 1)
    known("nursery, codes in numpy", codes)
    known("nursery, codes in pandas", pd.DataFrame(codes))
    known("nursery, strings in pandas", frame, encode=encoder.transform)


def prequential(name, pairs):
    """Accuracy in percent, and microseconds a row, when the engine runs a model."""
    model, right = getattr(stream_nb, name)(), []

    def work():
        for start in range(0, len(pairs), BATCH):
            rows, labels = zip(*pairs[start : start + BATCH], strict=True)
            indices = {label: model.add_class(label) for label in dict.fromkeys(labels)}
            targets, ones = np.array([indices[label] for label in labels]), np.ones(len(rows))
            assert not model.validate(rows, ones > 0)
            scores = model.run(rows, RowActions(ones * LEARN, targets, ones)).log_proba
            known = ~np.isnan(scores).all(axis=1)
            right.append(known & (np.nan_to_num(scores, nan=-np.inf).argmax(axis=1) == targets))

    both_steps(model.clone(), pairs[:20])
    cost = cpu(work, len(pairs))
    return f"{100 * np.concatenate(right).mean():.2f} ({figure(cost)} us)"


def tables():
    corpora = {name: shuffled_arff(name) for name in ("nursery", "mushroom", "vote")}
    corpora["Electricity"] = electricity()
    rows = [
        [name, *(prequential(name, pairs) for pairs in corpora.values())]
        for name in ("MixedNB", "SPODE", "AODE", "TAN")
    ]
    table("Test-then-train accuracy in percent, and cost of a row", ["", *corpora], rows)


def main():
    words = [(dict(Counter(re.findall(r"\w\w+", text.lower()))), y) for text, y in sms()]
    one_by_one("MultinomialNB", "SMS", words)
    one_by_one("GaussianNB", "Electricity", electricity()[:5000])
    one_by_one("CategoricalNB", "nursery", shuffled_arff("nursery")[:5000])
    vocabularies("BernoulliNB")
    vocabularies("ComplementNB")
    batches()
    tables()


if __name__ == "__main__":
    main()
