"""The models to compare, as `--model` names them."""

import ast
import inspect
import os
import pkgutil
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from stream_nb.config.settings import ModelSettings, Settings
from stream_nb.engine.classifier import require_known_features
from stream_nb.engine.engine import Engine
from stream_nb.engine.factory import build_engine
from stream_nb.engine.records.message import Message
from stream_nb.errors import StateError, UserError
from stream_nb.features.mail import MailFeatures
from stream_nb.features.text import TextFeatures
from stream_nb.models import registry
from stream_nb.models._core.batch_model import Core
from stream_nb.models.protocol import Model
from stream_nb.offline.river_adapter import RiverAdapter, known_classes
from stream_nb.storage import model_files

_FEATURE_CLASSES: dict[type, type] = {str: TextFeatures, bytes: MailFeatures}
_CACHE_MEGABYTES = 8
"""Reading an event again from a local file is cheap, so few need to wait in memory."""


@dataclass(frozen=True, slots=True)
class Candidate:
    """A model with its settings. Without `model`, it is an empty one of the settings' kind."""

    name: str
    settings: Settings
    model: Model | None = None

    def engine(self) -> Engine:
        """A new engine around a copy of the model."""
        return build_engine(self.settings, deepcopy(self.model))

    def without_ledger(self) -> "Candidate":
        """A copy that remembers no events, which saves memory if none gets feedback or repeats."""
        return replace(self, settings=_changed(self.settings, "feedback", ledger_entries=1))


def candidate(name: str, settings: Settings, sample: Sequence[Message] = ()) -> Candidate:
    """Read `FILE`, `KIND` or `package.module.Class`; the last two may have `(alpha=0.1)` after.

    `model.params` applies only to the kind that `model.kind` names. `sample` is the start of the
    source; a river classifier predicts it, to show which classes it already knows.
    """
    # Files are JSON or parsed already, whatever the service's topics carry.
    settings = _changed(settings, "topics", raw_mail=[]).model_copy(update={"input": {}})
    settings = _changed(settings, "feedback", cache_megabytes=_CACHE_MEGABYTES)
    kind, bracket, rest = name.partition("(")
    kind = kind.strip()
    if kind not in registry.KINDS and (os.sep in kind or os.path.lexists(name)):
        return _from_file(name, settings)
    params = dict(settings.model.params) if kind == settings.model.kind else {}
    if bracket:
        params |= _parameters(name, rest)
    if any(mark in kind for mark in ".:"):
        probes = () if kind.startswith("river.") else sample  # None of river's own comes trained.
        return _from_classifier(name, _load(kind, params), settings, probes)
    model = ModelSettings(kind=kind, params=params)
    return Candidate(name, settings.model_copy(update={"model": model}))


def takes_text_with_fields(name: str) -> bool:
    """Whether `name` is a kind of model, perhaps with parameters, that reads both at once."""
    kind = name.partition("(")[0].strip()
    return kind in registry.KINDS and registry.model_class(kind).takes_text_with_fields


def _from_file(name: str, settings: Settings) -> Candidate:
    if not Path(name).exists() or Path(name).is_dir():
        raise UserError(f"there is no file {name}: give --model a kind, an import path or a file")
    try:
        stored = model_files.read(name)
        model, features = registry.from_state(stored["model"]), stored.get("features", {})
    except StateError as error:
        raise UserError(
            f"cannot evaluate {name} ({error}): give a file from `save` or `stream-nb model export`"
        ) from None
    require_known_features(stored, name)
    return Candidate(name, _with_features(settings, features), model)


def _from_classifier(
    name: str, classifier: Any, settings: Settings, sample: Sequence[Message]
) -> Candidate:
    """The engine extracts features itself, so a pipeline's extractor only lends its settings."""
    from river.compose import Pipeline  # It is slow to load.

    steps = list(classifier.steps.values()) if isinstance(classifier, Pipeline) else [classifier]
    served = {_FEATURE_CLASSES.get(type(event.payload)) for event in sample}
    if type(steps[0]) in served and len(steps) > 1:
        settings = _with_features(settings, vars(steps[0]))
        classifier = steps[1] if len(steps) == 2 else Pipeline(*steps[1:])
    if not isinstance(classifier, Core):
        known = known_classes(name, classifier, sample, settings)
        classifier = RiverAdapter(name, classifier, known)
    return Candidate(name, settings, classifier)


def _with_features(settings: Settings, features: Mapping[str, Any]) -> Settings:
    """A trained model understands only the features that it learned with."""
    own = {key: features[key] for key in settings.features.model_dump() if key in features}
    return _changed(settings, "features", **own)


def _changed(settings: Settings, section: str, **values: Any) -> Settings:
    return settings.model_copy(
        update={section: getattr(settings, section).model_copy(update=values)}
    )


def _parameters(name: str, text: str) -> dict[str, Any]:
    try:
        call = ast.parse(f"model({text}", mode="eval").body
        if isinstance(call, ast.Call) and not call.args:
            return {str(word.arg): ast.literal_eval(word.value) for word in call.keywords}
    except (SyntaxError, ValueError, TypeError):
        pass
    raise UserError(f"cannot read the parameters of {name!r}: write them as in kind(alpha=0.1)")


def _load(path: str, params: dict[str, Any]) -> Any:
    """A classifier from the path of a class, a function that makes one, or an instance.

    An instance keeps what it has learned, unless it is given other parameters.
    """
    try:
        found = pkgutil.resolve_name(path)
        if inspect.isclass(found) or inspect.isfunction(found):
            found = found(**params)
        elif params:
            found = found.clone(params)
        classifier = deepcopy(found)  # Each engine needs a copy, so this must be possible.
    except Exception as error:  # Other people's code, which may raise anything.
        raise UserError(
            f"cannot make a model of {path!r} ({error}): "
            "give the file of a saved model, or the import path of a classifier, "
            "such as river.naive_bayes.GaussianNB"
        ) from error
    if not all(hasattr(classifier, method) for method in ("learn_one", "predict_proba_one")):
        raise UserError(f"{path} lacks learn_one or predict_proba_one: choose a river classifier")
    return classifier
