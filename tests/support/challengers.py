"""A stream's models, changed as a restart or a promotion would change them."""

from stream_nb.engine.challengers.promotion import PROMOTE_HEADER
from stream_nb.engine.challengers.reconciling import apply_changes, models_mismatch, plan_changes
from stream_nb.engine.factory import restore_engine
from stream_nb.engine.records import handoff
from stream_nb.errors import UserError
from stream_nb.storage import codec
from tests.support.streams import settings_with


def restart(stream, **overrides):
    settings = settings_with(**stream.overrides | overrides)
    engine = restore_engine(settings, codec.decode(stream.snapshot_bytes))
    if problem := models_mismatch(settings, engine):
        raise UserError(problem)
    apply_changes(settings, engine, plan_changes(settings, engine, engine.executors))
    stream.settings, stream.engine = settings, engine
    return stream


def promotion(stream, name):
    """The records that ask for it."""
    topic, headers = stream.settings.topics.handoff, [(PROMOTE_HEADER, name.encode())]
    return stream.records(*handoff.pack([], {}), topic=topic, headers=headers)


def promote(stream, name):
    stream.take(stream.engine.step(promotion(stream, name), 0, stream.recall))


def counts_of(stream, name):
    return codec.encode(stream.engine.executors[name].model.to_state())


def examples_of(stream):
    models = {name: executor.model for name, executor in stream.engine.executors.items()}
    return {
        name: {c: n for c, n in zip(model.classes, model.examples.tolist(), strict=True) if n}
        for name, model in models.items()
    }
