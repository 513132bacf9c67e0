"""The part of the ledger that all models share: the recent events, and the labels they got.

What was predicted for an event is in an `EvaluationState`, and what each model learned from it is
in its `Executor`.
"""

from typing import NamedTuple, Self

import numpy as np

from stream_nb.engine.feedback.event_index import UNKNOWN, EventIndex
from stream_nb.engine.feedback.label_log import UNDONE, LabelLog
from stream_nb.engine.feedback.votes import UserNames
from stream_nb.engine.records.record import key_of
from stream_nb.examples import Bools, Ints
from stream_nb.storage.state import State

_CHANGE_KEYS = ("serials", "labels", "timestamps", "moments", "taught", "users", "votes", "undone")


class LabelChanges(NamedTuple):
    """Labels that were given, withdrawn or undone, in order. No event is named twice."""

    serials: Ints
    labels: Ints
    """The label that now stands, or NO_CLASS."""
    timestamps: Ints
    moments: Ints
    """The serial of the latest event at the time of each change."""
    is_taught: Bools
    """Whether models learn of it. They do not if the vote was lost, or the payload is gone."""
    users: Ints
    votes: Ints
    """What each user said, which is logged."""
    undone: Ints
    """The row of the log that is undone instead, or 0."""

    def to_state(self) -> State:
        return dict(zip(_CHANGE_KEYS, self, strict=True))

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls._make(state[key] for key in _CHANGE_KEYS)


class Ledger:
    def __init__(self, capacity: int, stored: State | None = None) -> None:
        """Of a stored ledger, the newest events and labels are kept, up to the capacity."""
        self.events = EventIndex(capacity, stored and stored["events"])
        self.labels = LabelLog(capacity, stored and stored["labels"])
        self.users = UserNames(stored["users"] if stored else ())

    def knows(self, name: object) -> bool:
        """Whether feedback with this id would find an event."""
        return self.events.serial_of(key_of(name)) != UNKNOWN

    def history(self, serial: int) -> dict[int, tuple[int, int]]:
        """The user and the label of each of an event's rows in the log, the latest first."""
        if not (last := self.events.ring.item("last_label", serial)):
            return {}
        rows = self.labels.history(last)
        users, labels = (self.labels.ring.read(name, rows).tolist() for name in ("user", "label"))
        return dict(zip(rows.tolist(), zip(users, labels, strict=True), strict=True))

    def record(self, changes: LabelChanges) -> None:
        ring, serials = self.events.ring, changes.serials
        stays_taught = (ring.read("label", serials) == changes.labels) & ring.read(
            "taught", serials
        )
        ring.write(serials, label=changes.labels, taught=changes.is_taught | stays_taught)
        if changes.undone.any():
            self.labels.ring.write(changes.undone[changes.undone > 0], label=UNDONE)
            changes = LabelChanges._make(np.compress(changes.undone == 0, it) for it in changes)
        said = {"event": changes.serials, "label": changes.votes, "user": changes.users}
        previous = ring.read("last_label", changes.serials)
        ring.write(
            changes.serials, last_label=self.labels.append(previous, changes.timestamps, **said)
        )

    def to_state(self) -> State:
        return {
            "capacity": self.events.capacity,
            "events": self.events.to_state(),
            "labels": self.labels.to_state(),
            "users": self.users.names,
        }
