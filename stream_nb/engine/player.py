"""Carries out a planned round: through the model, to decisions, into the books."""

from collections.abc import Sequence

import numpy as np

from stream_nb.engine.books import Books
from stream_nb.engine.classifier import Classifier
from stream_nb.engine.policy import Decider, Policy
from stream_nb.engine.predictions import Predictions
from stream_nb.engine.records import Label, Message
from stream_nb.engine.rounds import NO_ROW, Moves, Round, plain_round
from stream_nb.examples import NO_CLASS, Floats, Ints
from stream_nb.models.protocol import LEARN, UNLEARN, Lessons
from stream_nb.state import State, numbered


class Player:
    def __init__(self, classifier: Classifier, books: Books, policy: Policy) -> None:
        self._classifier, self._books, self._policy = classifier, books, policy
        self._model = classifier.model
        self.decider = Decider(policy, self._model.classes)

    def play(self, plan: Round) -> tuple[Predictions, State]:
        """Return a round's predictions, and the entry with which `replay` repeats it."""
        self._add_classes(plan.classes)
        lessons, moves = plan.lessons, plan.moves
        clocks = self._model.clock + np.cumsum(lessons.actions == LEARN)
        self._weigh_what_is_taken_back(lessons, moves, clocks)
        notes: list[State] = []
        predictions, counted = self._run(plan, notes)
        entry = {
            "classes": plan.classes,
            "notes": numbered(notes),
            "first_serial": plan.first_serial,
            "served": predictions.first_served()._asdict(),
            **moves._asdict(),
            "weights": _by_move(counted, lessons, moves.labels),
            "clocks": _by_move(clocks, lessons, moves.labels),
        }
        self._books.book(entry, len(self.decider.classes))
        return predictions, entry

    def replay(self, entry: State) -> None:
        self._add_classes(entry["classes"])
        for note in entry["notes"].values():
            self._classifier.replay(note)
        self._books.book(entry, len(self.decider.classes))

    def judge(self, events: Sequence[Message]) -> Predictions:
        """Predict, and neither learn nor remember."""
        unlabeled = np.full(len(events), NO_CLASS)
        return self._run(plain_round(0, events, unlabeled, unlabeled), [])[0]

    def _add_classes(self, labels: Sequence[Label]) -> None:
        for label in labels:
            self._model.add_class(label)
        if labels:
            self.decider = Decider(self._policy, self._model.classes)

    def _weigh_what_is_taken_back(self, lessons: Lessons, moves: Moves, clocks: Ints) -> None:
        rows = np.flatnonzero(lessons.actions == UNLEARN)
        if len(rows):
            ledger = self._books.ledger
            serials = moves.serials[ledger.read("label", moves.serials) != NO_CLASS]
            faded = self._model.fading(clocks[rows] - ledger.read("clock", serials))
            lessons.weights[rows] = ledger.read("weight", serials) * faded
            forgotten = int(np.count_nonzero(moves.labels == NO_CLASS))
            self._books.counts.update(corrections=len(rows) - forgotten, forgotten=forgotten)

    def _run(self, plan: Round, notes: list[State]) -> tuple[Predictions, Floats]:
        """Go through the rows. Returns the events' predictions and the rows' counted weights."""
        lessons, rows, reasons = plan.lessons, plan.event_rows, self._reasons(plan.events)
        learned, clock = self._model.examples.copy(), self._model.clock
        log_proba, counted = self._classifier.run(plan.payloads, lessons, notes)
        decided, unsure = self.decider.decide(log_proba, learned, lessons)
        learning = lessons.actions == LEARN
        versions = clock + np.cumsum(learning) - learning
        columns = {
            "log_proba": log_proba,
            "decided": decided,
            "unsure": unsure,
            "versions": versions,
        }
        taken = {name: _take(column, rows) for name, column in columns.items()}
        predictions = Predictions(
            plan.events, self.decider, **taken, repeats=plan.repeats, reasons=reasons
        )
        if judged := np.flatnonzero(rows == NO_ROW).tolist():
            predictions.adopt_verdicts(judged)
        return predictions, counted

    def _reasons(self, events: Sequence[Message]) -> list[list[tuple[str, float]]] | None:
        top, explain = self._policy.reasons, self._classifier.explain
        return [explain(e.payload, top) if e.payload else [] for e in events] if top else None


def _by_move(values: np.ndarray, lessons: Lessons, labels: Ints) -> np.ndarray:
    """For each move, the value of its LEARN row, or 0 if it has none."""
    found = np.zeros(len(labels), values.dtype)
    found[labels != NO_CLASS] = values[lessons.actions == LEARN]
    return found


def _take(column: np.ndarray, rows: Ints) -> np.ndarray:
    """The values of the rows. What stands for NO_ROW is to be overwritten."""
    if len(column):
        return column.take(rows, axis=0)
    return np.zeros((len(rows), *column.shape[1:]), column.dtype)
