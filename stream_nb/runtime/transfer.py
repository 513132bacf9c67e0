"""The live model, read from the journal or replaced in it."""

from typing import Any

from stream_nb.config.settings import Settings
from stream_nb.engine.engine import Engine
from stream_nb.engine.factory import build_engine, settings_mismatch
from stream_nb.errors import StateError, UserError
from stream_nb.evaluation.measures import Horizon, Measures
from stream_nb.models import registry
from stream_nb.models.risk import name_of
from stream_nb.runtime.follower import Follower
from stream_nb.runtime.inputs.group import Inputs
from stream_nb.runtime.learner import transactional_id
from stream_nb.runtime.replica import Replica
from stream_nb.runtime.shared_state import SharedState
from stream_nb.storage.state import State
from stream_nb.transport.cluster import Cluster
from stream_nb.transport.fencing import fenced_producer
from stream_nb.transport.port import Edge
from stream_nb.transport.topics import prepare_service

_NUMBERS_SKIPPED = 1000
"""Past a damaged journal, an import is numbered well clear of any entry that it cannot see."""


def read_live(settings: Settings) -> tuple[Engine, Replica]:
    """The model as last committed, whatever kind the settings ask for."""
    with Cluster(settings.kafka) as cluster:
        return follow_to_end(cluster, settings, Replica(settings))


def follow_to_end(cluster: Cluster, settings: Settings, empty: Replica) -> tuple[Engine, Replica]:
    journal = settings.topics.journal
    if cluster.admin.topics([journal]):
        follower = Follower(cluster, settings, SharedState(settings.name), any_settings=True)
        follower.replica = empty
        follower.catch_up("stable")
        if follower.replica.engine:
            return follower.replica.engine, follower.replica
    raise UserError(f"there is no model in {journal}: check the name, or start `stream-nb run`")


def describe(settings: Settings) -> dict[str, Any]:
    engine, replica = read_live(settings)
    stats, classifier = engine.stats(), engine.predictor.classifier
    measures, stored = stats.measures, classifier.to_state()
    return {
        "name": settings.name,
        "kind": stored["model"]["kind"],
        "params": stored["model"]["params"],
        "features": stored["features"] if classifier.model.takes_hashed else None,
        "examples": dict(zip(engine.predictor.decider.names, stats.examples, strict=True)),
        "model_version": stats.model_version,
        "events": measures.events,
        "scored": measures.scored,
        "labels": {
            "with_event": stats.counts["labeled"],
            "reports": measures.counters.verdicts.reports,
        },
        **_quality(measures),
        "records": {kind: count for kind, count in sorted(stats.counts.items()) if count},
        "ledger_entries": stats.ledger_entries,
        "waiting_feedback": stats.pending_feedback,
        "journal_entry": replica.number,
        "journal_bytes": replica.journal_bytes,
        "digest": replica.digest(),
    }


def _quality(measures: Measures) -> dict[str, Any]:
    """The figures of the labels and of the verdicts. Those that can be trusted come first."""
    overall, recent = measures.cumulative, measures.window
    by_labels = {"accuracy": overall.accuracy, "label_coverage": overall.coverage}
    by_verdicts = {
        "estimated_accuracy": overall.estimated_accuracy,
        "recent_estimated_accuracy": recent.estimated_accuracy,
        "overturned": _overturned(overall),
        "recent_overturned": _overturned(recent),
    }
    is_low = measures.has_low_coverage
    return {
        **(by_verdicts | by_labels if is_low else by_labels | by_verdicts),
        "low_coverage": is_low,
    }


def _overturned(horizon: Horizon) -> dict[str, float]:
    shares = {name_of(one.label): one.overturned for one in horizon.per_class}
    return {name: share for name, share in shares.items() if share is not None}


def write_live(settings: Settings, exported: State, replace: bool) -> None:
    """Make a model the live one. A learner that is running is fenced, and then restores it."""
    if problem := settings_mismatch(settings, exported):
        raise UserError(f"the settings do not fit the file: {problem}; change the setting")
    engine = build_engine(settings, registry.from_state(exported["model"]))
    with Cluster(settings.kafka) as cluster:
        prepare_service(cluster.admin, settings)
        follower = Follower(cluster, settings, SharedState(settings.name), any_settings=True)
        _catch_up(follower, "stable", replace)
        if (mismatch := follower.replica.settings_mismatch) and cluster.admin.members(
            settings.name
        ):
            raise UserError(
                f"the running service has other settings ({mismatch}): stop it, "
                "import, and start it with the settings of the import"
            )
        producer = fenced_producer(cluster, settings, transactional_id(settings))
        _catch_up(follower, "last", replace)
        replica = follower.replica
        if replica.engine:
            engine.pending = replica.engine.pending
        witnessed = Inputs(cluster, settings).journal_number()
        replica.number = max(replica.number, witnessed) + _NUMBERS_SKIPPED
        replica.begin_anew(engine)
        end = cluster.admin.offsets([follower.partition], "last")[follower.partition]
        replica.write_snapshot(producer, end)


def _catch_up(follower: Follower, edge: Edge, replace: bool) -> None:
    try:
        follower.catch_up(edge)
    except StateError:
        if not replace:
            raise
    engine = follower.replica.engine
    if engine and engine.predictor.classifier.model.examples.any() and not replace:
        raise UserError(
            f"{follower.partition[0]} holds a live model: save it with `stream-nb model export` "
            "if you want it, then import with --replace"
        )
