import statistics

import numpy as np
from pytest import approx
from sklearn.naive_bayes import GaussianNB

from tests.support.evaluating import evaluate, printed, write_lines


def test_each_split_scores_as_a_batch_model_fitted_on_the_rest(table, rows):
    (result,) = evaluate(
        table, "--model", "gaussian", "--holdout", 0.25, "--repeats", 3, "--seed", 5
    )
    x, y = np.array([[*row.values()] for row, _ in rows]), np.array([label for _, label in rows])
    random, expected = np.random.default_rng(5), []
    for _ in range(3):
        test, train = np.split(random.permutation(len(y)), [300])
        expected.append(GaussianNB().fit(x[train], y[train]).score(x[test], y[test]))

    assert [split["accuracy"] for split in result["splits"]] == approx(expected, abs=0.004)
    assert result["accuracy"] == approx(statistics.mean(expected), abs=0.004)
    assert result["deviation"]["accuracy"] == approx(statistics.stdev(expected), abs=0.004)
    assert (result["events"], result["scored"]) == (1200, 900)


def test_the_test_part_is_never_learned(tmp_path):
    events = [{"text": f"word{i} " * 20, "label": f"class{i}"} for i in range(20)]
    source = write_lines(tmp_path / "in.jsonl", [*events, "{nope"])
    (result,) = evaluate(source, "--model", "multinomial", "--holdout", 10)
    assert (result["accuracy"], result["events"], result["rejected"]) == (0, 20, 1)


def test_the_table_gives_mean_and_deviation(table):
    (result,) = evaluate(table, "--holdout", 100, "--repeats", 2)
    shown = printed(table, "--holdout", 100, "--repeats", 2)
    assert f"{result['accuracy']:.2%} ± {result['deviation']['accuracy']:.2%}" in shown
