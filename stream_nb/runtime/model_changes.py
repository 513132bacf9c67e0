"""Challengers added or dropped as a learner starts."""

import logging
from collections.abc import Collection

from stream_nb.config.settings import MAIN, Settings
from stream_nb.engine.challengers.reconciling import apply_changes, plan_changes
from stream_nb.engine.engine import Engine

log = logging.getLogger(__name__)


def reconcile_models(settings: Settings, engine: Engine, at_start: Collection[str]) -> bool:
    """Give an engine the models that the settings name. Return whether anything changed."""
    change = plan_changes(settings, engine, at_start)
    if not (change.added or change.dropped):
        return False
    examples = {name: int(engine.executors[name].model.examples.sum()) for name in change.dropped}
    apply_changes(settings, engine, change)
    for name in change.added:
        log.info("Added the challenger %s (start: %s)", name, settings.challengers[name].start)
    for name, count in examples.items():
        log.warning(
            "Dropped the model %s with its %d examples: the settings no longer describe it",
            name,
            count,
        )
    if change.successor:
        log.info("The model %s goes on serving, under the name %s", change.successor, MAIN)
    return True
