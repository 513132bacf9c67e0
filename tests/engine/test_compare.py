import random

import numpy as np
import pytest
from scipy.signal import lfilter

from stream_nb.cli.challengers import report
from stream_nb.engine.challengers.paired_losses import compare
from stream_nb.evaluation.confidence_sequence import mean_interval
from tests.support.challengers import promote, restart
from tests.support.rivalry import results, rivals, rows
from tests.support.streams import Stream


def ever_excludes_0(values, largest=1):
    intervals = (
        mean_interval(values[:n], largest) for n in np.geomspace(200, len(values), 20, dtype=int)
    )
    return any(it.low > 0 or it.high < 0 for it in intervals)


@pytest.mark.parametrize("correlation", [0, 0.95])
def test_many_looks_at_equal_models_seldom_show_a_difference(correlation):
    noise = np.random.default_rng(1).normal(size=(100, 5500))
    differences = lfilter([1], [1, -correlation], noise)[:, 500:]
    assert sum(map(ever_excludes_0, differences)) <= 5
    assert sum(map(ever_excludes_0, differences + differences.std() / 2)) >= 90


def test_a_costly_mistake_that_has_not_come_yet_is_allowed_for():
    differences = np.random.default_rng(1).choice([0, 1, -9], (100, 5000), p=[0.95, 0.045, 0.005])
    assert sum(ever_excludes_0(it.astype(float), 9) for it in differences) <= 5


def test_the_better_model_is_found_from_either_side():
    stream = rivals()
    early, *_, late = results(stream, rows(1, 3000, rivals_share=0.8), 150)
    assert (early.better, early.loss.low, late.better) == (None, None, "rival")
    assert "Too early" in report("main", early) and "rival is better" in report("main", late)
    assert late.loss.low < -0.3 < late.loss.high < 0
    own = stream.engine.stats().own_measures["rival"].cumulative
    assert (late.error_rate.challenger, late.log_loss.challenger) == pytest.approx(
        (1 - own.accuracy, own.log_loss), rel=0.02
    )
    promote(stream, "rival")
    back = compare(stream.engine, "main")
    assert (back.better, back.loss.difference) == ("rival", -late.loss.difference)
    assert compare(stream.engine, "main", last=500).events == 500
    assert compare(stream.engine, "main", since=1).events == 0


def test_reports_of_mistakes_are_left_out_but_a_fair_sample_counts():
    *_, picked = results(rivals(), rows(1, 2000), 500, lambda it, got: it["label"] != got["label"])
    assert picked.better is None and picked.events < 500 and picked.reports_left_out > 200
    assert "left out" in report("main", picked)
    chance = random.Random(1)
    *_, fair = results(rivals(), rows(1, 2000), 500, lambda *_: chance.random() < 0.3)
    assert fair.reports_left_out == 0 and fair.events > 850


def test_the_loss_is_that_of_the_settings_by_the_label_that_now_stands():
    stream = Stream(decision__min_examples=0)
    stream.send({"text": "lunch", "label": "ham"})
    restart(stream, challengers={"rival": {}}).send({"text": "prize", "label": "spam"})
    stream.send({"id": 1, "text": "lunch", "label": "spam"}, {"id": 1, "label": "ham"})
    loss = compare(stream.engine, "rival").loss
    assert (loss.serving, loss.challenger) == (0, 9)
