"""How a model joins a stream that is under way: empty, from a file, or as a copy."""

import numpy as np

from stream_nb.config.settings import Settings
from stream_nb.engine.challengers.reordered import with_classes
from stream_nb.engine.classifier import require_known_features
from stream_nb.engine.decisions.label_validator import LabelValidator
from stream_nb.engine.engine import Engine
from stream_nb.engine.executor import Executor
from stream_nb.engine.factory import build_executor, settings_mismatch
from stream_nb.errors import StateError, UserError
from stream_nb.models import registry
from stream_nb.models._core.totals import ALPHA, PRIOR_ALPHA
from stream_nb.models.protocol import Model
from stream_nb.storage import model_files
from stream_nb.storage.state import State

_SCORING_ONLY = {"alpha", "prior_alpha", "ddof", "variance_floor", "min_support"}
"""The parameters that say how counts are read, and not how they are laid out or faded."""


def start_challenger(settings: Settings, engine: Engine, name: str) -> None:
    """Add a challenger as its setting `start` says."""
    own = settings.challengers[name]
    if own.start == "copy":
        _add_copy(settings, engine, name)
    elif own.start == "empty":
        put_model(settings, engine, name, registry.build(own.kind, own.params))
    else:
        put_model(settings, engine, name, _read(settings, name))


def put_model(settings: Settings, engine: Engine, name: str, model: Model) -> Executor:
    """Add a model, or replace its namesake. It has learned none of the ledger's labels."""
    models, serving = engine.models, engine.predictor
    classes = list(serving.decider.classes)
    added = new_classes(settings, engine, name, model)
    models.add_classes(added)
    executor = build_executor(settings, name, with_classes(model, classes + added), engine.ledger)
    executor.predictor.preferences.load(serving.preferences.to_state())
    models.arrange(models.executors | {name: executor}, models.serving)
    return executor


def new_classes(settings: Settings, engine: Engine, name: str, model: Model) -> list[str | int]:
    """Those that a model brings. All models share their classes, so the stream must allow them."""
    known = engine.predictor.decider.classes
    validator, classes = LabelValidator(known, settings.classes), list(known)
    for label in model.classes:
        if not validator.knows([label]):
            # A third class would take the log-odds and the two-class measures from the others.
            is_third = len(known) == 2 and name != engine.serving
            if problem := "the stream has two others" if is_third else validator.admit(label):
                raise UserError(f"the model for {name} has the class {label!r}, but {problem}")
            classes += validator.classes_added_by(label, classes)
    return classes[len(known) :]


def model_in(exported: State) -> Model:
    """It forgets the serials and users of the stream that it came from."""
    require_known_features(exported, "the model's file")
    model = registry.from_state(exported["model"])
    model.forget_origins()
    return model


def _read(settings: Settings, name: str) -> Model:
    path, key = settings.challengers[name].start, f"challengers.{name}.start"
    try:
        exported = model_files.read(path)
    except (OSError, StateError) as error:
        raise UserError(
            f"{key}: cannot read {path} ({getattr(error, 'strerror', error)}): "
            'give "empty", "copy" or the path of an export'
        ) from None
    if problem := settings_mismatch(settings, exported, name):
        raise UserError(f"the settings do not fit {path}: {problem}; change the setting")
    return model_in(exported)


def _add_copy(settings: Settings, engine: Engine, name: str) -> None:
    """A copy also takes the weights of the ledger's labels, so that corrections reach it whole."""
    own, source = settings.challengers[name], engine.executors[engine.serving]
    stored = source.predictor.classifier.to_state()
    counts, wanted = stored["model"], registry.build(own.kind, own.params).to_state()
    free = {key: wanted["params"][key] for key in _SCORING_ONLY & wanted["params"].keys()}
    counts = {**counts, "params": counts["params"] | free, "scalars": np.array(counts["scalars"])}
    if problem := settings_mismatch(settings, {**stored, "model": counts}, name):
        raise UserError(
            f"{name} cannot start as a copy of {engine.serving}: {problem}; "
            "make them equal, or let it start empty"
        )
    counts["scalars"][[ALPHA, PRIOR_ALPHA]] = wanted["scalars"][[ALPHA, PRIOR_ALPHA]]
    copy = put_model(settings, engine, name, registry.from_state(counts))
    copy.weights.load(source.weights.to_state(engine.ledger.events.serials))
