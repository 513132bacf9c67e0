"""What earlier releases stored opens whole, and goes on as it would have."""

import base64
import lzma
from pathlib import Path

import orjson
import pytest

from stream_nb.models import registry
from stream_nb.runtime.replication.replica import Replica
from stream_nb.storage import codec, journal
from stream_nb.storage.migrations import VERSION
from tests.support.mixtures import stream_of

FOLDER = Path(__file__).parent
CASES = [
    pytest.param(kind, stored, id=f"{path.name}-{kind}")
    for path in sorted(FOLDER.glob("version-*.json.xz"))
    for kind, stored in orjson.loads(lzma.decompress(path.read_bytes())).items()
]


def test_the_present_version_is_on_record():
    assert (FOLDER / f"version-{VERSION}.json.xz").exists()


def replica_of(stream, stored):
    replica, assembler = Replica(stream.settings), journal.Assembler()
    for label, value in stored["journal"]:
        for whole in assembler.add(label.encode(), base64.b64decode(value), 0, replica.number):
            replica.take(whole)
    return replica


@pytest.mark.parametrize(("kind", "stored"), CASES)
def test_a_journal_opens_and_takes_further_events_and_feedback(kind, stored, request):
    replica = replica_of(stream := stream_of(kind), stored)
    assert (replica.settings_mismatch, replica.offsets) == (None, {("events", 0): 150})
    stream.engine = replica.engine
    assert stream.examples == stored["examples"]
    stream.records(*stored["records"][:150])
    predictions = stream.send(*stored["records"][150:])
    has_new_rule = kind == "discriminative" and "version-1" in request.node.name
    if has_new_rule:  # Its labels are random, so test_upgrade.py checks the quality.
        assert [it["id"] for it in predictions] == [it["id"] for it in stored["predictions"]]
        assert predictions[0]["label"] == stored["predictions"][0]["label"]
        return
    for found, expected in zip(predictions, stored["predictions"], strict=True):
        assert (found["id"], found["proba"]) == (expected["id"], pytest.approx(expected["proba"]))
    assert stream.engine.measures().cumulative.accuracy == pytest.approx(stored["accuracy"])


@pytest.mark.parametrize(("kind", "stored"), [it for it in CASES if "discriminative" in it.id])
def test_a_mail_models_journal_gives_the_counts_of_its_export(kind, stored):
    journaled = replica_of(stream_of(kind), stored).engine.predictor.classifier.model
    exported = registry.from_state(codec.decode(base64.b64decode(stored["export"]))["model"])
    found, expected = (it.to_state()["learned"]["counts"]["cells"] for it in (journaled, exported))
    assert found["values"].sum() == pytest.approx(expected["values"].sum(), rel=1e-6)


@pytest.mark.parametrize(("kind", "stored"), CASES)
def test_an_export_opens(kind, stored, tmp_path):
    (tmp_path / "model").write_bytes(base64.b64decode(stored["export"]))
    model = registry.model_class(kind).load(tmp_path / "model")
    assert dict(zip(model.classes, model.examples.tolist(), strict=True)) == stored["examples"]
