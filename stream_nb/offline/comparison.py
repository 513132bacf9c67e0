"""Prequential evaluation of several models in one pass over a stream."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, BinaryIO, NamedTuple

import orjson

from stream_nb.engine.records.record import Position, Record
from stream_nb.offline import batching
from stream_nb.offline.candidates import Candidate
from stream_nb.offline.labeling import Labeling
from stream_nb.offline.model_run import ModelRun
from stream_nb.offline.report.curve import CurveFile, next_point
from stream_nb.offline.report.notices import warn_about_source
from stream_nb.offline.results import StreamResult
from stream_nb.offline.schedule import FEEDBACK_TOPIC, actual_label
from stream_nb.offline.spool import Spool
from stream_nb.sources.reader import Events, Part, SourceRecord


class OutputFiles(NamedTuple):
    """What to record during a run. The report needs the curve's points even without its file."""

    predictions: BinaryIO | None = None
    curve: CurveFile | None = None
    takes_points: bool = False
    every: int | None = None
    """Records between the curve's points."""


def run(
    items: Iterable[Part],
    candidates: Sequence[Candidate],
    labeling: Labeling = Labeling(),  # noqa: B008
    outputs: OutputFiles = OutputFiles(),  # noqa: B008
    has_unique_ids: bool = False,
) -> list[StreamResult]:
    """Let every candidate predict, then learn, each event.

    `has_unique_ids` promises that the items are all events, and that none repeats another.
    """
    sample, rest = batching.peek(items)
    is_untracked = has_unique_ids and not labeling.is_late
    if is_untracked:
        candidates = [one.without_ledger() for one in candidates]
    by_column = is_untracked and not (labeling.is_partial or outputs.predictions)
    # Feedback makes the engine read its event again. Only JSON Lines bring feedback of their own.
    may_reread = labeling.is_late or any(isinstance(item, bytes) for item in sample)
    topic = candidates[0].settings.topics.events[0]
    with Spool() as spool:
        runs = [ModelRun(one, labeling, partial(_reread, spool)) for one in candidates]

        def take(offset: int, batch: list[SourceRecord] | Events, follows_point: bool) -> None:
            for one in runs if follows_point else ():
                one.take_point(outputs.curve)
            if may_reread:
                spool.extend(batch)
            unfed = runs
            if by_column:  # An engine declines a batch in which some event needs its own record.
                columns = batching.as_columns(batch)
                unfed = [one for one in runs if not one.engine.step_untracked(*columns)]
            if unfed:
                _feed(unfed, batching.as_records(batch, topic, offset), outputs.predictions)

        _while_reading_on(take, _batches(rest, outputs))
        return _finish(runs, outputs)


def _while_reading_on(take: Callable[..., None], batches: Iterable[tuple[Any, ...]]) -> None:
    """Take the batches in order, each in another thread while this one reads the next."""
    with ThreadPoolExecutor(1, "evaluate") as thread:
        taken = thread.submit(lambda: None)
        for batch in batches:
            taken.result()
            taken = thread.submit(take, *batch)
        taken.result()


def _finish(runs: Sequence[ModelRun], outputs: OutputFiles) -> list[StreamResult]:
    for one in runs:
        one.finish()
        if outputs.takes_points:
            one.take_point(outputs.curve)
    results = [one.result() for one in runs]
    for one in runs:
        one.rejections.report(one.name, not any(result.served.events for result in results))
    warn_about_source(results)
    return results


def _batches(
    items: Iterable[Part], outputs: OutputFiles
) -> Iterator[tuple[int, list[SourceRecord] | Events, bool]]:
    """Each batch with its first offset, and whether a point of the curve is due before it."""
    offset, is_due = 0, False
    for rest in batching.batches(items):
        while rest:
            point = next_point(offset, outputs.every) if outputs.takes_points else sys.maxsize
            size = min(point - offset, batching.BATCH)
            batch, rest = (rest[:size], rest[size:]) if size < len(rest) else (rest, [])
            yield offset, batch, is_due
            offset += len(batch)
            is_due = offset == point


def _feed(runs: Sequence[ModelRun], records: Sequence[Record], file: BinaryIO | None) -> None:
    """Give the records to each run, and write the predictions in the order of the source."""
    lines = []
    for one in runs:
        model = {"model": one.name} if len(runs) > 1 else {}
        for predictions in one.feed(records):
            if file:
                pairs = zip(predictions.records(), predictions.events, strict=True)
                lines += [{**line, "actual": actual_label(event), **model} for line, event in pairs]
    if file:
        lines.sort(key=lambda line: line["source"]["offset"])
        file.writelines(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE) for line in lines)


def _reread(spool: Spool, positions: Iterable[Position]) -> Iterator[Record]:
    for topic, partition, offset in positions:
        if topic != FEEDBACK_TOPIC and offset < len(spool):
            yield Record(topic, partition, offset, 0, next(spool.read([offset])))
