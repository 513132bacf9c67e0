"""The models to compare, as `--model` names them."""

import ast
import inspect
import pkgutil
from dataclasses import dataclass
from typing import Any

from stream_nb.engine.engine import Engine
from stream_nb.errors import UserError
from stream_nb.service.offline.foreign import ForeignModel
from stream_nb.service.settings import ModelSettings, Settings
from stream_nb.service.wiring import build_engine

_CACHE_MEGABYTES = 8
"""Reading an event again from a local file is cheap, so few need to wait in memory."""


@dataclass(frozen=True, slots=True)
class Contender:
    """A model with its settings. Their `model.kind` is one of ours, or an import path."""

    name: str
    settings: Settings

    def engine(self) -> Engine:
        """A new engine around an empty model."""
        model = self.settings.model
        if not any(mark in model.kind for mark in ".:"):
            return build_engine(self.settings)
        return build_engine(self.settings, ForeignModel(self.name, _load(model.kind, model.params)))

    def without_ledger(self) -> "Contender":
        """For a stream with neither feedback nor repeats, where a ledger would only take memory."""
        feedback = self.settings.feedback.model_copy(update={"ledger_entries": 1})
        return Contender(self.name, self.settings.model_copy(update={"feedback": feedback}))


def contender(name: str, settings: Settings) -> Contender:
    """Read `KIND`, `package.module.Class`, or either with parameters, as in `KIND(alpha=0.1)`.

    The settings' own parameters count only for the settings' own kind.
    """
    kind, bracket, rest = name.partition("(")
    kind = kind.strip()
    params = dict(settings.model.params) if kind == settings.model.kind else {}
    if bracket:
        params |= _parameters(name, rest)
    # Files are JSON or parsed already, whatever the service's topics carry.
    topics = settings.topics.model_copy(update={"raw_mail": []})
    feedback = settings.feedback.model_copy(update={"cache_megabytes": _CACHE_MEGABYTES})
    model = ModelSettings(kind=kind, params=params)
    changes = {"model": model, "topics": topics, "feedback": feedback}
    return Contender(name, settings.model_copy(update=changes))


def _parameters(name: str, text: str) -> dict[str, Any]:
    try:
        call = ast.parse(f"model({text}", mode="eval").body
        if isinstance(call, ast.Call) and not call.args:
            return {str(word.arg): ast.literal_eval(word.value) for word in call.keywords}
    except (SyntaxError, ValueError, TypeError):
        pass
    raise UserError(f"cannot read the parameters of {name!r}: write them as in kind(alpha=0.1)")


def _load(path: str, params: dict[str, Any]) -> Any:
    """A new classifier from the path of a class, a function that makes one, or an instance."""
    try:
        found = pkgutil.resolve_name(path)
        is_maker = inspect.isclass(found) or inspect.isfunction(found)
        classifier = found(**params) if is_maker else found.clone(params)
    except Exception as error:  # Other people's code, which may raise anything.
        raise UserError(
            f"cannot make a model of {path!r} ({error}): "
            "give the import path of a classifier, such as river.naive_bayes.GaussianNB"
        ) from error
    if not all(hasattr(classifier, method) for method in ("learn_one", "predict_proba_one")):
        raise UserError(f"{path} lacks learn_one or predict_proba_one: choose a river classifier")
    return classifier
