"""One model's pass over a stream."""

import math
from collections.abc import Sequence

from stream_nb.engine.decisions.predictions import Predictions
from stream_nb.engine.records.record import EventStore, Record
from stream_nb.offline.candidates import Candidate
from stream_nb.offline.ground_truth import GroundTruthScorer
from stream_nb.offline.labeling import Labeling
from stream_nb.offline.report.curve import CurveFile
from stream_nb.offline.report.notices import Rejections
from stream_nb.offline.results import CurvePoint, StreamResult
from stream_nb.offline.schedule import Schedule

_NOW = 0.0
"""The engine's clock stands still, so no result depends on how fast the machine is."""


class ModelRun:
    """An engine that gets its labels on a schedule. `store` reads old events from the source."""

    def __init__(self, candidate: Candidate, labeling: Labeling, store: EventStore) -> None:
        self.name, self.engine = candidate.name, candidate.engine()
        self.rejections = Rejections()
        self._settings, self._store, self._schedule = candidate.settings, store, Schedule(labeling)
        self._ground_truth = GroundTruthScorer(self._settings) if labeling.is_partial else None
        self._curve: list[CurvePoint] = []

    def feed(self, records: Sequence[Record]) -> list[Predictions]:
        return [part for batch in self._schedule.batches(records) for part in self._step(batch)]

    def finish(self) -> None:
        """Deliver the labels still delayed, and give up on feedback that found no event."""
        self._schedule.first_labels.check()
        for batch in self._schedule.rest():
            self._step(batch)
        self.rejections.add(self.engine.step([], _NOW, self._store, settled=math.inf).dead_letters)

    def take_point(self, file: CurveFile | None) -> None:
        """Add the present measures to the learning curve."""
        given = self.engine.measures()
        every = self._ground_truth.measures() if self._ground_truth else None
        drawn = every or given
        window, cumulative = drawn.window.scalars(), drawn.cumulative.scalars()
        self._curve.append(CurvePoint(drawn.events, window, cumulative))
        if file:
            file.write(self.name, "given", given)
            if every:
                file.write(self.name, "all", every)

    def result(self) -> StreamResult:
        stats, truth = self.engine.stats(), self._ground_truth
        all_events = truth.measures() if truth else None
        own = self.engine.models.served.measures
        drawn, prequential = all_events or stats.measures, truth.prequential if truth else own
        is_binary = len(drawn.classes) == 2
        return StreamResult(
            model=self.name,
            horizons=self._settings.evaluation,
            rejected=self.rejections.count,
            repeats=stats.counts["repeat"],
            served=stats.measures,
            all_events=all_events,
            curve=self._curve,
            roc=prequential.roc(drawn.positive) if is_binary else None,
            precision_recall=prequential.precision_recall(drawn.positive) if is_binary else None,
            overruled=stats.overruled,
        )

    def _step(self, batch: Sequence[Record]) -> list[Predictions]:
        step = self.engine.step(batch, _NOW, self._store)
        self.rejections.add(step.dead_letters)
        for predictions in step.predictions:
            self._schedule.note(predictions)
            start = self._schedule.first_labels.end
            if self._ground_truth and start is not None:
                self._ground_truth.score(predictions, start, as_reports=True)
        return step.predictions
