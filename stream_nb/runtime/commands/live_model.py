"""The live model, read from the journal or replaced in it."""

from typing import Any

from stream_nb.config.settings import MAIN, Settings
from stream_nb.engine.challengers.importing import continues_stream, engine_around, import_into
from stream_nb.engine.challengers.joining import model_in
from stream_nb.engine.engine import Engine
from stream_nb.engine.factory import settings_mismatch
from stream_nb.errors import StateError, UserError
from stream_nb.evaluation.measures import Horizon, Measures
from stream_nb.models.risk import name_of
from stream_nb.runtime.inputs.group import Inputs
from stream_nb.runtime.replication.follower import Follower, read_journal
from stream_nb.runtime.replication.replica import Replica
from stream_nb.runtime.shared_state import SharedState
from stream_nb.storage.state import State
from stream_nb.transport.cluster import Cluster
from stream_nb.transport.fencing import fenced_producer, learner_id
from stream_nb.transport.port import Edge
from stream_nb.transport.topics import prepare_service

_NUMBERS_SKIPPED = 1000
"""Past a damaged journal, an import is numbered well clear of any entry that it cannot see."""


def read_live(settings: Settings) -> tuple[Engine, Replica]:
    """The model as last committed, whatever kind the settings ask for."""
    with Cluster(settings.kafka) as cluster:
        follower, engine = read_journal(cluster, settings)
    return engine, follower.replica


def describe(settings: Settings, name: str | None = None) -> dict[str, Any]:
    """The serving model with the measures of all that was served, or a named one with its own."""
    engine, replica = read_live(settings)
    stats, predictor = engine.stats(), engine.models.named(name).predictor
    classifier, measures = predictor.classifier, stats.own_measures.get(name or "", stats.measures)
    stored, examples = classifier.made_with, classifier.model.examples.tolist()
    return {
        "name": settings.name,
        "model": predictor.name,
        "serving": engine.serving,
        "challengers": [it for it in engine.executors if it != engine.serving],
        "kind": stored["model"]["kind"],
        "params": stored["model"]["params"],
        "features": stored["features"] if classifier.model.takes_hashed else None,
        "examples": dict(zip(predictor.decider.names, examples, strict=True)),
        "model_version": classifier.model.clock,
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


def write_live(
    settings: Settings, exported: State, replace: bool, name: str | None = None, fresh: bool = False
) -> Engine:
    """Put a model in the place of the named or the serving one, and return the new state.

    A learner that is running is fenced, and then restores it.
    """
    with Cluster(settings.kafka) as cluster:
        prepare_service(cluster.admin, settings)
        follower = Follower(cluster, settings, SharedState(settings.name), any_settings=True)
        live = _catch_up(follower, "stable", replace)
        name = name or (live.serving if live and not fresh else MAIN)
        _check_fit(settings, exported, name)
        _check_unused(live, name, replace)
        model = model_in(exported)
        is_continued = live and not fresh and continues_stream(settings, live, name, model)
        anew = None if is_continued else engine_around(settings, name, model)
        if (mismatch := follower.replica.settings_mismatch) and cluster.admin.members(
            settings.name
        ):
            raise UserError(
                f"the running service has other settings ({mismatch}): stop it, "
                "import, and start it with the settings of the import"
            )
        producer = fenced_producer(cluster, settings, learner_id(settings))
        live, replica = _catch_up(follower, "last", replace), follower.replica
        _check_unused(live, name, replace)
        if live and not anew:
            engine = import_into(settings, live, name, model)
        else:
            engine = anew or engine_around(settings, name, model)
            engine.pending = live.pending if live else engine.pending
        last_seen = Inputs(cluster, settings).journal_number()
        replica.number = max(replica.number, last_seen) + _NUMBERS_SKIPPED
        replica.begin_anew(engine)
        replica.write_snapshot(producer, follower.offset("last"))
    return engine


def _catch_up(follower: Follower, edge: Edge, replace: bool) -> Engine | None:
    try:
        follower.catch_up(edge)
    except StateError:
        if not replace:
            raise
    return follower.replica.engine


def _check_fit(settings: Settings, exported: State, name: str) -> None:
    if name not in settings.model_names:
        raise UserError(
            f"the settings have no [challengers.{name}]: add it, or give --model with one of "
            f"{', '.join(settings.model_names)}"
        )
    if problem := settings_mismatch(settings, exported, name):
        raise UserError(f"the settings do not fit the file: {problem}; change the setting")


def _check_unused(live: Engine | None, name: str, replace: bool) -> None:
    present = live and live.executors.get(name)
    if present and present.model.examples.any() and not replace:
        raise UserError(
            f"{name} is a live model: save it with `stream-nb model export` if you want it, "
            "then import with --replace"
        )
