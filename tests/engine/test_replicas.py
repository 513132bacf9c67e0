"""The engine's invariants, over streams with every kind of record."""

import random
from itertools import pairwise

import pytest

from stream_nb.engine.factory import restore_engine
from stream_nb.models.registry import KINDS
from stream_nb.storage import codec
from tests.models.test_discriminative import texts
from tests.support.mixtures import stream_of, traffic


def in_batches(stream, values, seed):
    cuts = sorted(random.Random(seed).sample(range(len(values)), 12))
    for start, stop in pairwise([0, *cuts, len(values)]):
        stream.send(*values[start:stop])
    return stream


@pytest.mark.parametrize("kind", KINDS)
def test_batches_do_not_matter_and_a_follower_equals_the_learner(kind):
    single = stream_of(kind)
    values = traffic(single)
    for value in values:
        single.send(value)
    batched = in_batches(stream_of(kind), values, seed=2)
    assert single.engine.counts["corrections"] > 10
    assert batched.predictions == single.predictions
    assert batched.snapshot_bytes == single.snapshot_bytes
    assert batched.follower().snapshot_bytes == single.snapshot_bytes


@pytest.mark.parametrize("kind", ["discriminative", "mixed", "tan"])
def test_a_restored_engine_goes_on_as_if_nothing_had_happened(kind):
    steady, restarted = stream_of(kind), stream_of(kind)
    values = traffic(steady)
    steady.send(*values)
    restarted.send(*values[:150])
    restarted.engine = restore_engine(restarted.settings, codec.decode(restarted.snapshot_bytes))
    restarted.send(*values[150:])
    assert restarted.predictions == steady.predictions
    assert restarted.snapshot_bytes == steady.snapshot_bytes


@pytest.mark.parametrize("has_second_core", [False, True])
def test_features_made_in_slices_and_in_threads_change_nothing(monkeypatch, has_second_core):
    whole, sliced = stream_of("discriminative"), stream_of("discriminative")
    values = [{"text": x, "label": y} for x, y in texts(300, classes=2)]
    whole.send(*values)
    monkeypatch.setattr("stream_nb.engine.extractor._SLICE_BYTES", 200)
    monkeypatch.setattr("stream_nb.engine.extractor.has_second_core", lambda: has_second_core)
    sliced.send(*values)
    assert sliced.predictions == whole.predictions
    assert sliced.follower().snapshot_bytes == sliced.snapshot_bytes == whole.snapshot_bytes


def test_behind_a_scorer_that_is_up_to_date_everything_comes_out_the_same():
    alone, behind = stream_of("discriminative"), stream_of("discriminative")
    for value in traffic(alone):
        alone.send(value)
        records = behind.records(value)
        scored = behind.engine.score(records)
        behind.take(scored)
        handoffs = [
            records[0]._replace(topic="stream-nb.handoff", value=h) for h in scored.handoffs
        ]
        assert behind.take(behind.engine.step(handoffs, 0, behind.recall)) == []
    assert behind.predictions == [
        {name: value for name, value in p.items() if name != "repeat"} for p in alone.predictions
    ]
    assert behind.snapshot_bytes == alone.snapshot_bytes


@pytest.mark.parametrize("entries", [10, 200])
def test_the_ledger_can_be_resized_under_a_stored_model(entries):
    stream = stream_of("multinomial")
    stream.send(*traffic(stream))
    stream.settings.feedback.ledger_entries = entries
    stream.send(*traffic(stream, seed=3))
    assert (len(stream.engine.ledger.events.serials) > 40) == (entries > 40)
    assert stream.follower().snapshot_bytes == stream.snapshot_bytes


def test_neither_journal_nor_snapshot_holds_the_text():
    stream = stream_of("discriminative")
    stream.send({"text": "confidential", "label": "a"}, {"mail": "\nconfidential", "label": "b"})
    stream.send({"id": "early", "label": "a", "subject": "confidential"})
    assert stream.engine.pending
    assert b"confidential" not in b"".join([*stream.changes, stream.snapshot_bytes])


def test_entries_that_expire_while_nothing_comes_expire_in_followers_too():
    stream = stream_of("multinomial")
    stream.send({"text": "a"})
    stream.send(now=31 * 86_400)
    assert len(stream.engine.ledger.events.serials) == 0
    assert stream.follower().snapshot_bytes == stream.snapshot_bytes
