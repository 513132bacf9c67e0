"""Engines made from settings: empty, around a given model, or from a snapshot."""

from collections.abc import Mapping
from typing import Any

from stream_nb.config.settings import MAIN, Settings
from stream_nb.engine.challengers.model_set import ModelSet
from stream_nb.engine.challengers.reordered import with_classes
from stream_nb.engine.classifier import Classifier
from stream_nb.engine.decisions.label_validator import uses_expected
from stream_nb.engine.decisions.policy import Policy
from stream_nb.engine.engine import Engine
from stream_nb.engine.executor import Executor
from stream_nb.engine.feedback.evaluation_state import EvaluationState
from stream_nb.engine.feedback.ledger import Ledger
from stream_nb.engine.predictor import Predictor
from stream_nb.evaluation.prequential import Prequential
from stream_nb.models import registry
from stream_nb.models.protocol import Model
from stream_nb.storage.state import State


def build_engine(settings: Settings, model: Model | None = None) -> Engine:
    """An engine with an empty ledger, no measures yet and no challengers."""
    if model is None:
        model = registry.build(settings.model.kind, settings.model.params)
    model.forget_origins()
    if uses_expected(model.classes, settings.classes):
        for label in settings.classes:
            model.add_class(label)
    ledger = Ledger(settings.feedback.ledger_entries)
    measures = Prequential(settings.evaluation.window, settings.evaluation.fading)
    served = EvaluationState(ledger.events, measures, len(model.classes), ledger.events.next)
    models = ModelSet({MAIN: build_executor(settings, MAIN, model, ledger)}, MAIN, served)
    return Engine(settings, ledger, models)


def takes_text(settings: Settings) -> bool:
    """Whether the model that the settings describe can be fed text and mail."""
    return registry.build(settings.model.kind, settings.model.params).takes_hashed


def build_executor(settings: Settings, name: str, model: Model, ledger: Ledger) -> Executor:
    own = settings.of_model(name)
    predictor = Predictor(Classifier(model, own.features.model_dump()), Policy.of(own))
    return Executor(predictor, ledger.events)


def restore_engine(settings: Settings, snapshot: State) -> Engine:
    """The engine that a snapshot was taken of, whatever models the settings ask for."""
    ledger, executors = Ledger(snapshot["ledger"]["capacity"], snapshot["ledger"]), {}
    for name, stored in snapshot["models"].items():
        classifier = Classifier.from_state(stored)
        classifier.model = with_classes(classifier.model, stored["classes"])
        predictor = Predictor(classifier, Policy.of(settings.of_model(name)))
        predictor.preferences.load(stored["preferences"])
        executors[name] = Executor(predictor, ledger.events)
        executors[name].restore(ledger.events, stored)
    served = EvaluationState.from_state(ledger.events, snapshot["served"])
    models = ModelSet(executors, snapshot["serving"], served, snapshot["models_changed"])
    engine = Engine(settings, ledger, models)
    engine.pending.apply(snapshot["pending"])
    engine.counts.update(snapshot["counts"])
    return engine


def settings_mismatch(settings: Settings, stored: State, name: str = MAIN) -> str | None:
    """Name the first setting that differs from what a stored or exported model was made with."""
    settings, table = settings.of_model(name), "model" if name == MAIN else f"challengers.{name}"
    features = "features" if name == MAIN else f"{table}.features"
    is_alike = settings.model.kind == stored["model"]["kind"]
    unnamed = registry.earlier_defaults(stored["model"]["params"]) if is_alike else {}
    wanted = registry.build(settings.model.kind, unnamed | settings.model.params).to_state()
    sections: dict[str, tuple[Mapping[str, Any], Mapping[str, Any]]] = {
        table: ({"kind": wanted["kind"]}, stored["model"]),
        f"{table}.params": (wanted["params"], stored["model"]["params"]),
        features: (settings.features.model_dump(), stored.get("features", {})),
        "evaluation": (settings.evaluation.model_dump(), stored.get("measures", {})),
    }
    for section, (ours, theirs) in sections.items():
        for key, value in ours.items():
            if theirs.get(key, value) != value:
                return f"{section}.{key} is {value!r}, but the model was made with {theirs[key]!r}"
    return None
