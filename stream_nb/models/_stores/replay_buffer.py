"""Recent labeled examples of each of two classes, kept as features so that they can be relearned.

Each class has a ring of slots, and a ring of feature ids that the slots point into. An example is
gone once either ring has come round to it.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from stream_nb.examples import Floats, Ints
from stream_nb.jit import inline, no_refcount
from stream_nb.models._inputs.batches import Rows
from stream_nb.storage.state import State

SLOTS, _RAISES_KEPT = 2000, 8192
_FEATURES = 1 << 22
_LONGEST = _FEATURES // 64

_SLOT = np.dtype(
    [
        *(("serial", "<i8"), ("start", "<i8"), ("length", "<i4"), ("valued", "?")),
        *(("amount", "<f8"), ("most", "<f8")),
    ]
)
"""`start` counts all ids that the class has written. `amount` is the stored weight that the example
has got in all, and `most` is the weight that it would get for an error of 1."""
_RAISE = np.dtype([("cause", "<i8"), ("number", "<i4"), ("start", "<i8"), ("amount", "<f8")])
"""Stored weight that replay gave to a slot's example, after the label with the serial `cause`."""
_EXAMPLES, _IDS, _VALUES, _RAISES, _COUNTED = range(5)


class ReplayBuffer(NamedTuple):
    """Every array has a row for each class. Memory is taken only as they are written to."""

    slots: Any
    raises: Any
    written: Ints
    """How many examples and ids have been added, and where the last value ended. Then how many
    raises have been noted, and how many of the examples have any weight."""
    ids: Ints
    values: Floats
    bounds: Ints
    """Working space for the start and the end of one example."""

    @classmethod
    def empty(cls) -> Self:
        ids, values = np.zeros((2, _FEATURES), np.uint32), np.zeros((2, _FEATURES))
        counters = np.zeros((2, 5), np.int64), ids, values, np.zeros(2, np.int64)
        return cls(np.zeros((2, SLOTS), _SLOT), np.zeros((2, _RAISES_KEPT), _RAISE), *counters)

    def to_state(self) -> State:
        return {
            str(c): {
                "written": self.written[c],
                "slots": self.slots[c, :examples],
                "raises": self.raises[c, :raises],
                "ids": self.ids[c, :ids],
                "values": self.values[c, :values],
            }
            for c, (examples, ids, values, raises, _) in enumerate(self.written.tolist())
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        buffer = cls.empty()
        for c, stored in enumerate(state.values()):
            buffer.written[c] = stored["written"]
            for key in "slots", "raises", "ids", "values":
                getattr(buffer, key)[c, : len(stored[key])] = stored[key]
        return buffer


@no_refcount
def remember(
    buffer: ReplayBuffer, rows: Rows, i: int, c: int, serial: int, amount: float, most: float
) -> None:
    """Add row i to a class, in place of its oldest example."""
    starts, ids, values = rows
    written, length = buffer.written[c], starts[i + 1] - starts[i]
    if length > _LONGEST:
        return
    if written[_IDS] % _FEATURES + length > _FEATURES:  # An example lies in one piece.
        written[_IDS] += -written[_IDS] % _FEATURES
    slot, start = buffer.slots[c, written[_EXAMPLES] % SLOTS], written[_IDS]
    set_amount(buffer, c, written[_EXAMPLES] % SLOTS, amount)
    slot.serial, slot.start, slot.length = serial, start, length
    slot.valued, slot.most = len(values) > 0, most
    written[_EXAMPLES], written[_IDS] = written[_EXAMPLES] + 1, start + length
    into, source = buffer.ids[c, start % _FEATURES :], ids[starts[i] :]
    for k in range(length):
        into[k] = source[k]
    if len(values):
        written[_VALUES] = start + length
        for k in range(length):
            buffer.values[c, start % _FEATURES + k] = values[starts[i] + k]


@inline
def size(buffer: ReplayBuffer, c: int) -> int:
    """How many of a class's slots have been used."""
    return int(min(buffer.written[c, _EXAMPLES], SLOTS))


@inline
def counted(buffer: ReplayBuffer, c: int) -> int:
    """How many of a class's examples have any weight."""
    return int(buffer.written[c, _COUNTED])


@no_refcount
def set_amount(buffer: ReplayBuffer, c: int, number: int, amount: float) -> None:
    slot = buffer.slots[c, number]
    buffer.written[c, _COUNTED] += int(amount > 0) - int(slot.amount > 0)
    slot.amount = amount


@inline
def latest(buffer: ReplayBuffer, c: int, age: int) -> int:
    """The slot of the example after which a class has remembered `age` others."""
    return int((buffer.written[c, _EXAMPLES] - 1 - age) % SLOTS)


@inline
def is_kept(buffer: ReplayBuffer, c: int, number: int) -> bool:
    slot = buffer.slots[c, number]
    return bool(slot.length > 0 and slot.start >= buffer.written[c, _IDS] - _FEATURES)


@inline
def recall(buffer: ReplayBuffer, c: int, number: int) -> Rows:
    """An example as a batch of one row, which is valid until the next call."""
    slot = buffer.slots[c, number]
    buffer.bounds[0] = slot.start % _FEATURES
    buffer.bounds[1] = buffer.bounds[0] + slot.length
    end = buffer.bounds[1]  # Kernels prefetch for the ids that follow, if there are any.
    return buffer.bounds, buffer.ids[c, :end], buffer.values[c, : end if slot.valued else 0]


@no_refcount
def discard(buffer: ReplayBuffer, c: int, serial: int) -> None:
    """Drop an event's example, if the class has it."""
    for number in range(size(buffer, c)):
        if buffer.slots[c, number].serial == serial:
            buffer.slots[c, number].length = 0
            set_amount(buffer, c, number, 0.0)


@inline
def note_raise(buffer: ReplayBuffer, c: int, number: int, cause: int, amount: float) -> None:
    entry = buffer.raises[c, buffer.written[c, _RAISES] % _RAISES_KEPT]
    entry.cause, entry.number, entry.amount = cause, number, amount
    entry.start = buffer.slots[c, number].start
    buffer.written[c, _RAISES] += 1
