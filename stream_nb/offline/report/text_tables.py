"""Results as tables of text, for the terminal and the report alike."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from stream_nb.escaping import spelled_out
from stream_nb.evaluation.measures import Horizon, Measures
from stream_nb.models.risk import name_of
from stream_nb.offline.results import (
    HoldoutResult,
    Spread,
    StreamResult,
    count_drifts,
    latest_drifts,
)


class TextTable(NamedTuple):
    """The first column names the rows. Cells are plain text."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    shares: Sequence[Sequence[float]] = ()
    """In a confusion matrix, each count as a share of its row."""


_ROWS = {
    "accuracy": ("Accuracy", ".2%"),
    "estimated_accuracy": ("Estimated accuracy", ".2%"),
    "overturned": ("Verdicts overturned", ".2%"),
    "coverage": ("Label coverage", ".2%"),
    "last_label_accuracy": ("Baseline: last label", ".2%"),
    "majority_accuracy": ("Baseline: majority class", ".2%"),
    "kappa": ("Kappa", ".4f"),
    "kappa_temporal": ("Kappa-temporal", ".4f"),
    "kappa_m": ("Kappa-M", ".4f"),
    "balanced_accuracy": ("Balanced accuracy", ".2%"),
    "macro_precision": ("Macro precision", ".2%"),
    "macro_f1": ("Macro F1", ".2%"),
    "log_loss": ("Log loss", ".4f"),
    "brier": ("Brier score", ".4f"),
    "calibration_error": ("Calibration error", ".4f"),
    "roc_auc": ("ROC AUC", ".5f"),
    "one_minus_roca": ("1-ROCA", ".4%"),
    "pr_auc": ("Precision-recall AUC", ".4f"),
    "hm": ("hm (negatives lost)", ".3%"),
    "sm": ("sm (positives missed)", ".3%"),
    "lam": ("lam", ".3%"),
    "sm_at_hm_0_1": ("sm at hm = 0.1%", ".3%"),
    "unsure": ("Unsure", ".2%"),
    "label_delay": ("Mean label delay", ",.6g"),
}
"""Each measure's heading and number format, in the order shown."""
_MOST_DRIFTS = 10
_HIDDEN_AT_ZERO = ("unsure", "label_delay")
_NEED_AN_ORDER = ("last_label_accuracy", "kappa_temporal", "label_delay")


class _Column(NamedTuple):
    title: str
    horizon: Horizon
    counts: tuple[int, ...] | None


def summaries(results: Sequence[StreamResult], title: str) -> list[TextTable]:
    """The models side by side, or a lone model's three horizons.

    If labels were withheld there are two sets of measures, and several models get a table of each.
    """
    first, *others = results
    if others:
        given = [_column(result.model, result, result.served) for result in results]
        if not first.all_events:
            return [_summary(title, given)]
        every = [_column(result.model, result, result.measures) for result in results]
        return [
            _summary(f"{title}, by all labels", every),
            _summary(f"{title}, by the labels given", given),
        ]
    if first.all_events:
        both = {"all labels": first.all_events, "labels given": first.served}
        columns = [_column(name, first, measures) for name, measures in both.items()]
    else:
        columns = [
            _column("cumulative", first, first.served),
            _Column(f"last {first.horizons.window:,}", first.served.window, None),
            _Column(f"fading {first.horizons.fading:g}", first.served.faded, None),
        ]
    return [_summary(f"{title} of {first.model}", columns)]


def _summary(title: str, columns: Sequence[_Column]) -> TextTable:
    rows = [
        [name, *(f"{column.counts[i]:,}" if column.counts else "" for column in columns)]
        for i, name in enumerate(("Events", "Scored", "Rejected", "Drifts"))
    ]
    for name, (heading, spec) in _ROWS.items():
        values = [getattr(column.horizon, name) for column in columns]
        if _is_shown(name, values):
            rows.append([heading, *(_cell(value, spec) for value in values)])
    return TextTable(title, ["", *(column.title for column in columns)], rows)


def held_out(results: Sequence[HoldoutResult]) -> TextTable:
    """The mean and standard deviation of each measure over the splits."""
    rows = [
        ["Events", *(f"{result.events:,}" for result in results)],
        ["Scored in all", *(f"{result.scored:,}" for result in results)],
        ["Rejected", *(f"{result.rejected:,}" for result in results)],
    ]
    for name, (heading, spec) in _ROWS.items():
        spreads = [result.spread(name) for result in results]
        if name not in _NEED_AN_ORDER and _is_shown(name, (mean for mean, _ in spreads)):
            rows.append([heading, *(_spread(spread, spec) for spread in spreads)])
    title = f"Hold-out: mean ± standard deviation of {len(results[0].splits)} splits"
    return TextTable(title, ["", *(result.model for result in results)], rows)


def per_class(result: StreamResult) -> TextTable:
    rows = [
        [
            class_name(one.label),
            f"{one.support:,.0f}",
            *(_cell(value, ".2%") for value in (one.precision, one.recall, one.f1)),
        ]
        for one in (result.measures.cumulative.per_class[i] for i in _order(result))
    ]
    return TextTable(
        f"Classes, by {result.model}", ["", "events", "precision", "recall", "F1"], rows
    )


def confusion(result: StreamResult) -> TextTable:
    order, measures = _order(result), result.measures
    names = [class_name(measures.classes[i]) for i in order]
    counts = [[measures.cumulative.confusion[i][j] for j in order] for i in order]
    rows = [[name, *(f"{n:,.0f}" for n in row)] for name, row in zip(names, counts, strict=True)]
    shares = [[n and n / sum(row) for n in row] for row in counts]
    return TextTable(f"Confusion of {result.model}", ["actual \\ decided", *names], rows, shares)


def thresholds(result: StreamResult) -> TextTable | None:
    if (curve := result.precision_recall) is None:
        return None
    specs = ".4g", ".4g", ".2%", ".2%", ".2%"
    rows = [list(map(format, threshold, specs)) for threshold in result.thresholds()]
    title = f"Thresholds for {class_name(result.measures.classes[curve.target])}, by {result.model}"
    return TextTable(
        title, ["log-odds from", "probability", "recall", "precision", "flagged"], rows
    )


def class_drifts(result: StreamResult) -> TextTable | None:
    """The latest changes in the recall of rare classes."""
    rows = [
        [class_name(label), f"{event:,}", *(f"{1 - error:.0%}" for error in errors)]
        for label, (event, *errors) in latest_drifts(result.measures)
        if label is not None
    ]
    header = ["", "found at event", "recall before", "recall after"]
    title = f"Drifts of rare classes, by {result.model}"
    return TextTable(title, header, rows[-_MOST_DRIFTS:]) if rows else None


def _order(result: StreamResult) -> list[int]:
    """The classes' indices, sorted by label: numbers, then words."""
    classes = result.measures.classes
    return sorted(range(len(classes)), key=lambda i: (isinstance(classes[i], str), classes[i]))


def class_name(label: Any) -> str:
    return spelled_out(name_of(label))


def _column(title: str, result: StreamResult, measures: Measures) -> _Column:
    counts = measures.events, measures.scored, result.rejected, count_drifts(measures)
    return _Column(title, measures.cumulative, counts)


def _is_shown(name: str, values: Iterable[float | None]) -> bool:
    if name in _HIDDEN_AT_ZERO:
        return any(values)
    return name in ("accuracy", "coverage") or any(value is not None for value in values)


def _cell(value: float | None, spec: str) -> str:
    return "-" if value is None else format(value, spec)


def _spread(spread: Spread, spec: str) -> str:
    mean, deviation = spread
    return _cell(mean, spec) + ("" if deviation is None else f" ± {deviation:{spec}}")
