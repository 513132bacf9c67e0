"""The predictions for the ledger's events, and the measures that rest on them."""

from itertools import pairwise
from typing import Self

import numpy as np

from stream_nb.engine.feedback.event_index import EventIndex
from stream_nb.engine.feedback.ledger import LabelChanges
from stream_nb.engine.feedback.ring import Ring
from stream_nb.evaluation.prequential import Prequential
from stream_nb.evaluation.served import RECEIPT, Served
from stream_nb.examples import NO_CLASS, Ints
from stream_nb.storage.state import State

_COLUMNS = {
    "decided": np.int16,
    "unsure": np.bool_,
    "receipt": RECEIPT,  # Where the measures have counted the outcome, so that it can be amended.
}
_SERVED_KEYS = ("log_proba", "decided", "unsure")


class EvaluationState:
    """A prediction for each event of the index, from the serial `first` on.

    The learner and its followers change it by the same calls.
    """

    def __init__(self, events: EventIndex, measures: Prequential, classes: int, first: int) -> None:
        self.events, self.measures, self.first = events, measures, first
        self.ring = Ring(_COLUMNS, events.ring.size)
        self._log_proba: list[str] = []
        """The names of the columns with one class each, so that a new class moves nothing."""
        self.widen(classes)

    def afresh(self) -> "EvaluationState":
        """Another of the same kind, which begins with the next event."""
        measures = Prequential(self.measures.window, self.measures.fading)
        return EvaluationState(self.events, measures, len(self._log_proba), self.events.next)

    def widen(self, classes: int) -> None:
        """Make room for more classes, which no earlier prediction knew."""
        for c in range(len(self._log_proba), classes):
            self._log_proba.append(f"log_proba {c}")
            column = self.ring.columns[self._log_proba[c]] = np.zeros(self.ring.size, np.float32)
            column[: self.events.next] = np.nan

    def record(self, first_serial: int, served: Served, changes: LabelChanges) -> None:
        """Remember new events' predictions, and score labels before the index takes them."""
        if count := len(served.decided):
            log_proba = dict(zip(self._log_proba, served.log_proba.T, strict=True))
            serials = np.arange(first_serial, first_serial + count)
            self.ring.write(
                serials, decided=served.decided, unsure=served.unsure, receipt=0, **log_proba
            )
            self.measures.observe(served, self.events.ring.read("came_labeled", serials))
        if self.first > 1:  # The measures count events from the first that they saw.
            changes = changes._replace(moments=changes.moments - (self.first - 1))
            changes = LabelChanges._make(it[changes.serials >= self.first] for it in changes)
        self._score(changes)

    def _score(self, changes: LabelChanges) -> None:
        old = self.events.ring.read("label", changes.serials)
        if not (is_changed := old != changes.labels).all():
            changes, old = LabelChanges._make(it[is_changed] for it in changes), old[is_changed]
        # First labels and corrections count in the order they came, so they go in runs.
        is_first = old == NO_CLASS
        turns = (is_first[1:] != is_first[:-1]).nonzero()[0] + 1
        for start, stop in pairwise([0, *turns.tolist(), len(old)] if len(old) else []):
            run = LabelChanges._make(column[start:stop] for column in changes)
            if is_first[start]:
                self._score_first(run)
            else:
                receipts = self.ring.read("receipt", run.serials)
                self.measures.amend(
                    self.predictions(run.serials), receipts, old[start:stop], run.labels
                )
        self._count_reports(changes, old)

    def _count_reports(self, changes: LabelChanges, old: Ints) -> None:
        rows = (~self.events.ring.read("came_labeled", changes.serials)).nonzero()[0]
        if len(rows):
            decided, new = self.ring.read("decided", changes.serials[rows]), changes.labels[rows]
            self.measures.verdicts.report(decided, old[rows], new, changes.moments[rows])

    def _score_first(self, run: LabelChanges) -> None:
        delays = (run.timestamps - self.events.ring.read("timestamp", run.serials)) / 1000
        receipts = self.measures.score(
            self.predictions(run.serials), run.labels, delays, run.moments
        )
        self.ring.write(run.serials, receipt=receipts)

    def predictions(self, serials: Ints) -> Served:
        log_proba = np.empty((len(serials), len(self._log_proba)), np.float32)
        for c, name in enumerate(self._log_proba):
            log_proba[:, c] = self.ring.read(name, serials)
        decided, unsure = (self.ring.read(name, serials) for name in ("decided", "unsure"))
        return Served(log_proba, decided, unsure)

    def to_state(self, serials: range) -> State:
        """With the predictions for those of some events that it has seen."""
        return {
            "first": self.first,
            "classes": len(self._log_proba),
            "outcomes": self.ring.to_state(serials[max(self.first - serials.start, 0) :]),
            "measures": self.measures.to_state(),
        }

    @classmethod
    def from_state(cls, events: EventIndex, state: State) -> Self:
        measures = Prequential.from_state(state["measures"])
        restored = cls(events, measures, state["classes"], state["first"])
        restored.ring.load(state["outcomes"])
        return restored


def served_to_state(served: Served) -> State:
    return dict(zip(_SERVED_KEYS, served, strict=True))


def served_from(state: State) -> Served:
    return Served._make(state[key] for key in _SERVED_KEYS)
