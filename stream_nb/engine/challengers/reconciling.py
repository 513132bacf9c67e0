"""The settings say which models exist, and a learner adds or drops the others as it starts."""

from collections.abc import Collection
from typing import NamedTuple

from stream_nb.config.settings import MAIN, Settings
from stream_nb.engine.challengers.joining import start_challenger
from stream_nb.engine.decisions.policy import Policy
from stream_nb.engine.engine import Engine
from stream_nb.engine.factory import settings_mismatch
from stream_nb.errors import UserError


class ModelChanges(NamedTuple):
    added: list[str]
    dropped: list[str]
    successor: str | None
    """The serving challenger, if `[model]` now describes it. It takes the place of `main`."""


def models_mismatch(settings: Settings, engine: Engine) -> str | None:
    """Name the first setting that differs from what one of the engine's models was made with."""
    successor = _successor(settings, engine)
    names = [name for name in engine.executors if name in settings.model_names]
    problems = (_mismatch(settings, engine, it, it) for it in names if it != MAIN or not successor)
    return next(filter(None, problems), None)


def plan_changes(settings: Settings, engine: Engine, at_start: Collection[str]) -> ModelChanges:
    """`at_start` names the models that the journal had when the settings were read.

    What has come or gone since is the work of newer settings, which an old standby must not undo.
    """
    wanted, present = settings.model_names, engine.executors
    dropped = [name for name in present if name not in wanted and name in at_start]
    successor = _successor(settings, engine) if engine.serving in dropped else None
    if engine.serving in dropped and not successor:
        raise UserError(
            f"the model {engine.serving} is serving, but the settings have no "
            f"[challengers.{engine.serving}]: put that back, or first run "
            f"`stream-nb model promote {MAIN}`"
        )
    added = [name for name in wanted if name not in present and name not in at_start]
    return ModelChanges(added, [MAIN if it == successor else it for it in dropped], successor)


def apply_changes(settings: Settings, engine: Engine, change: ModelChanges) -> None:
    """No model is dropped unless all new ones could start."""
    for name in change.added:
        start_challenger(settings, engine, name)
    kept = {name: it for name, it in engine.executors.items() if name not in change.dropped}
    if change.successor:
        kept = {MAIN: kept.pop(change.successor), **kept}
        kept[MAIN].predictor.policy = Policy.of(settings)
    engine.models.arrange(kept, MAIN if change.successor else engine.serving)


def _successor(settings: Settings, engine: Engine) -> str | None:
    """The serving model, if its section is gone and `[model]` was rewritten to describe it."""
    name = engine.serving
    if name in settings.model_names or not _mismatch(settings, engine, MAIN, MAIN):
        return None
    return None if _mismatch(settings, engine, name, MAIN) else name


def _mismatch(settings: Settings, engine: Engine, model: str, section: str) -> str | None:
    measures = engine.models.served.measures
    horizons = {"measures": {"window": measures.window, "fading": measures.fading}}
    made_with = engine.executors[model].predictor.classifier.made_with
    return settings_mismatch(settings, made_with | horizons, section)
