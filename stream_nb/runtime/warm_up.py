"""A few made-up records through a throwaway engine, which loads or compiles the kernels."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from subprocess import DEVNULL, Popen
from typing import Any

import numpy as np

from stream_nb.config.settings import Settings
from stream_nb.engine.classifier import Classifier
from stream_nb.engine.extractor import has_second_core
from stream_nb.engine.factory import build_engine, takes_text
from stream_nb.engine.records.hashed_features import Hashed, fingerprint, to_field
from stream_nb.engine.records.record import Record
from stream_nb.evaluation.accumulators import RARITY
from stream_nb.features.mail import MailFeatures
from stream_nb.features.tokeniser import whole_tokeniser
from stream_nb.jit import has_cache, is_compiled
from stream_nb.runtime.inputs.merge import Merge
from stream_nb.storage import codec
from stream_nb.transport.partitioner import partitions_of

_HTML = "Content-Type: text/html\n\n<p>a"
_TOKENISE = f"import stream_nb; stream_nb.MailFeatures().transform_one({_HTML!r})"
_TABULAR = [{"features": {"a": 1.0, "b": "x"}}, {"features": {"a": 2.0, "b": "y"}}]


def _later(payload: dict[str, Any]) -> list[dict[str, Any]]:
    """A correction, a report, and enough of one class to make the other rare."""
    common = [{"label": 0, **payload}] * (3 * RARITY + 1)
    return [{"id": 0, "label": 1}, *common, {"id": 2, **payload}, {"id": 2, "label": 1}]


def warm_up(settings: Settings) -> None:
    """Afterwards, no batch has to wait for the compiler."""
    models = [settings.of_model(name) for name in settings.model_names]
    with _compiling_tokeniser() if any(map(takes_text, models)) else nullcontext():
        classifiers = [_warm_up_model(model) for model in models]
        partitions_of([b"key", b"key"], 1)
        merge = Merge()
        merge.add([Record("", 0, 0, 0, b"")])
        merge.take({}, (), 1, 1)
    for classifier in classifiers:
        if classifier.model.takes_hashed:
            classifier.explain("a", 1)


def can_compile_in_parallel() -> bool:
    """Whether the tokeniser has yet to be compiled, and another process could do that."""
    return not is_compiled(whole_tokeniser) and has_cache(whole_tokeniser) and has_second_core()


@contextmanager
def _compiling_tokeniser() -> Iterator[None]:
    """It takes as long as all other kernels together, so another process compiles it meanwhile."""
    if not can_compile_in_parallel():
        yield
    else:
        command = [sys.executable, "-P", "-c", _TOKENISE]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        with Popen(command, env=environment, stdin=DEVNULL, stderr=DEVNULL) as child:
            try:
                yield
                child.wait()
            finally:
                child.kill()
    MailFeatures().transform_one(_HTML)  # This compiles it after all if the other process failed.


def _warm_up_model(settings: Settings) -> Classifier:
    small = settings.feedback.model_copy(update={"ledger_entries": 8})
    settings = settings.model_copy(update={"feedback": small, "classes": []})
    learner, follower = build_engine(settings), build_engine(settings)
    made_with = fingerprint(settings.features.model_dump())
    texts = [{"hashed_features": to_field(Hashed(np.arange(1, 4), None, made_with))}] * 2
    payloads: list[Any] = texts if learner.predictor.classifier.model.takes_hashed else _TABULAR
    events = [{"id": label, "label": label, **payload} for label, payload in enumerate(payloads)]
    records = [
        Record("", 0, offset, 0, value) for offset, value in enumerate(events + _later(payloads[0]))
    ]
    follower.apply(codec.decode(codec.encode(learner.step(records, 0, lambda _: ()).change or {})))
    follower.measures()
    follower.snapshot()
    return learner.predictor.classifier
