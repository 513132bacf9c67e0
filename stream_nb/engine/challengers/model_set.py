"""The models of an engine. All predict and learn the same, and one of them serves."""

from collections.abc import Mapping, Sequence

from stream_nb.engine.classifier import Classifier, share_features
from stream_nb.engine.decisions.predictions import Predictions
from stream_nb.engine.executor import Executor
from stream_nb.engine.feedback.evaluation_state import (
    EvaluationState,
    served_from,
    served_to_state,
)
from stream_nb.engine.feedback.event_index import EventIndex
from stream_nb.engine.feedback.ledger import LabelChanges
from stream_nb.engine.feedback.micro_batch import MicroBatch
from stream_nb.engine.feedback.votes import UserNames
from stream_nb.engine.predictor import Predictor
from stream_nb.engine.records.message import Label
from stream_nb.errors import UserError
from stream_nb.evaluation.measures import Measures
from stream_nb.storage.state import State


class ModelSet:
    """`served` holds the predictions that were published, whichever model or process made them.

    While there are challengers, each model also keeps its own predictions. The learner makes all of
    those at one moment, so that none is favoured by the lag of a scorer or a front end.
    """

    def __init__(
        self,
        executors: Mapping[str, Executor],
        serving: str,
        served: EvaluationState,
        has_changed: bool = False,
    ) -> None:
        self.served = served
        self.arrange(executors, serving)
        self.has_changed = has_changed
        """Whether the ledger may hold events that were admitted for another model."""

    def arrange(self, executors: Mapping[str, Executor], serving: str) -> None:
        """Take other models, whose classes must be the same. Followers need a snapshot after it."""
        self.executors, self.serving, self.has_changed = dict(executors), serving, True
        for name, executor in self.executors.items():
            executor.predictor.name = name
            own = executor.evaluation
            executor.evaluation = (own or self.served.afresh()) if self.has_challengers else None
        self.have_same_features = share_features(self.classifiers)
        """Whether all models make the same features, so that a scorer's are of use."""

    @property
    def has_challengers(self) -> bool:
        return len(self.executors) > 1

    @property
    def predictor(self) -> Predictor:
        """That of the serving model."""
        return self.executors[self.serving].predictor

    @property
    def classifiers(self) -> list[Classifier]:
        """The serving one comes first."""
        names = sorted(self.executors, key=self.serving.__ne__)
        return [self.executors[name].predictor.classifier for name in names]

    def named(self, name: str | None) -> Executor:
        """The model that a user has named, or else the serving one."""
        if name is not None and name not in self.executors:
            raise UserError(
                f"there is no model {name!r}: choose from {', '.join(self.executors)}, or add "
                "it to the settings and restart the learner"
            )
        return self.executors[name or self.serving]

    def promote(self, name: str) -> None:
        """Users' views of senders go with the role, since they rest on what users were served."""
        old, new = self.predictor, self.executors[name].predictor
        old.preferences, new.preferences = new.preferences, old.preferences
        self.serving = name

    def add_classes(self, labels: Sequence[Label]) -> None:
        for executor in self.executors.values() if labels else ():
            executor.add_classes(labels)
            self.served.widen(len(executor.model.classes))

    def run(
        self, batch: MicroBatch, users: UserNames, is_followed: bool
    ) -> tuple[Predictions, State]:
        """Return the predictions to publish, and the models' part of the journal's entry."""
        self.add_classes(batch.classes)
        serving = self.executors[self.serving]
        reasons = serving.predictor.explain([event.payload for event in batch.events])
        entries = {}
        for name, executor in self.executors.items():
            is_validated = executor is serving and (batch.is_admitted or not self.has_changed)
            by_row, rows, entries[name] = executor.run(batch, users, is_followed, is_validated)
            if executor is serving:
                predictions = by_row.of_events(batch.events, rows, batch.repeats, reasons)
        return predictions, {
            "classes": batch.classes,
            "first_serial": batch.first_serial,
            "served": served_to_state(predictions.first_served()),
            "models": entries,
        }

    def replay(self, part: State) -> None:
        self.add_classes(part["classes"])
        for name, executor in self.executors.items():
            executor.replay(part["models"][name])

    def record(self, part: State, changes: LabelChanges) -> None:
        """Follows `run` or `replay`, before the index takes the new labels."""
        first, served = part["first_serial"], served_from(part["served"])
        self.served.record(first, served, changes)
        for name, executor in self.executors.items():
            executor.record(
                range(first, first + len(served.decided)), changes, part["models"][name]
            )

    def move_to(self, events: EventIndex) -> None:
        """Follow the index to another capacity."""
        self.served = EvaluationState.from_state(events, self.served.to_state(events.serials))
        for executor in self.executors.values():
            executor.restore(events, executor.ledger_state(events.serials))

    def measures(self) -> Measures:
        decider = self.predictor.decider
        return self.served.measures.measures(decider.classes, decider.positive)

    def own_measures(self) -> dict[str, Measures]:
        """Of each model's own predictions. There are none while a model is alone."""
        decider = self.predictor.decider
        return {
            name: executor.evaluation.measures.measures(decider.classes, decider.positive)
            for name, executor in self.executors.items()
            if executor.evaluation
        }

    def to_state(self) -> State:
        serials = self.served.events.serials
        return {
            "models": {name: it.to_state(serials) for name, it in self.executors.items()},
            "serving": self.serving,
            "served": self.served.to_state(serials),
            "models_changed": self.has_changed,
        }
