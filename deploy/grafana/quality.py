"""The panels of Model quality."""

from deploy.grafana import challengers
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
from deploy.grafana.promql import (
    confusion,
    growth,
    if_representative,
    measured_or,
    now,
    rate,
    recent,
    recent_now,
)

_RECENT = "Over the last evaluation.window labels."
_VERDICTS = "Of those among the last evaluation.window events that came without a label."
_ESTIMATED = "Where coverage is low, it is estimated from the probabilities of the verdicts."
_OVERTURNED = "Where mail has low coverage, it is the share of {} verdicts that users overturned."
_BASIS = "{{basis}}"


def rows() -> dict[str, list[Panel]]:
    return {
        "Now": [*vital_signs(), *_figures()],
        "Verdicts and reports": _verdicts(),
        "Measured on labels (empty while they are few and mostly of mistakes)": [
            *_errors(),
            *_skill(),
        ],
        "Challengers (empty without any)": challengers.side_by_side(),
        "In this time range": _in_range(),
        "Predictions": _predictions(),
        "Labels": _labels(),
    }


def _figures() -> list[Panel]:
    coverage = recent_now("label_coverage_after_training"), recent_now("label_coverage")
    return [
        figure(
            "Accuracy",
            f"Measured on every prediction that has had a label. {_ESTIMATED}",
            measured_or(now("accuracy"), now("estimated_accuracy"), "estimated"),
            SHARE,
            caption=_BASIS,
        ),
        figure(
            "Recent accuracy",
            f"Measured on the last evaluation.window labels. {_ESTIMATED}",
            measured_or(recent_now("accuracy"), recent_now("estimated_accuracy"), "estimated"),
            SHARE,
            ("red", 0.8, "orange", 0.9, "green"),
            caption=_BASIS,
        ),
        figure(
            "False alarms",
            "The share of the negative class that was called positive: for mail, the ham lost. "
            f"{_RECENT} {_OVERTURNED.format('spam')}",
            _error_rate("false_positive_rate", "spam", "ham lost"),
            SHARE,
            ("green", 0.005, "orange", 0.01, "red"),
            caption=_BASIS,
        ),
        figure(
            "Misses",
            "The share of the positive class that was called negative: for mail, the spam missed. "
            f"{_RECENT} {_OVERTURNED.format('ham')}",
            _error_rate("false_negative_rate", "ham", "spam missed"),
            SHARE,
            ("green", 0.1, "orange", 0.25, "red"),
            caption=_BASIS,
        ),
        figure(
            "Coverage",
            "The share of recent events with a label, without the first training. It is low "
            "wherever people report only mistakes. Below half, the figures beside it say so.",
            " or ".join(coverage),
            SHARE,
        ),
    ]


def _error_rate(measure: str, verdict: str, for_mail: str) -> str:
    """A tile whose caption speaks of ham and spam only where those are the classes."""
    share = recent_now("class_overturned_ratio", f'class="{verdict}"')
    tile = measured_or(recent_now(measure), share, f"{verdict} verdicts overturned")
    is_mail = now("learned_examples", 'class="spam"')
    named = (
        f'label_replace(({tile}) and on () {is_mail}, "basis", "{for_mail}", "basis", "measured")'
    )
    return f"{named} or on () ({tile})"


def _verdicts() -> list[Panel]:
    accuracies = {
        "estimated from the probabilities": recent("estimated_accuracy"),
        "not overturned by a report": f"1 - {recent('overturned_ratio')}",
    }
    reports = rate("reports_total", by="class, verdict")
    arrivals = {
        "with their event": rate("events_total", 'kind="labeled"'),
        "later, verdict {{verdict}}": f"sum by (verdict) ({reports})",
    }
    return [
        graph(
            "Estimated accuracy",
            f"The estimate needs no labels. Reports can only set an upper limit. {_VERDICTS}",
            accuracies,
            SHARE,
        ).max(1),
        amounts(
            "Verdicts overturned",
            f"The share of each verdict that a report contradicted. {_VERDICTS}",
            {"called {{class}}": recent("class_overturned_ratio", by="class")},
            SHARE,
        ),
        amounts(
            "Training and reports",
            "Labels that came with their event, and later ones on a verdict that was served.",
            arrivals,
            "cps",
        ),
    ]


def _measured(measure: str, by: str = "") -> str:
    return if_representative(recent(measure, by))


def _errors() -> list[Panel]:
    accuracies = {
        "model": _measured("accuracy"),
        "guessing the commonest label": _measured("baseline_majority"),
        "repeating the last label": _measured("baseline_last_label"),
    }
    errors = {
        "false alarms": _measured("false_positive_rate"),
        "misses": _measured("false_negative_rate"),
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
            "False alarms and misses",
            "For two classes, of which one is positive: for mail, ham lost and spam missed. "
            f"decision.loss trades them. {_RECENT}",
            errors,
            SHARE,
            width=12,
        ),
    ]


def _skill() -> list[Panel]:
    kappas = {
        "against chance": _measured("kappa"),
        "against the commonest label": _measured("kappa_majority"),
        "against the last label": _measured("kappa_temporal"),
    }
    kappa = graph("Kappa", f"1 is perfect; 0 is no better than a guess. {_RECENT}", kappas, "none")
    return [
        with_limit(kappa.max(1).axis_soft_min(0), "green", 0, "red"),
        graph(
            "Areas under the curves",
            "How well two classes are ranked, whatever the threshold. "
            f"If one is rare, read precision-recall. {_RECENT}",
            {"ROC": _measured("roc_auc"), "precision-recall": _measured("pr_auc")},
            SHARE,
        ).max(1),
        amounts(
            "Probabilities",
            f"How far the probabilities can be trusted. Lower is better. {_RECENT}",
            {
                "log loss": _measured("log_loss"),
                "Brier score": _measured("brier_score"),
                "calibration error": _measured("calibration_error"),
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
            "Of the labels that came in this time range, unless they are mostly of mistakes.",
            if_representative(f"sum({right}) / (sum({confusion()}) > 0)"),
            SHARE,
            width=4,
        ).height(8),
        figure(
            "Drifts in range",
            "Changes in the error rate, up or down, overall or on a rare class.",
            if_representative(
                f"{growth('drifts_total')} + sum({growth('class_drifts_total', by='class')})"
            ),
            "none",
            width=4,
        ).height(8),
        graph(
            "Recall by class",
            f"The share of each class that is recognised. {_RECENT}",
            {"{{class}}": _measured("class_recall", by="class")},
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
