"""Predictions, as arrays for the measures and as records for users."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from stream_nb.engine.policy import Decider
from stream_nb.engine.records import Message, Verdict
from stream_nb.evaluation.served import Served
from stream_nb.examples import NO_CLASS, Bools, Floats, Ints


@dataclass
class Predictions:
    """One prediction for each of some events."""

    events: Sequence[Message]
    decider: Decider
    log_proba: Floats
    decided: Ints
    unsure: Bools
    versions: Ints
    repeats: Sequence[int] = ()
    """The positions of events that had been seen before."""
    reasons: Sequence[list[tuple[str, float]]] | None = None

    def adopt_verdicts(self, positions: list[int]) -> None:
        """For events that another process has judged, put its verdicts in place."""
        names = self.decider.names
        numbers: dict[str | None, int] = {name: number for number, name in enumerate(names)}
        verdicts: list[Any] = [self.events[position].verdict for position in positions]
        decided, self.unsure[positions], self.versions[positions], stated = zip(
            *verdicts, strict=True
        )
        self.decided[positions] = [numbers.get(name, NO_CLASS) for name in decided]
        for column, name in enumerate(names):
            logs = [log_proba.get(name, np.nan) for log_proba in stated]
            self.log_proba[positions, column] = [-np.inf if log is None else log for log in logs]

    def verdicts(self) -> list[Verdict]:
        names = [*self.decider.names, None]
        return list(
            map(
                Verdict,
                [names[decided] for decided in self.decided.tolist()],
                self.unsure.tolist(),
                self.versions.tolist(),
                self._by_class(self.log_proba),
            )
        )

    def first_served(self) -> Served:
        """The predictions of the events that are no repeats."""
        served = Served(self.log_proba.astype(np.float32), self.decided, self.unsure)
        if self.repeats:
            return Served._make(np.delete(column, self.repeats, axis=0) for column in served)
        return served

    def records(self) -> list[dict[str, Any]]:
        """The predictions in the form that is published, in the order of the events.

        Events that a scorer has handed over are left out: it has published theirs.
        """
        is_ours = [event.payload is not None for event in self.events]
        if not any(is_ours):
            return []
        labels = [*self.decider.classes, None]
        columns = zip(
            self.events,
            self.decided.tolist(),
            self._by_class(np.exp(self.log_proba)),
            self._log_odds(),
            self.unsure.tolist(),
            self.versions.tolist(),
            strict=True,
        )
        records = [
            {
                "id": event.id,
                "label": labels[decided],
                "proba": proba,
                "log_odds": log_odds,
                "unsure": unsure,
                "model_version": version,
                "source": {
                    "topic": (record := event.record).topic,
                    "partition": record.partition,
                    "offset": record.offset,
                },
            }
            for event, decided, proba, log_odds, unsure, version in columns
        ]
        for position in self.repeats:
            records[position]["repeat"] = True
        for prediction, reasons in zip(records, self.reasons or (), strict=False):
            prediction["reasons"] = [{"feature": name, "weight": pull} for name, pull in reasons]
        return list(compress(records, is_ours))

    def _by_class(self, values: Floats) -> Iterator[dict[str, Any]]:
        names, rows = self.decider.names, values.tolist()
        if np.isnan(values).any():
            return ({n: v for n, v in zip(names, row, strict=True) if v == v} for row in rows)
        if len(names) == 2:  # The usual case, at a third of the cost.
            first, second = names
            return ({first: a, second: b} for a, b in rows)
        return (dict(zip(names, row, strict=True)) for row in rows)

    def _log_odds(self) -> list[float | None]:
        positive = self.decider.positive
        if positive == NO_CLASS:
            return [None] * len(self.events)
        with np.errstate(invalid="ignore"):
            odds = self.log_proba[:, positive] - self.log_proba[:, 1 - positive]
        found: list[float | None] = odds.tolist()
        for position in np.flatnonzero(~np.isfinite(odds)).tolist():
            found[position] = None
        return found
