"""A model with its features and its rule for decisions: payloads in, predictions out."""

from collections.abc import Sequence

import numpy as np

from stream_nb.config.settings import MAIN
from stream_nb.engine.classifier import Classifier
from stream_nb.engine.decisions.policy import Decider, Policy
from stream_nb.engine.decisions.predictions import Predictions, Reasons
from stream_nb.engine.decisions.preferences import PersonalRow, Preferences
from stream_nb.engine.records.message import Label, Payload, sender_in
from stream_nb.examples import NO_CLASS, Floats
from stream_nb.models.protocol import LEARN, PREDICT, Origins, RowActions
from stream_nb.storage.state import State


class Predictor:
    def __init__(self, classifier: Classifier, policy: Policy, name: str = MAIN) -> None:
        self.classifier, self.policy, self.name = classifier, policy, name
        self.decider = Decider(policy, classifier.model.classes)
        self.preferences = Preferences()

    def predict(self, payloads: Sequence[Payload], users: Sequence[str | None] = ()) -> Predictions:
        """Predict, each for its user if `users` names one, and neither learn nor remember."""
        personal = [
            PersonalRow(row, user, sender)
            for row, user in enumerate(users if self.preferences else ())
            if user and (sender := sender_in(payloads[row]))
        ]
        predictions, _ = self.test_then_train(payloads, predict_only(len(payloads)), personal)
        predictions.reasons = self.explain(payloads)
        return predictions

    def test_then_train(
        self,
        payloads: Sequence[Payload],
        actions: RowActions,
        personal: Sequence[PersonalRow],
        origins: Origins | None = None,
        updates: list[State] | None = None,
    ) -> tuple[Predictions, Floats]:
        """Each row's prediction, and the weight that the model then counted the row with.

        What a follower needs to learn the same is added to `updates`, if that is given.
        """
        model, is_learned = self.classifier.model, actions.actions == LEARN
        examples, versions = model.examples.copy(), model.clock + is_learned.cumsum() - is_learned
        log_proba, counted = self.classifier.run(payloads, actions, origins, updates)
        if personal and self.spam != NO_CLASS:
            self.preferences.apply(personal, log_proba, self.spam)
        decided, unsure = self.decider.decide(log_proba, examples, actions)
        return Predictions(self.name, self.decider, log_proba, decided, unsure, versions), counted

    @property
    def spam(self) -> int:
        """The class that users may want less of: "spam" of two, or else the positive one."""
        names = self.decider.names
        return names.index("spam") if len(names) == 2 and "spam" in names else self.decider.positive

    def explain(self, payloads: Sequence[Payload | None]) -> Reasons | None:
        """None unless the settings ask for reasons."""
        top, explain = self.policy.reasons, self.classifier.explain
        return [explain(payload, top) if payload else [] for payload in payloads] if top else None

    def add_classes(self, labels: Sequence[Label]) -> None:
        for label in labels:
            self.classifier.model.add_class(label)
        if labels:
            self.decider = Decider(self.policy, self.classifier.model.classes)


def predict_only(rows: int) -> RowActions:
    actions, targets = np.full(rows, PREDICT, np.int8), np.full(rows, NO_CLASS, np.int32)
    return RowActions(actions, targets, np.ones(rows))
