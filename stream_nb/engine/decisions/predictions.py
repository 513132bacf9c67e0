"""Predictions, as arrays for the measures and as records for users."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, TypeAlias

import numpy as np
import orjson

from stream_nb.engine.decisions.policy import Decider
from stream_nb.engine.records.message import Message, Verdict
from stream_nb.engine.records.record import new_tuple
from stream_nb.evaluation.served import Served
from stream_nb.examples import NO_CLASS, Bools, Floats, Ints

Reasons: TypeAlias = Sequence[list[tuple[str, float]]]
"""For each event, the features that weighed most."""

_FORM = (
    b'{"id":%b,"label":%b,"proba":PROBA,"log_odds":%b,"unsure":%b,"model":%b,'
    b'"model_version":%d,"source":{"topic":%b,"partition":%d,"offset":%d}%b}'
)


@dataclass
class Predictions:
    """One prediction for each of some rows. Those that are to be published have `events`."""

    model: str
    decider: Decider
    log_proba: Floats
    decided: Ints
    unsure: Bools
    versions: Ints
    events: Sequence[Message] = ()
    repeats: Sequence[int] = ()
    """The positions of events that had been seen before."""
    reasons: Reasons | None = None
    served_by: dict[int, str | None] = field(default_factory=dict)
    """By position, the models whose verdicts came with their events, if they are other ones."""

    def of_events(
        self, events: Sequence[Message], rows: Ints, repeats: Sequence[int], reasons: Reasons | None
    ) -> "Predictions":
        """The predictions in some rows. An event that brings a verdict keeps it, row or none."""
        columns = self.log_proba, self.decided, self.unsure, self.versions
        log_proba, decided, unsure, versions = (_take(column, rows) for column in columns)
        taken = Predictions(
            self.model, self.decider, log_proba, decided, unsure, versions, events, repeats, reasons
        )
        if elsewhere := [i for i, event in enumerate(events) if event.verdict]:
            taken._adopt_verdicts(elsewhere)
        return taken

    def _adopt_verdicts(self, positions: list[int]) -> None:
        names = self.decider.names
        numbers: dict[str | None, int] = {name: number for number, name in enumerate(names)}
        verdicts: list[Any] = [self.events[position].verdict for position in positions]
        decided, self.unsure[positions], self.versions[positions], stated, models = zip(
            *verdicts, strict=True
        )
        if {*models} != {self.model}:
            self.served_by = dict(zip(positions, models, strict=True))
        self.decided[positions] = [numbers.get(name, NO_CLASS) for name in decided]
        for column, name in enumerate(names):
            logs = [log_proba.get(name, np.nan) for log_proba in stated]
            self.log_proba[positions, column] = [-np.inf if log is None else log for log in logs]

    def verdicts(self) -> list[Verdict]:
        names = [*self.decider.names, None]
        columns = zip(
            [names[decided] for decided in self.decided.tolist()],
            self.unsure.tolist(),
            self.versions.tolist(),
            self._by_class(self.log_proba),
            self._models(),
            strict=True,
        )
        return [new_tuple(Verdict, fields) for fields in columns]

    def first_served(self) -> Served:
        """The predictions of the events that are no repeats."""
        served = Served(self.log_proba.astype(np.float32), self.decided, self.unsure)
        if self.repeats:
            return Served._make(np.delete(column, self.repeats, axis=0) for column in served)
        return served

    def encoded(self) -> tuple[list[bytes], list[bytes]]:
        """The keys and the JSON values that are published, in the order of the events.

        Events that a scorer has handed over are left out: it has published theirs. The JSON is
        written column by column, which takes a third of the time that dicts would.
        """
        is_ours = [event.record.value is not None for event in self.events]
        if not any(is_ours):
            return [], []
        records, ids, *_ = zip(*self.events, strict=True)
        topics, partitions, offsets, *_ = zip(*records, strict=True)
        labels = [*map(orjson.dumps, self.decider.classes), b"null"]
        proba_form, proba = self._proba()
        columns = zip(
            map(orjson.dumps, ids),
            [labels[decided] for decided in self.decided.tolist()],
            *proba,
            _as_json(self._log_odds()),
            _as_json(self.unsure),
            self._models(orjson.dumps),
            self.versions.tolist(),
            map({topic: orjson.dumps(topic) for topic in set(topics)}.get, topics),
            partitions,
            offsets,
            self._extras(),
            strict=True,
        )
        values = map(_FORM.replace(b"PROBA", proba_form).__mod__, columns)
        keys = [str(name).encode() for name in ids]
        return [*compress(keys, is_ours)], [*compress(values, is_ours)]

    def records(self) -> list[dict[str, Any]]:
        """What is published, as readers of it will see it."""
        return list(map(orjson.loads, self.encoded()[1]))

    def _models(self, spelt: Callable[[Any], Any] = lambda name: name) -> list[Any]:
        """The name of each prediction's model."""
        names = [spelt(self.model)] * len(self.decided)
        for position, name in self.served_by.items():
            names[position] = spelt(name)
        return names

    def _proba(self) -> tuple[bytes, list[Iterable[bytes]]]:
        """The form of the probabilities, and the columns that fill it in."""
        proba = np.exp(self.log_proba)
        if np.isnan(proba).any():
            return b"%b", [map(orjson.dumps, self._by_class(proba))]
        fields = [orjson.dumps(name).replace(b"%", b"%%") + b":%b" for name in self.decider.names]
        return b"{" + b",".join(fields) + b"}", list(map(_as_json, proba.T))

    def _extras(self) -> list[bytes]:
        """The fields that only some predictions have."""
        extras = [b""] * len(self.events)
        for position in self.repeats:
            extras[position] = b',"repeat":true'
        for position, reasons in enumerate(self.reasons or ()):
            listed = [{"feature": name, "weight": weight} for name, weight in reasons]
            extras[position] += b',"reasons":' + orjson.dumps(listed)
        return extras

    def _by_class(self, values: Floats) -> Iterator[dict[str, Any]]:
        names, rows = self.decider.names, values.tolist()
        if np.isnan(values).any():
            return ({n: v for n, v in zip(names, row, strict=True) if v == v} for row in rows)
        if len(names) == 2:  # The usual case, at a third of the cost.
            first, second = names
            return ({first: a, second: b} for a, b in rows)
        return (dict(zip(names, row, strict=True)) for row in rows)

    def _log_odds(self) -> Floats:
        positive = self.decider.positive
        if positive == NO_CLASS:
            return np.full(len(self.events), np.nan)
        with np.errstate(invalid="ignore"):
            return self.log_proba[:, positive] - self.log_proba[:, 1 - positive]


def _take(column: np.ndarray, rows: Ints) -> np.ndarray:
    if len(column):
        return column.take(rows, axis=0)
    return np.zeros((len(rows), *column.shape[1:]), column.dtype)


def _as_json(column: np.ndarray) -> list[bytes]:
    """Each value of an array that is not empty. A number that is not finite becomes null."""
    listed = orjson.dumps(np.ascontiguousarray(column), option=orjson.OPT_SERIALIZE_NUMPY)
    return listed[1:-1].split(b",")
