"""Carries out a micro-batch on one model: predicts, learns, takes back, and keeps the weights."""

from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from stream_nb.engine.decisions.predictions import Predictions
from stream_nb.engine.decisions.preferences import PersonalRow
from stream_nb.engine.feedback.evaluation_state import EvaluationState, served_from, served_to_state
from stream_nb.engine.feedback.event_index import EventIndex
from stream_nb.engine.feedback.ledger import LabelChanges
from stream_nb.engine.feedback.micro_batch import NO_ROW, MicroBatch
from stream_nb.engine.feedback.ring import Ring
from stream_nb.engine.feedback.votes import NO_USER, UserNames
from stream_nb.engine.predictor import Predictor, predict_only
from stream_nb.engine.records.message import Label, Payload, sender_in
from stream_nb.evaluation.served import Served
from stream_nb.examples import NO_CLASS, Ints
from stream_nb.models.protocol import LEARN, ORIGIN, PREDICT, UNLEARN, Origins, RowActions
from stream_nb.storage.state import State, numbered

_WEIGHT_COLUMNS = {
    "learned": np.int16,  # The class that the model has counted the event in, with
    "weight": np.float64,  # this weight, when its clock
    "clock": np.int64,  # stood at this.
}


class Executor:
    """The learner calls `run`, and a follower `replay` with what that returned. Both `record`."""

    def __init__(self, predictor: Predictor, events: EventIndex) -> None:
        self.predictor, self.model = predictor, predictor.classifier.model
        self.weights = _no_weights(events)
        self.evaluation: EvaluationState | None = None
        """The model's own predictions, while there is another to compare it with."""

    def add_classes(self, labels: Sequence[Label]) -> None:
        self.predictor.add_classes(labels)
        if self.evaluation:
            self.evaluation.widen(len(self.model.classes))

    def run(
        self, batch: MicroBatch, users: UserNames, is_followed: bool, is_validated: bool
    ) -> tuple[Predictions, Ints, State]:
        """Return each row's prediction, each event's row, and the model's part of the entry.

        Unless the payloads are validated, the model passes over those that it cannot take.
        """
        entry: State = {}
        if not is_validated and (refused := self._refused(batch)):
            batch = batch.without(refused)
            entry["taught"] = batch.changes.is_taught
        payloads, actions, rows = self._rows(batch)
        origins = self._origins(batch, actions, rows) if self.model.reads_origins else None
        personal = self._personal_rows(batch, rows, users)
        updates: list[State] = []
        by_row, counted = self.predictor.test_then_train(
            payloads, actions, personal, origins, updates if is_followed else None
        )
        if self.evaluation:
            entry["predicted"] = served_to_state(_in_rows(by_row, rows[batch.new_event_rows]))
        taught = rows[batch.change_rows[batch.changes.is_taught]]
        entry |= {
            "updates": numbered(updates),
            "preferences": self.predictor.preferences.take_change(),
            "weights": counted[taught],
            "clocks": by_row.versions[taught] + 1,  # As it stands once the row is learned.
        }
        return by_row, rows[batch.event_rows], entry

    def replay(self, entry: State) -> None:
        for update in entry["updates"].values():
            self.predictor.classifier.replay(update)
        self.predictor.preferences.load(entry["preferences"])

    def record(self, new: range, changes: LabelChanges, entry: State) -> None:
        """`new` has the serials of the micro-batch's new events."""
        self.weights.write(np.arange(new.start, new.stop), learned=NO_CLASS, weight=0, clock=0)
        taught = entry.get("taught", changes.is_taught)
        counted = {"weight": entry["weights"], "clock": entry["clocks"]}
        self.weights.write(changes.serials[taught], learned=changes.labels[taught], **counted)
        if self.evaluation:
            self.evaluation.record(new.start, served_from(entry["predicted"]), changes)

    def to_state(self, serials: range) -> State:
        own = {
            "classes": [*self.model.classes],
            "preferences": self.predictor.preferences.to_state(),
        }
        return self.predictor.classifier.to_state() | own | self.ledger_state(serials)

    def ledger_state(self, serials: range) -> State:
        """The model's part of the ledger, for some events."""
        evaluation = self.evaluation and self.evaluation.to_state(serials)
        return {"weights": self.weights.to_state(serials), "evaluation": evaluation}

    def restore(self, events: EventIndex, state: State) -> None:
        """Take over what `ledger_state` gave."""
        self.weights, own = _no_weights(events), state["evaluation"]
        self.weights.load(state["weights"])
        self.evaluation = own and EvaluationState.from_state(events, own)

    def _refused(self, batch: MicroBatch) -> dict[int, str]:
        changes, labels = batch.changes, np.full(len(batch.payloads), None)
        labels[batch.change_rows[changes.is_taught & (changes.labels != NO_CLASS)]] = True
        return self.predictor.classifier.validate(batch.payloads, labels.tolist())

    def _rows(self, batch: MicroBatch) -> tuple[Sequence[Payload], RowActions, Ints]:
        """The model's rows: those of the batch, and one more for each label that is taken back.

        The third result maps the batch's rows to the model's. Its last item maps NO_ROW to itself.
        """
        changes, ring = batch.changes, self.weights
        rows, labels = batch.change_rows[changes.is_taught], changes.labels[changes.is_taught]
        payloads, actions = batch.payloads, predict_only(len(batch.payloads))
        actions.actions[rows] = np.where(labels == NO_CLASS, PREDICT, LEARN)
        actions.targets[rows] = labels
        serials = changes.serials[changes.is_taught]
        was_learned = (serials < batch.first_serial) & (ring.read("learned", serials) != NO_CLASS)
        if was_learned.any():
            rows = rows[was_learned]
            unlearning = self._unlearning(serials[was_learned], rows, actions)
            actions = RowActions._make(map(np.insert, actions, [rows] * 3, unlearning))
            payloads = [
                payloads[i] for i in np.insert(np.arange(len(payloads)), rows, rows).tolist()
            ]
        return payloads, actions, np.append((actions.actions != UNLEARN).nonzero()[0], NO_ROW)

    def _unlearning(self, serials: Ints, rows: Ints, actions: RowActions) -> RowActions:
        """The actions that take back what was learned from some events, each just before a row.

        A model's clock ticks with each example that it learns, and older weights fade as it does.
        """
        ring, ticks = self.weights, np.append(0, (actions.actions == LEARN).cumsum())
        ages = self.model.clock + ticks[rows] - ring.read("clock", serials)
        weights = ring.read("weight", serials) * self.model.fading(ages)
        return RowActions(np.full(len(rows), UNLEARN), ring.read("learned", serials), weights)

    def _origins(self, batch: MicroBatch, actions: RowActions, rows: Ints) -> Origins:
        """`rows` maps the batch's rows to the model's."""
        origins = np.zeros(len(actions.actions) + 1, ORIGIN)  # The last takes what has NO_ROW.
        new = rows[batch.new_event_rows]
        origins["serial"][new] = batch.first_serial + np.arange(len(new))
        origins["unlabeled"][new] = True
        taught = rows[np.where(batch.changes.is_taught, batch.change_rows, NO_ROW)]
        origins["serial"][taught], origins["unlabeled"][taught] = batch.changes.serials, False
        origins["votes"][taught] = [it.standing.votes for it in batch.details] or 1
        origins["user"][taught] = [it.standing.user for it in batch.details] or NO_USER
        origins["self_training"] = origins["unlabeled"] & self.predictor.policy.self_training
        unlearning = (actions.actions == UNLEARN).nonzero()[0]
        origins[unlearning] = origins[unlearning + 1]
        return origins[:-1]

    def _personal_rows(self, batch: MicroBatch, rows: Ints, users: UserNames) -> list[PersonalRow]:
        """The mail that is predicted for a user or that a user votes on, in order."""
        spam = self.predictor.spam
        directions = {spam: 1, 1 - spam: -1, NO_CLASS: 0}
        voted = [
            (row, users.name(it.user), directions[it.own_vote], directions[it.replaced_vote])
            for row, it in zip(batch.change_rows.tolist(), batch.details, strict=False)
            if spam != NO_CLASS and it.own_vote != it.replaced_vote and it.user != NO_USER
        ]
        events = zip(batch.event_rows.tolist(), batch.events, strict=False)
        is_personal = voted or self.predictor.preferences
        predicted = (
            [(row, it.user, None, 0) for row, it in events if it.user] if is_personal else []
        )
        return [
            PersonalRow(rows.item(row), user, sender, vote, replaced)
            for row, user, vote, replaced in sorted([*predicted, *voted], key=itemgetter(0))
            if user and row != NO_ROW and (sender := sender_in(batch.payloads[row]))
        ]


def _no_weights(events: EventIndex) -> Ring:
    ring = Ring(_WEIGHT_COLUMNS, events.ring.size)
    ring.columns["learned"][: events.next] = NO_CLASS
    return ring


def _in_rows(predictions: Predictions, rows: Ints) -> Served:
    """NO_ROW gives what an empty model would."""
    log_proba = np.full(
        (len(predictions.decided) + 1, len(predictions.decider.names)), np.nan, np.float32
    )
    log_proba[:-1] = predictions.log_proba
    decided, unsure = (
        np.append(predictions.decided, np.int32(NO_CLASS)),
        np.append(predictions.unsure, True),
    )
    return Served(log_proba.take(rows, axis=0), decided[rows], unsure[rows])
