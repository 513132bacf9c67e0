"""Made-up predictions with their labels, and a way to feed them to the measures."""

import numpy as np

from stream_nb.evaluation.prequential import Prequential
from stream_nb.evaluation.served import Served


def served_from(logits):
    log_proba = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    log_proba = log_proba.astype(np.float32)
    return Served(log_proba, log_proba.argmax(axis=1), log_proba.max(axis=1) < np.log(0.7))


def stream(events, classes=2, skill=2.0, seed=0):
    """Predictions of a fair model on uneven classes that come in short runs."""
    rng = np.random.default_rng(seed)
    shares = np.arange(1, classes + 1)
    drawn = rng.choice(classes, events, p=shares / shares.sum())
    actual = drawn[np.maximum.accumulate(np.arange(events) * (rng.random(events) < 0.6))]
    return served_from(rng.normal(size=(events, classes)) + skill * np.eye(classes)[actual]), actual


def part(served, rows):
    return Served(*(column[rows] for column in served))


def scored(served, actual, **options):
    """An evaluation of a fully labeled stream, and its receipts."""
    evaluation = Prequential(**options)
    evaluation.observe(served)
    arrivals = np.arange(len(actual)) + 1
    return evaluation, evaluation.score(served, actual, np.zeros(len(actual)), arrivals)
