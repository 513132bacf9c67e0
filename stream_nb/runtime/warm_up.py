"""A few made-up records through a throwaway engine, which loads or compiles the kernels."""

from typing import Any

from stream_nb.config.settings import Settings
from stream_nb.engine.factory import build_engine
from stream_nb.engine.records.record import Record
from stream_nb.evaluation.accumulators import RARITY
from stream_nb.runtime.inputs.merge import Merge
from stream_nb.storage import codec
from stream_nb.transport.partitioner import partitions_of

_HASHED = [{"text": "a b"}, {"mail": b"Content-Type: text/html\n\n<p>a"}]
_TABULAR = [{"features": {"a": 1.0, "b": "x"}}, {"features": {"a": 2.0, "b": "y"}}]


def _later(payload: dict[str, Any]) -> list[dict[str, Any]]:
    """A correction, a report, and enough of one class to make the other rare."""
    common = [{"label": 0, **payload}] * (3 * RARITY + 1)
    return [{"id": 0, "label": 1}, *common, {"id": 2, **payload}, {"id": 2, "label": 1}]


def warm_up(settings: Settings) -> None:
    """Afterwards, no batch has to wait for the compiler."""
    for name in settings.model_names:
        _warm_up_model(settings.of_model(name))
    partitions_of([b"key", b"key"], 1)
    merge = Merge()
    merge.add([Record("", 0, 0, 0, b"")])
    merge.take({}, (), 1, 1)


def _warm_up_model(settings: Settings) -> None:
    small = settings.feedback.model_copy(update={"ledger_entries": 8})
    settings = settings.model_copy(update={"feedback": small, "classes": []})
    learner, follower = build_engine(settings), build_engine(settings)
    payloads: list[Any] = _HASHED if learner.predictor.classifier.model.takes_hashed else _TABULAR
    events = [{"id": label, "label": label, **payload} for label, payload in enumerate(payloads)]
    records = [
        Record("", 0, offset, 0, value) for offset, value in enumerate(events + _later(payloads[0]))
    ]
    follower.apply(codec.decode(codec.encode(learner.step(records, 0, lambda _: ()).change or {})))
    follower.measures()
    follower.snapshot()
