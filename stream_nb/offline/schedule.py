"""Gives a model the labels of a source as a `Labeling` says: with their events, later or never."""

import heapq
import math
import random
from collections.abc import Iterator, Sequence
from typing import Any

from stream_nb.engine.decisions.predictions import Predictions
from stream_nb.engine.records.message import MAX_LABEL_LENGTH, Label, Message
from stream_nb.engine.records.record import Record
from stream_nb.errors import UserError
from stream_nb.models.risk import name_of
from stream_nb.offline.batching import BATCH, fields_of, has_payload
from stream_nb.offline.labeling import FirstLabels, Labeling

FEEDBACK_TOPIC = "late labels"
_WITHHELD = "stream-nb.withheld"
"""An event carries its hidden label in this field, which the engine ignores."""


def without_label(record: Record) -> Record:
    """An event with its label hidden from the engine. Any other record stays as it is."""
    fields = fields_of(record.value)
    label = fields.get("label")
    is_usable = isinstance(label, int) or (
        type(label) is str and 0 < len(label) <= MAX_LABEL_LENGTH
    )
    if not (is_usable and _is_event(fields)):
        return record
    return Record(*record[:4], {**fields, "label": None, _WITHHELD: label})


def actual_label(event: Message) -> Any:
    """The label that the source has for an event, whether or not the engine saw it."""
    return event.label if event.label is not None else _withheld(event.record)


def _withheld(record: Record) -> Label | None:
    return record.value.get(_WITHHELD) if isinstance(record.value, dict) else None


def _is_event(fields: dict[str, Any]) -> bool:
    return has_payload(fields) and not fields.get("forget")


class Schedule:
    """Takes labels off events and sends them later as feedback, as users would."""

    def __init__(self, labeling: Labeling) -> None:
        self._labeling = labeling
        self._random = random.Random(labeling.seed)
        self._events = 0
        self._pending: list[tuple[float, int, Record]] = []
        self._is_wanted: dict[int, bool] = {}
        """By the offset of its event, whether each pending label is to be sent."""
        self.first_labels = FirstLabels(labeling)

    def batches(self, records: Sequence[Record]) -> Iterator[Sequence[Record]]:
        """The records, with the feedback that falls due among them.

        Pass each batch's predictions to `note` first: they decide which labels the next holds.
        """
        if self._labeling.is_late:
            yield from self._interleaved(records)
        elif self._labeling.is_partial:
            yield list(map(self._sampled, records))
        else:
            yield records

    def rest(self) -> Iterator[Sequence[Record]]:
        """The labels that are still delayed when the stream ends."""
        while self._pending:
            yield [record for _ in self._pending[:BATCH] for record in self._release()]

    def note(self, predictions: Predictions) -> None:
        """Mark the events that a user would report."""
        if self._labeling.follows_verdicts:
            labels = [*predictions.decider.classes, None]
            verdicts = predictions.decided.tolist(), predictions.unsure.tolist()
            for event, decided, unsure in zip(predictions.events, *verdicts, strict=True):
                if event.record.offset in self._is_wanted:
                    is_wrong = labels[decided] != _withheld(event.record)
                    is_doubted = unsure and self._labeling.mistakes_only
                    self._is_wanted[event.record.offset] = is_wrong or is_doubted

    def _interleaved(self, records: Sequence[Record]) -> Iterator[Sequence[Record]]:
        batch: list[Record] = []
        unpredicted = records[0].offset
        for record in map(self._after_warm_up, records):
            fields = fields_of(record.value)
            if _WITHHELD in fields or _is_event(fields):
                now = self._advance_clock(record, fields)
                while self._pending and self._pending[0][0] <= now:
                    if self._labeling.follows_verdicts and self._pending[0][1] >= unpredicted:
                        yield batch
                        batch, unpredicted = [], record.offset
                    batch += self._release()
                if _WITHHELD in fields:
                    self._delay_label(record, fields, now)
            batch.append(record)
        yield batch

    def _advance_clock(self, record: Record, fields: dict[str, Any]) -> float:
        self._events += 1
        if not self._labeling.by_time:
            return self._events
        time = fields.get("time")
        if not isinstance(time, int | float) or not math.isfinite(time):
            raise UserError(
                f"record {record.offset + 1:,} has no time: give --time-column for a table, "
                'or a number called "time" in each line of JSON'
            )
        return time

    def _delay_label(self, event: Record, fields: dict[str, Any], now: float) -> None:
        delay, name = self._labeling.delay, fields.get("id")
        if name is None:
            name = fields["id"] = f"{event.topic}:{event.partition}:{event.offset}"
        if not self._is_chosen(fields[_WITHHELD]):
            return
        label = {"id": name, "label": fields[_WITHHELD], "user": fields.get("user")}
        feedback = Record(
            FEEDBACK_TOPIC, 0, event.offset, event.timestamp + int(delay * 1000), label
        )
        due = now + delay + (not self._labeling.by_time)
        heapq.heappush(self._pending, (due, event.offset, feedback))
        self._is_wanted[event.offset] = not self._labeling.follows_verdicts

    def _release(self) -> list[Record]:
        """The next label that is due, unless its verdict gave no cause to report it."""
        _, offset, feedback = heapq.heappop(self._pending)
        return [feedback] if self._is_wanted.pop(offset) else []

    def _after_warm_up(self, record: Record) -> Record:
        """A record with its label hidden, unless that is among the first of its class."""
        hidden = without_label(record)
        label = _withheld(hidden)
        is_first = label is not None and self.first_labels.takes(name_of(label), record.offset)
        return record if is_first else hidden

    def _sampled(self, record: Record) -> Record:
        hidden = self._after_warm_up(record)
        return record if self._is_chosen(_withheld(hidden)) else hidden

    def _is_chosen(self, label: Label | None) -> bool:
        return self._random.random() < self._labeling.chance(name_of(label))
