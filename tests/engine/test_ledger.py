"""The ledger as it is stored."""

import numpy as np
import pytest

from stream_nb.engine.factory import restore_engine
from stream_nb.engine.feedback import ring
from stream_nb.storage import codec
from tests.support.streams import Stream


@pytest.fixture
def wrapped(monkeypatch):
    """A stream whose ledger has gone round its ring, and got a third class on the way."""
    monkeypatch.setattr(ring, "_RUN", 64)
    stream = Stream(feedback__ledger_entries=300, classes=[])
    for i in range(5):
        label = "c" if i == 4 else "ab"[i % 2]
        stream.send({"text": label, "label": label})
        stream.send(*({"id": i * 600 + n, "text": f"a {n}"} for n in range(600 - 450 * (i == 4))))
    return stream


def test_a_ledger_that_has_wrapped_is_restored_whole(wrapped):
    restored = restore_engine(wrapped.settings, codec.decode(wrapped.snapshot_bytes))
    assert codec.encode(restored.snapshot()) == wrapped.snapshot_bytes
    feedback = wrapped.records(*({"id": i, "label": "a"} for i in range(2260, 2550)))
    for engine in wrapped.engine, restored:
        engine.step(feedback, 0, wrapped.recall)
    assert restored.measures().scored > 290
    assert codec.encode(restored.snapshot()) == wrapped.snapshot_bytes


def test_a_snapshot_copies_none_of_the_ledger(wrapped):
    def rings():
        snapshot = wrapped.engine.snapshot()
        ledger, weights = snapshot["ledger"], snapshot["models"]["main"]["weights"]
        return ledger["events"], ledger["labels"], snapshot["served"]["outcomes"], weights

    assert sum(len(run["key"]) for run in rings()[0]["runs"].values()) == 300
    for one, other in zip(rings(), rings(), strict=True):
        for number, run in one["runs"].items():
            for name, column in run.items():
                assert column.flags.c_contiguous
                assert np.shares_memory(column, other["runs"][number][name])


def test_a_follower_that_began_at_a_snapshot_stays_equal_when_the_ring_goes_round():
    stream = Stream(feedback__ledger_entries=10)
    stream.send(*({"text": str(n), "label": "ham"} for n in range(100)))
    follower = restore_engine(stream.settings, codec.decode(stream.snapshot_bytes))
    stream.send(*({"text": f"later {n}"} for n in range(2000)))
    follower.apply(codec.decode(stream.changes[-1]))
    assert codec.encode(follower.snapshot()) == stream.snapshot_bytes


def test_the_log_keeps_each_label_of_an_event_with_its_time():
    stream = Stream()
    stream.send({"id": "e", "text": "a", "label": "ham"}, {"text": "b", "label": "ham"})
    stream.send({"id": "e", "label": "spam"}, timestamp=5000)
    stream.send({"id": "e", "forget": True}, timestamp=9000)
    ledger = stream.engine.ledger
    history = ledger.history(1)
    assert [label for _, label in history.values()] == [-1, 1, 0]
    assert [ledger.labels.ring.item("time", row) for row in history] == [9, 5, 0]
