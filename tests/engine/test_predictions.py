"""Predictions as they are published."""

import json
import math

import pytest

from tests.support.streams import Stream

AWKWARD = ['100%b "x",\n', "PROBA é\\"]


def published(stream, *values, **how):
    parts = stream.engine.step(stream.records(*values, **how), 0, stream.recall).predictions
    pairs = [pair for part in parts for pair in zip(*part.encoded(), strict=True)]
    return [(key.decode(), json.loads(value)) for key, value in pairs]


def test_ids_labels_and_topics_stay_text_whatever_they_hold():
    stream = Stream(classes=[], positive=AWKWARD[1])
    stream.send(*({"text": text, "label": it} for text, it in zip("ab", AWKWARD, strict=True)))
    events = {"id": AWKWARD[0], "text": "b"}, {"id": 7, "text": "a"}
    (key, first), (number, second) = published(stream, *events, topic="%d")
    assert (key, number, second["id"], second["label"]) == (AWKWARD[0], "7", 7, AWKWARD[0])
    odds = first.pop("log_odds")
    assert odds > 0
    assert first == {
        "id": AWKWARD[0],
        "label": AWKWARD[1],
        "proba": pytest.approx(
            {AWKWARD[0]: 1 / (1 + math.exp(odds)), AWKWARD[1]: 1 / (1 + math.exp(-odds))}
        ),
        "unsure": False,
        "model": "main",
        "model_version": 2,
        "source": {"topic": "%d", "partition": 0, "offset": 2},
    }


def test_what_is_undefined_is_null_or_left_out():
    stream = Stream(classes=[], model__kind="categorical", model__params={"alpha": 0})
    events = [{"features": {"a": "xyx"[i]}, "label": i == 1} for i in range(3)]
    empty, one_class, certain = (value for _, value in published(stream, *events))
    assert (empty["label"], empty["proba"], empty["log_odds"]) == (None, {}, None)
    assert (one_class["proba"], one_class["log_odds"]) == ({"false": 1.0}, None)
    assert (certain["proba"], certain["log_odds"]) == ({"false": 1.0, "true": 0.0}, None)
