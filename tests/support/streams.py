"""An engine with a log in memory, in place of Kafka."""

import copy

import orjson

from stream_nb.config.loader import load_settings
from stream_nb.engine.factory import build_engine
from stream_nb.engine.records.message import encode
from stream_nb.engine.records.record import Record
from stream_nb.runtime.model_changes import reconcile_models
from stream_nb.storage import codec
from tests.support.deployment import environment


def settings_with(**overrides):
    return load_settings(environ=environment(**overrides))


class Stream:
    def __init__(self, **overrides):
        defaults = {"model__kind": "multinomial", "feedback__ledger_entries": 1000}
        self.overrides = defaults | overrides
        self.settings = settings_with(**self.overrides)
        self.engine = build_engine(self.settings)
        self.log, self.gone, self.changes = [], set(), []
        self.predictions, self.letters = [], []

    def recall(self, places):
        return (self.log[offset] for _, _, offset in places if offset not in self.gone)

    def records(self, *values, topic="events", timestamp=0, headers=None):
        start = len(self.log)
        for value in values:
            value = encode(value) if isinstance(value, dict) else value
            self.log.append(Record(topic, 0, len(self.log), timestamp, value, headers))
        return self.log[start:]

    def send(self, *values, now=0, settled=None, **how):
        return self.take(self.engine.step(self.records(*values, **how), now, self.recall, settled))

    def take(self, result):
        """Publish a result, and return its predictions."""
        if result.change:
            self.changes.append(codec.encode(result.change))
        self.letters += [orjson.loads(letter.encode(10**6)) for letter in result.dead_letters]
        new = [orjson.loads(orjson.dumps(r)) for part in result.predictions for r in part.records()]
        self.predictions += new
        return new

    def follower(self):
        """Another stream, which has applied this one's changes."""
        other = copy.copy(self)
        other.engine = build_engine(self.settings)
        reconcile_models(self.settings, other.engine, ())
        for change in self.changes:
            other.engine.apply(codec.decode(change))
        return other

    @property
    def snapshot_bytes(self):
        return codec.encode(self.engine.snapshot())

    @property
    def examples(self):
        model = self.engine.predictor.classifier.model
        return {c: n for c, n in zip(model.classes, model.examples.tolist(), strict=True) if n}

    @property
    def reasons(self):
        return [letter["reason"] for letter in self.letters]
