"""The metrics of what the journal holds. Only the learner exports them, so nothing doubles."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from stream_nb.engine.records.record import Reason
from stream_nb.engine.stats import Stats
from stream_nb.evaluation.measures import Horizon, Measures, VerdictCounts
from stream_nb.examples import NO_CLASS
from stream_nb.models.risk import name_of
from stream_nb.monitoring.catalogue import CLASS_MEASURES, MEASURES
from stream_nb.monitoring.samples import Sample

NAMED_CLASSES = 32
"""Later classes are pooled. The first ones stay the first, so no count ever changes its series."""
OTHERS = "(others)"
_ALWAYS_SHOWN = 4
"""Cells among these first classes are there from 0, or Prometheus would miss their first count."""
_LONGEST_NAME = 64
_EVENTS = "labeled", "unlabeled", "repeat", "feedback"
_RELABELINGS = {"corrected": "corrections", "forgotten": "forgotten", "same": "repeated_labels"}


def samples_of(stats: Stats) -> Iterator[Sample]:
    measures, names = stats.measures, _class_names(stats.measures.classes)
    yield from _horizon(measures.cumulative, names, "")
    yield from _horizon(measures.window, names, "recent_", "window")
    yield from _horizon(measures.faded, names, "recent_", "faded")
    yield from _candidates(stats)
    yield from _records(stats.counts)
    yield from _traffic(measures)
    yield from _by_class("predictions_total", measures.counters.decisions, names)
    yield from _by_class("learned_examples", stats.examples, names)
    yield from _outcomes(measures, names)
    yield from _verdicts(measures.counters.verdicts, names)
    yield from _class_drifts(measures, names)
    yield Sample("model_fill_ratio", stats.fill)
    yield Sample("ledger_entries", stats.ledger_entries)
    yield Sample("ledger_capacity_entries", stats.ledger_capacity)
    yield Sample("waiting_feedback", stats.pending_feedback)
    yield Sample("waiting_feedback_capacity", stats.pending_capacity)


def _class_names(classes: Sequence[Any]) -> list[str]:
    """A long label is cut, and then its index keeps it apart from others that begin alike."""
    names = [
        name if len(name) <= _LONGEST_NAME and name != OTHERS else f"{name[:_LONGEST_NAME]}#{i}"
        for i, name in enumerate(map(name_of, classes[:NAMED_CLASSES]))
    ]
    return names + [OTHERS] * (len(classes) - len(names))


def _horizon(horizon: Horizon, names: list[str], prefix: str, *labels: str) -> Iterator[Sample]:
    for field, (name, _) in MEASURES.items():
        yield Sample(prefix + name, getattr(horizon, field), labels)
    for class_name, measures in zip(names[:NAMED_CLASSES], horizon.per_class, strict=False):
        for field, (name, _) in CLASS_MEASURES.items():
            yield Sample(prefix + name, getattr(measures, field), (*labels, class_name))


def _candidates(stats: Stats) -> Iterator[Sample]:
    for candidate in stats.own_measures or [stats.serving]:
        yield Sample("serving", int(candidate == stats.serving), (candidate,))
    for candidate, measures in stats.own_measures.items():
        for over, horizon in measures.horizons.items():
            for field, (name, _) in MEASURES.items():
                yield Sample(f"candidate_{name}", getattr(horizon, field), (candidate, over))


def _records(counts: Counter[str]) -> Iterator[Sample]:
    for kind in _EVENTS:
        yield Sample("events_total", counts[kind], (kind,))
    for kind, key in _RELABELINGS.items():
        yield Sample("relabelings_total", counts[key], (kind,))
    for reason in Reason:
        yield Sample("dead_letters_total", counts[f"dead_letters.{reason.value}"], (reason.value,))


def _traffic(measures: Measures) -> Iterator[Sample]:
    counters = measures.counters
    yield Sample("undecided_predictions_total", counters.undecided)
    yield Sample("unsure_predictions_total", counters.unsure)
    yield Sample("confidence", counters.confidence)
    yield Sample("log_odds", counters.log_odds)
    yield Sample("label_delay_seconds", counters.label_delay)
    yield Sample("drifts_total", counters.drifts)
    for drift in measures.drifts[-1:]:
        yield Sample("last_drift_error_ratio", drift.error_before, ("before",))
        yield Sample("last_drift_error_ratio", drift.error_after, ("after",))


def _verdicts(counts: VerdictCounts, names: list[str]) -> Iterator[Sample]:
    yield from _by_class("verdicts_total", counts.served, names)
    for verdict in ("confirmed", "overturned"):
        made, withdrawn = getattr(counts, verdict), getattr(counts, f"{verdict}_withdrawn")
        yield from _by_class("reports_total", made, names, verdict)
        yield from _by_class("withdrawn_reports_total", withdrawn, names, verdict)


def _class_drifts(measures: Measures, names: list[str]) -> Iterator[Sample]:
    yield from _by_class("class_drifts_total", measures.counters.class_drifts, names)
    for name, drifts in zip(names[:NAMED_CLASSES], measures.class_drifts, strict=False):
        for drift in drifts[-1:]:
            yield Sample("last_class_drift_recall", 1 - drift.error_before, (name, "before"))
            yield Sample("last_class_drift_recall", 1 - drift.error_after, (name, "after"))


def _by_class(name: str, counts: Sequence[int], names: list[str], *labels: str) -> Iterator[Sample]:
    pooled: Counter[str] = Counter()
    for class_name, count in zip(names, counts, strict=True):
        pooled[class_name] += count
    return (Sample(name, count, (class_name, *labels)) for class_name, count in pooled.items())


def _outcomes(measures: Measures, names: list[str]) -> Iterator[Sample]:
    counters = measures.counters
    entered = np.add(counters.scored, counters.amended_in).reshape(len(names), len(names))
    shown = product(range(min(len(names), _ALWAYS_SHOWN)), repeat=2)
    cells: dict[tuple[str, ...], list[float]] = defaultdict(lambda: [0, 0])
    for actual, predicted in {*shown, *map(tuple, np.argwhere(entered).tolist())}:
        cell = cells[names[actual], names[predicted], _outcome(actual, predicted, measures)]
        cell[0] += entered.item(actual, predicted)
        cell[1] += counters.amended_out[actual][predicted]
    for labels, (added, withdrawn) in sorted(cells.items()):
        yield Sample("outcomes_total", added, labels)
        yield Sample("withdrawn_outcomes_total", withdrawn, labels)


def _outcome(actual: int, predicted: int, measures: Measures) -> str:
    """PromQL cannot compare two labels, and does not know which class is positive."""
    if actual == predicted:
        return "right"
    if measures.positive == NO_CLASS:
        return "wrong"
    return "false_positive" if predicted == measures.positive else "false_negative"
