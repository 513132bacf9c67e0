"""A micro-batch: as much of a batch as can go through a model in one call."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from stream_nb.engine.feedback.ledger import LabelChanges
from stream_nb.engine.feedback.votes import Standing
from stream_nb.engine.records.message import Label, Message, Payload
from stream_nb.examples import NO_CLASS, Ints

NO_ROW = -1
"""The row of an event that comes with no payload, or of a label whose event is gone."""


class Change(NamedTuple):
    """What one user's label, `forget` or undo comes to."""

    standing: Standing
    is_taught: bool
    user: int
    said: int
    undone: int
    own_vote: int
    replaced_vote: int
    """The user's vote after the change, and before it."""


class MicroBatch(NamedTuple):
    """Payloads in order, and which event or change of label each row stands for."""

    first_serial: int
    """The serial of the first new event."""
    classes: Sequence[Label]
    """New classes, to be added before anything else."""
    payloads: Sequence[Payload]
    events: Sequence[Message]
    event_rows: Ints
    repeats: Sequence[int]
    """The positions in `events` of those that had been seen before."""
    changes: LabelChanges
    change_rows: Ints
    details: Sequence[Change] = ()
    """One for each change, or none if all are first labels that name no user."""
    is_admitted: bool = True
    """Whether every payload has just passed the serving model's check."""

    @property
    def new_event_rows(self) -> Ints:
        return np.delete(self.event_rows, self.repeats) if self.repeats else self.event_rows

    def without(self, rows: Collection[int]) -> "MicroBatch":
        """The same events and labels, as if the payloads in some rows were gone."""
        kept = [row for row in range(len(self.payloads)) if row not in rows]
        moved = np.full(len(self.payloads) + 1, NO_ROW)
        moved[kept] = range(len(kept))
        is_taught = self.changes.is_taught & (moved[self.change_rows] != NO_ROW)
        return self._replace(
            payloads=[self.payloads[row] for row in kept],
            event_rows=moved[self.event_rows],
            changes=self.changes._replace(is_taught=is_taught),
            change_rows=moved[self.change_rows],
        )


def rows_of(events: Sequence[Message]) -> tuple[list[Any], Ints]:
    """The payloads of the events that have one, and each event's row among them."""
    payloads = [event.payload for event in events if event.payload is not None]
    if len(payloads) == len(events):
        return payloads, np.arange(len(events))
    has_row = np.fromiter([event.payload is not None for event in events], np.bool_, len(events))
    return payloads, np.where(has_row, has_row.cumsum() - 1, NO_ROW)


def of_new_events(
    first_serial: int,
    payloads: Sequence[Any],
    rows: Ints,
    labels: Ints,
    timestamps: Ints,
    events: Sequence[Message] = (),
) -> MicroBatch:
    """The usual case, with no work for each event. Labeled events must have a row and no user."""
    labeled = (labels != NO_CLASS).nonzero()[0]
    serials, is_taught = first_serial + labeled, np.ones(len(labeled), np.bool_)
    given, nobody = labels[labeled], np.zeros(len(labeled), np.int8)
    times = timestamps[labeled], serials
    changes = LabelChanges(serials, given, *times, is_taught, nobody, given, nobody)
    return MicroBatch(first_serial, (), payloads, events, rows, (), changes, rows[labeled])


@dataclass(slots=True)
class MicroBatchBuilder:
    """Puts a micro-batch together one message at a time."""

    next_serial: int
    classes: Sequence[Label] = ()
    payloads: list[Payload] = field(default_factory=list)
    events: list[Message] = field(default_factory=list)
    event_rows: list[int] = field(default_factory=list)
    repeats: list[int] = field(default_factory=list)
    changes: dict[int, tuple[int, ...]] = field(default_factory=dict)
    """By serial: the columns of `LabelChanges`, and the row."""
    details: list[Change] = field(default_factory=list)

    def add_event(self, event: Message, is_new: bool, payload: Payload | None) -> int:
        """Return the row in which the event is predicted."""
        if not is_new:
            self.repeats.append(len(self.events))
        self.next_serial += is_new
        self.events.append(event)
        self.event_rows.append(self.add_row(payload))
        return self.event_rows[-1]

    def add_row(self, payload: Payload | None) -> int:
        if payload is None:
            return NO_ROW
        self.payloads.append(payload)
        return len(self.payloads) - 1

    def add_change(self, serial: int, change: Change, timestamp: int, row: int) -> None:
        times, vote = (timestamp, self.next_serial - 1), (change.user, change.said, change.undone)
        self.changes[serial] = serial, change.standing.label, *times, change.is_taught, *vote, row
        self.details.append(change)

    def build(self) -> MicroBatch:
        *columns, rows = np.array([*self.changes.values()], np.int64).reshape(-1, 9).T.copy()
        changes = LabelChanges._make(columns)
        return MicroBatch(
            self.next_serial - len(self.events) + len(self.repeats),
            self.classes,
            self.payloads,
            self.events,
            np.array(self.event_rows, np.int64),
            self.repeats,
            changes._replace(is_taught=changes.is_taught != 0),
            rows,
            self.details,
            is_admitted=False,
        )
