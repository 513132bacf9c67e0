"""Two models on a stream that suits each in turn, so that their errors come in spells."""

import numpy as np

from stream_nb.engine.challengers.paired_losses import compare
from tests.support.challengers import restart
from tests.support.streams import Stream


def rivals():
    """`main` can learn what goes with the feature a, and the rival what goes with b."""
    stream = Stream(
        model__kind="spode",
        model__params={"parent": "a"},
        decision__loss={},
        feedback__ledger_entries=30_000,
    )
    return restart(stream, challengers={"rival": {"params": {"parent": "b"}}})


def rows(seed, count, spell=20, rivals_share=0.5):
    """The label is a xor x or else b xor y. Which is drawn anew every `spell` events or so."""
    chance = np.random.default_rng(seed)
    a, b, x, y = bits = chance.integers(2, size=(4, count))
    suits_rival = (chance.random(count + 1) < rivals_share)[
        (chance.random(count) < 1 / spell).cumsum()
    ]
    labels = np.where(suits_rival, b ^ y, a ^ x).tolist()
    for number, row in enumerate(bits.T.astype(str).tolist()):
        features = dict(zip("abxy", row, strict=True))
        yield {"id": number, "features": features, "label": ("ham", "spam")[labels[number]]}


def results(stream, events, every, report=None):
    """Compare after every so many events.

    With `report(event, prediction)`, events after the first lot get a label only if that says so.
    """
    events = list(events)
    for start in range(0, len(events), every):
        batch = events[start : start + every]
        if report and start:
            pairs = zip(batch, stream.send(*({**it, "label": None} for it in batch)), strict=True)
            batch = [{"id": it["id"], "label": it["label"]} for it, got in pairs if report(it, got)]
        stream.engine.step(stream.records(*batch), 0, stream.recall)
        yield compare(stream.engine, "rival")
