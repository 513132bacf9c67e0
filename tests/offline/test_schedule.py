import random
from itertools import accumulate

import pytest
from pytest import approx
from river import metrics, naive_bayes
from river.evaluate import progressive_val_score

from tests.support.evaluating import evaluate, read_lines, texts, write_lines, write_table

RIVERS = ("--model", "river.naive_bayes.GaussianNB")


def rivers_score(rows, **timing):
    both = metrics.Accuracy() + metrics.CohenKappa()
    return progressive_val_score(rows, naive_bayes.GaussianNB(), both, **timing).get()


@pytest.mark.parametrize("delay", [0, 1, 7, 1100])
def test_a_delay_in_events_agrees_with_river_whose_delay_is_one_more(table, rows, delay):
    (result,) = evaluate(table, *RIVERS, "--delay", delay)
    assert [result["accuracy"], result["kappa"]] == approx(rivers_score(rows, delay=delay + 1))
    assert (result["unscored"], result["label_delay"], result["coverage"]) == (delay + 1, delay, 1)


def test_a_delay_in_time_agrees_with_river(tmp_path, rows):
    times = list(accumulate(random.Random(0).choices([0, 1, 10, 60], k=len(rows))))
    source = write_table(tmp_path / "timed.csv", rows, times)
    (result,) = evaluate(source, *RIVERS, "--time-column", "t", "--delay-time", "2m")
    moments = {x["a"]: time for (x, _), time in zip(rows, times, strict=True)}
    expected = rivers_score(rows, moment=lambda x: moments[x["a"]], delay=120)
    assert [result["accuracy"], result["kappa"]] == approx(expected)
    assert result["label_delay"] == 120


def test_late_labels_find_events_that_have_no_id(tmp_path):
    events = [{"text": event["text"], "label": event["label"]} for event in texts(100)]
    (result,) = evaluate(write_lines(tmp_path / "in.jsonl", events), "--delay", 3)
    assert (result["scored"], result["rejected"]) == (96, 0)


def test_a_share_of_labels_is_seeded_and_the_rest_still_judge_the_predictions(table, tmp_path):
    (result,) = evaluate(table, "--label-share", 0.25, "--predictions", tmp_path / "out")
    decided = [line for line in read_lines(tmp_path / "out") if line["label"] is not None]
    right = sum(line["label"] == line["actual"] for line in decided)
    assert result["coverage"] == approx(0.25, abs=0.04)
    assert result["all_events"]["accuracy"] == right / len(decided)
    assert evaluate(table, "--label-share", 0.25) == [result]
    assert evaluate(table, "--label-share", 0.25, "--seed", 1) != [result]


@pytest.mark.parametrize("delay", [0, 4])
def test_mistakes_only_teaches_what_a_plain_loop_would(tmp_path, rows, delay):
    rows, model, decided = rows[:300], naive_bayes.GaussianNB(), []
    for i, (x, _) in enumerate(rows):
        decided.append(model.predict_one(x))
        if i >= delay and decided[i - delay] != rows[i - delay][1]:
            model.learn_one(*rows[i - delay])
    config = write_lines(tmp_path / "sure.toml", ["decision.unsure_cost = 1"])
    options = "--mistakes-only", "--delay", delay, "--predictions", tmp_path / "out"

    source = write_table(tmp_path / "in.csv", rows)
    (result,) = evaluate(source, *RIVERS, "--config", config, *options)

    assert [line["label"] for line in read_lines(tmp_path / "out")] == decided
    mistakes = sum(label != y for label, (_, y) in zip(decided, rows, strict=True))
    assert (result["accuracy"], result["coverage"]) == (0, mistakes / 300)
    assert result["all_events"]["accuracy"] == (300 - mistakes) / (299 - delay)


def test_unsure_verdicts_are_reported_too_or_a_new_filter_would_never_learn_ham(tmp_path):
    source = write_lines(tmp_path / "in.jsonl", texts(200, ("ham", "spam")))
    (result,) = evaluate(source, "--mistakes-only")
    assert result["per_class"][0]["support"] >= 9
    assert result["all_events"]["positive"] == "spam"


def test_classes_that_the_model_never_meets_are_still_counted(tmp_path):
    events = [{"text": "a", "label": "x"}, {"text": "a", "label": "rare"}] * 3
    source = write_lines(tmp_path / "in.jsonl", events)
    (result,) = evaluate(source, "--delay", 100, "--label-share", 0)
    assert (result["classes"], result["all_events"]["classes"]) == ([], ["x", "rare"])
    assert result["all_events"]["unscored"] == 6
