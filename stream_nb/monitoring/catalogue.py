"""Every metric, once. `python -m stream_nb.monitoring.catalogue` prints the docs' tables."""

from typing import Literal, NamedTuple

PREFIX = "stream_nb_"


class Family(NamedTuple):
    """Each of its samples also has the label `model`, which is the setting `name`."""

    kind: Literal["counter", "gauge", "histogram"]
    help: str
    labels: tuple[str, ...] = ()


MEASURES = {
    "accuracy": ("accuracy", "Share of right decisions"),
    "balanced_accuracy": ("balanced_accuracy", "Mean of the classes' shares of right decisions"),
    "macro_precision": ("macro_precision", "Mean of the classes' precision"),
    "macro_recall": ("macro_recall", "Mean of the classes' recall"),
    "macro_f1": ("macro_f1", "Mean of the classes' F1"),
    "kappa": ("kappa", "Cohen's kappa"),
    "kappa_temporal": ("kappa_temporal", "Kappa against repeating the last label"),
    "kappa_m": ("kappa_majority", "Kappa against guessing the commonest label"),
    "last_label_accuracy": ("baseline_last_label", "Share got right by repeating the last label"),
    "majority_accuracy": ("baseline_majority", "Share got right by the commonest label"),
    "log_loss": ("log_loss", "Mean of -ln P(actual class)"),
    "brier": ("brier_score", "Brier score"),
    "calibration_error": ("calibration_error", "Mean gap between confidence and being right"),
    "roc_auc": ("roc_auc", "Area under the ROC curve"),
    "one_minus_roca": ("one_minus_roca", "Area above the ROC curve"),
    "pr_auc": ("pr_auc", "Area under the precision-recall curve"),
    "hm": ("false_positive_rate", "Error rate on the negative class (ham lost)"),
    "sm": ("false_negative_rate", "Error rate on the positive class (spam missed)"),
    "lam": ("lam", "Mean of the two error rates on the logit scale"),
    "sm_at_hm_0_1": ("strict_false_negative_rate", "Spam missed if 0.1% of ham may be lost"),
    "coverage": ("label_coverage", "Share of events with a label"),
    "label_delay": ("mean_label_delay_seconds", "Mean time from an event to its first label"),
    "unsure": ("unsure_ratio", "Share of unsure predictions"),
    "estimated_accuracy": (
        "estimated_accuracy",
        "Mean probability that the model gave its verdicts",
    ),
    "overturned": ("overturned_ratio", "Share of verdicts that a report overturned"),
    "coverage_after_training": (
        "label_coverage_after_training",
        "Share of events with a label, without the first training",
    ),
    "weight": ("scored_labels", "Number of labels that the measures rest on"),
}
"""By field of `Horizon`: the metric's name and meaning."""

CLASS_MEASURES = {
    "support": ("class_support", "Number of labels of a class"),
    "precision": ("class_precision", "Precision of a class"),
    "recall": ("class_recall", "Recall of a class"),
    "f1": ("class_f1", "F1 of a class"),
    "overturned": (
        "class_overturned_ratio",
        "Share of the verdicts for a class that a report overturned",
    ),
}
"""The same, by field of `ClassMeasures`."""


def _measures(prefix: str, over: str, *labels: str) -> dict[str, Family]:
    return {
        prefix + name: Family("gauge", f"{meaning}, {over}.", (*labels, *own))
        for table, own in ((MEASURES, ()), (CLASS_MEASURES, ("class",)))
        for name, meaning in table.values()
    }


_CELL = "actual", "predicted", "outcome"
_REPORT = "class", "verdict"

CUMULATIVE = _measures("", "since the model began")
RECENT = _measures("recent_", "over a recent horizon", "horizon")

CANDIDATES = {
    f"candidate_{name}": Family(
        "gauge", f"{meaning}, by each model's own predictions.", ("candidate", "horizon")
    )
    for name, meaning in MEASURES.values()
}
"""They have names of their own, so that no query of the served measures counts them too."""

JOURNAL = {
    "serving": Family(
        "gauge", "1 for the model that serves, and 0 for a challenger.", ("candidate",)
    ),
    "events_total": Family(
        "counter", "Usable records: labeled, unlabeled, repeat or feedback.", ("kind",)
    ),
    "predictions_total": Family("counter", "Predictions by the class decided on.", ("class",)),
    "undecided_predictions_total": Family("counter", "Predictions from an empty model."),
    "unsure_predictions_total": Family("counter", "Predictions marked unsure."),
    "outcomes_total": Family(
        "counter", "Labels scored against their predictions, corrections included.", _CELL
    ),
    "withdrawn_outcomes_total": Family(
        "counter", "Outcomes taken back by a correction or by forget.", _CELL
    ),
    "verdicts_total": Family(
        "counter", "Decisions on events that came without a label.", ("class",)
    ),
    "reports_total": Family(
        "counter",
        "Later labels on those events, by which the verdict is confirmed or overturned.",
        _REPORT,
    ),
    "withdrawn_reports_total": Family(
        "counter", "Reports taken back by a correction or by forget.", _REPORT
    ),
    "relabelings_total": Family(
        "counter", "Further word on a labeled event: corrected, forgotten or same.", ("kind",)
    ),
    "dead_letters_total": Family("counter", "Records that could not be used.", ("reason",)),
    "confidence": Family("histogram", "Probability of the likeliest class, of each prediction."),
    "log_odds": Family("histogram", "Log-odds of the positive class, of each prediction."),
    "label_delay_seconds": Family("histogram", "Time from an event to its first label."),
    "drifts_total": Family("counter", "Changes in the error rate, up or down."),
    "last_drift_error_ratio": Family(
        "gauge", "Error rate before and after the latest drift.", ("side",)
    ),
    "class_drifts_total": Family(
        "counter", "Changes in the recall of a rare class, up or down.", ("class",)
    ),
    "last_class_drift_recall": Family(
        "gauge", "Recall before and after a rare class's latest drift.", ("class", "side")
    ),
    "learned_examples": Family("gauge", "Examples now learned.", ("class",)),
    "model_fill_ratio": Family("gauge", "Share of the model's room for features that is in use."),
    "ledger_entries": Family("gauge", "Events that can still get feedback."),
    "ledger_capacity_entries": Family("gauge", "The setting feedback.ledger_entries."),
    "waiting_feedback": Family("gauge", "Feedback that waits for its event."),
    "waiting_feedback_capacity": Family("gauge", "The setting feedback.waiting."),
}

PROCESS = {
    "role": Family(
        "gauge", "1 for the present one of restoring, learner, standby, scorer, spamd.", ("role",)
    ),
    "loop_age_seconds": Family("gauge", "Time since the run loop last came round."),
    "restores_total": Family("counter", "Times that the state was read from the journal."),
    "replica_staleness_seconds": Family(
        "gauge", "In a follower, time since its replica was last known to be complete."
    ),
    "journal_bytes": Family("gauge", "Size of the last snapshot and the entries since it ended."),
    "consumer_lag_offsets": Family(
        "gauge", "In the learner, the offsets that have yet to reach it.", ("topic",)
    ),
    "batch_records": Family("histogram", "Records in each committed batch."),
    "commit_seconds": Family("histogram", "Time to write and commit a batch's transaction."),
    "end_to_end_seconds": Family(
        "histogram", "Time from the timestamp of a batch's oldest record to its commit."
    ),
}

SPAMD = {
    "spamd_requests_total": Family("counter", "Requests answered.", ("command", "outcome")),
    "spamd_request_seconds": Family("histogram", "Time to answer a request."),
    "spamd_connections": Family("gauge", "Open connections."),
    "spamd_backlog_bytes": Family("gauge", "What has been answered and waits for Kafka."),
    "spamd_unpublished_total": Family("counter", "Records dropped before they reached Kafka."),
}

FAMILIES = CUMULATIVE | RECENT | CANDIDATES | JOURNAL | PROCESS | SPAMD


def tables() -> dict[str, str]:
    """Markdown, by the heading in docs/metrics.md that each table stands under."""
    measures = [
        f"| `{PREFIX}{name}` | `{field}` | {meaning} |"
        for field, (name, meaning) in (*MEASURES.items(), *CLASS_MEASURES.items())
    ]
    return {
        "Measures": "\n".join(["| Metric | Measure | Meaning |", "|---|---|---|", *measures]),
        "Counts": _table(JOURNAL),
        "Each process": _table(PROCESS),
        "spamd": _table(SPAMD),
    }


def _table(families: dict[str, Family]) -> str:
    rows = [
        f"| `{PREFIX}{name}` | {kind} | {', '.join(f'`{it}`' for it in labels)} | {meaning} |"
        for name, (kind, meaning, labels) in families.items()
    ]
    return "\n".join(["| Metric | Type | Labels | Meaning |", "|---|---|---|---|", *rows])


if __name__ == "__main__":
    for heading, table in tables().items():
        print(f"## {heading}\n\n{table}\n")
