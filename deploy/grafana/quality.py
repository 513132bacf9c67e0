"""The panels of Model quality."""

from deploy.grafana.health import vital_signs
from deploy.grafana.panels import (
    SHARE,
    Panel,
    amounts,
    distribution,
    figure,
    graph,
    matrix,
    with_limit,
)
from deploy.grafana.promql import confusion, growth, now, rate, recent, recent_now

_RECENT = "Over the last evaluation.window labels."


def rows() -> dict[str, list[Panel]]:
    return {
        "Now": [*vital_signs(), *_figures()],
        "Is it right?": [*_errors(), *_skill()],
        "In this time range": _in_range(),
        "Predictions": _predictions(),
        "Labels": _labels(),
    }


def _figures() -> list[Panel]:
    return [
        figure(
            "Accuracy",
            "Of every prediction that has had a label, each made before its label was learned.",
            now("accuracy"),
            SHARE,
        ),
        figure(
            "Recent accuracy",
            f"{_RECENT} Read it with the coverage: people mostly report mistakes.",
            recent_now("accuracy"),
            SHARE,
            ("red", 0.8, "orange", 0.9, "green"),
        ),
        figure(
            "Ham lost",
            f"The share of ham that was called spam: the false positive rate. {_RECENT}",
            recent_now("false_positive_rate"),
            SHARE,
            ("green", 0.005, "orange", 0.01, "red"),
        ),
        figure(
            "Spam missed",
            f"The share of spam that was called ham: the false negative rate. {_RECENT}",
            recent_now("false_negative_rate"),
            SHARE,
            ("green", 0.1, "orange", 0.25, "red"),
        ),
        figure(
            "Coverage",
            "The share of recent events with a label. If it is low, the labels may be untypical.",
            recent_now("label_coverage"),
            SHARE,
            ("orange", 0.5, "green"),
        ),
    ]


def _errors() -> list[Panel]:
    accuracies = {
        "model": recent("accuracy"),
        "guessing the commonest label": recent("baseline_majority"),
        "repeating the last label": recent("baseline_last_label"),
    }
    errors = {
        "ham lost": recent("false_positive_rate"),
        "spam missed": recent("false_negative_rate"),
    }
    return [
        graph(
            "Accuracy against the baselines",
            f"A model that has learned anything stays above both guesses. {_RECENT}",
            accuracies,
            SHARE,
            width=12,
        ).max(1),
        amounts(
            "Ham lost and spam missed",
            f"For two classes, of which one is positive. decision.loss trades them. {_RECENT}",
            errors,
            SHARE,
            width=12,
        ),
    ]


def _skill() -> list[Panel]:
    kappas = {
        "against chance": recent("kappa"),
        "against the commonest label": recent("kappa_majority"),
        "against the last label": recent("kappa_temporal"),
    }
    kappa = graph("Kappa", f"1 is perfect; 0 is no better than a guess. {_RECENT}", kappas, "none")
    return [
        with_limit(kappa.max(1).axis_soft_min(0), "green", 0, "red"),
        graph(
            "ROC AUC",
            f"How often a spam scores above a ham, whatever the threshold. {_RECENT}",
            {"AUC": recent("roc_auc")},
            SHARE,
        ).max(1),
        amounts(
            "Probabilities",
            f"How far the probabilities can be trusted. Lower is better. {_RECENT}",
            {
                "log loss": recent("log_loss"),
                "Brier score": recent("brier_score"),
                "calibration error": recent("calibration_error"),
            },
            "none",
        ),
    ]


def _in_range() -> list[Panel]:
    right = confusion('outcome="right"')
    return [
        matrix(
            "Confusion",
            "Labels that came in this time range: a row for each actual class.",
            f"sum by (actual, predicted) ({confusion()})",
            row="actual",
            column="predicted",
        ),
        figure(
            "Accuracy in range",
            "Of the labels that came in this time range.",
            f"sum({right}) / (sum({confusion()}) > 0)",
            SHARE,
            width=4,
        ).height(8),
        figure(
            "Drifts in range",
            "Changes in the error rate, up or down. Each is marked on the graphs.",
            growth("drifts_total"),
            "none",
            width=4,
        ).height(8),
        graph(
            "Recall by class",
            f"The share of each class that is recognised. {_RECENT}",
            {"{{class}}": recent("class_recall", by="class")},
            SHARE,
        ).max(1),
    ]


def _predictions() -> list[Panel]:
    return [
        amounts(
            "Decisions",
            "Of every event, labeled or not. A sudden shift shows before any label does.",
            {
                "{{class}}": rate("predictions_total", by="class"),
                "of all these, unsure": rate("unsure_predictions_total"),
            },
            "cps",
        ),
        distribution(
            "Scores",
            "Log-odds of the positive class. A good filter has two bands and little between.",
            rate("log_odds_bucket", by="le"),
        ),
        distribution(
            "Confidence",
            "Probability of the likeliest class, for any number of classes.",
            rate("confidence_bucket", by="le"),
        ),
    ]


def _labels() -> list[Panel]:
    return [
        amounts(
            "Label coverage",
            "Recent labels over the events that came meanwhile. It sinks when labels stop.",
            {"coverage": recent("label_coverage")},
            SHARE,
        ).max(1),
        amounts(
            "Label delay",
            f"Mean time from an event to its first label. {_RECENT}",
            {"mean": recent("mean_label_delay_seconds")},
            "s",
        ),
        amounts(
            "Corrections",
            "Further word on events that had a label: another label, forget, or the same again.",
            {"{{kind}}": rate("relabelings_total", by="kind")},
            "cps",
        ).axis_soft_max(1),
    ]
