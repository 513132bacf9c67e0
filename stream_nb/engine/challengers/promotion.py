"""Promotions. The request is an empty handoff with the model's name in a header."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from stream_nb.engine.challengers.model_set import ModelSet
from stream_nb.engine.records.record import Record
from stream_nb.examples import NO_CLASS

PROMOTE_HEADER = "stream-nb-promote"
_RECENT = 1000


def cut_at_promotions(
    records: Sequence[Record], handoff_topic: str, names: Collection[str]
) -> Iterator[tuple[Sequence[Record], str | None]]:
    """Yield runs of records, each with the model, if any, that is to serve after it."""
    start = 0
    for i, record in enumerate(records if len(names) > 1 else ()):
        if record.headers and record.topic == handoff_topic:
            name = (dict(record.headers).get(PROMOTE_HEADER) or b"").decode(errors="replace")
            if name in names:
                yield records[start:i], name
                start = i + 1
    yield records[start:] if start else records, None


def objection_to(models: ModelSet, name: str) -> str | None:
    """A model must not take over if it had no answer for most of what the serving one decided."""
    new, old = models.named(name), models.named(models.serving)
    if new is old or not (new.evaluation and old.evaluation):
        return None
    serials = np.array(models.served.events.serials[-_RECENT:], np.int64)
    serials = serials[serials >= max(new.evaluation.first, old.evaluation.first)]
    ours, theirs = (
        np.count_nonzero(it.ring.read("decided", serials) != NO_CLASS)
        for it in (new.evaluation, old.evaluation)
    )
    if 2 * ours >= theirs and (new.model.examples.any() or not old.model.examples.any()):
        return None
    return (
        f"{name} has learned nothing yet, or cannot read most of the recent events: "
        "send labeled events, or choose a kind of model that takes them"
    )
