"""Writes `version-N.json.xz`: what this release stores, for later releases to open.

Run it once for each new format version, and never again for a version that has been released.
"""

import base64
import lzma
from pathlib import Path

import orjson

from stream_nb.models.registry import KINDS
from stream_nb.runtime.replication.replica import Replica
from stream_nb.storage import codec
from stream_nb.storage.migrations import VERSION
from tests.support.mixtures import stream_of, traffic


class Tape(list):
    """Stands where a producer would, and keeps the journal's records."""

    def begin(self):
        pass

    commit = begin

    def send(self, topic, keys, values, partition, headers):
        self.append((headers[0][0][1].decode(), base64.b64encode(values[0]).decode()))


def stored_by(kind):
    stream, tape = stream_of(kind), Tape()
    values, replica = traffic(stream, 200), Replica(stream.settings)
    stream.send(*values[:100])
    replica.begin_anew(stream.engine)
    replica.offsets = {("events", 0): 100}
    replica.write_snapshot(tape, 0)
    replica.offsets = {("events", 0): 150}
    replica.write_entry(
        tape, stream.engine.step(stream.records(*values[100:150]), 0, stream.recall).change
    )
    export = base64.b64encode(codec.encode(stream.engine.predictor.classifier.to_state())).decode()
    examples = stream.examples
    predictions = stream.send(*values[150:])
    return {
        "journal": tape,
        "export": export,
        "examples": examples,
        "records": values,
        "predictions": predictions,
        "accuracy": stream.engine.measures().cumulative.accuracy,
    }


if __name__ == "__main__":
    stored = orjson.dumps({kind: stored_by(kind) for kind in KINDS})
    Path(__file__).with_name(f"version-{VERSION}.json.xz").write_bytes(lzma.compress(stored))
