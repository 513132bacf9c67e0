"""Challengers added or dropped as a learner starts, and promoted while it runs."""

import logging
import time
from collections.abc import Collection

from stream_nb.config.settings import MAIN, Settings
from stream_nb.engine.challengers.lineup import change_lineup, plan_lineup
from stream_nb.engine.challengers.promotion import PROMOTE_HEADER, objection_to
from stream_nb.engine.engine import Engine
from stream_nb.engine.records import handoff
from stream_nb.errors import UserError
from stream_nb.runtime.follower import following
from stream_nb.runtime.replica import Replica
from stream_nb.transport.cluster import Cluster

log = logging.getLogger(__name__)


def follow_settings(settings: Settings, engine: Engine, at_start: Collection[str]) -> bool:
    """Give an engine the models that the settings name. Return whether anything changed."""
    change = plan_lineup(settings, engine, at_start)
    if not (change.added or change.dropped):
        return False
    examples = {name: int(engine.executors[name].model.examples.sum()) for name in change.dropped}
    change_lineup(settings, engine, change)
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


def promote(settings: Settings, name: str, seconds: float) -> str:
    """Ask the learner to let a model serve, and wait for it. Return the one that served before."""
    with Cluster(settings.kafka) as cluster:
        follower, engine = following(cluster, settings, Replica(settings))
        before = engine.serving
        if problem := objection_to(engine.models, name):
            raise UserError(problem)
        producer, headers = cluster.producer(), [[(PROMOTE_HEADER, name.encode())]]
        producer.send(settings.topics.handoff, [None], [*handoff.pack([], {})], 0, headers)
        producer.flush()
        deadline = time.monotonic() + seconds
        while (follower.replica.engine or engine).serving != name:
            if time.monotonic() > deadline:
                raise UserError(
                    f"the learner is stopped or behind, so {before} still serves: {name} takes "
                    f"over once it gets to the request, unless you now promote {before}"
                )
            follower.follow(0.1)
    return before
