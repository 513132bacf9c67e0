"""The defence against hanging transactions (KAFKA-20734, in Apache Kafka 4.3.0 to 4.4.0).

Those releases leave out the marker of a partition that has no leader when a transaction ends. The
records stay open there, hold up every reader, and share the fate of the producer's next
transaction on that partition: aborted records can be committed, and committed ones aborted.

Two rules prevent that.

1. A producer begins no transaction while its last is open on a partition. So whatever hangs belongs
   to the last transaction of its id, whose outcome the coordinator still knows.
2. That outcome is written again before the id is fenced, since fencing erases it.
"""

import logging
import threading
from collections.abc import Collection, Sequence
from typing import NamedTuple

from stream_nb.errors import UserError
from stream_nb.transport.failures import TransportError
from stream_nb.transport.kafka_python.transactions import (
    LastTransaction,
    OpenTransaction,
    Transactions,
)
from stream_nb.transport.port import Headers, Partition, Producer

log = logging.getLogger(__name__)

_WATCH_SECONDS = 3
_SAMPLES = 20
_SAMPLE_SECONDS = 0.1


class Scope(NamedTuple):
    """All that transactions may write to: some topics, and a group's offsets in others."""

    transactions: Transactions
    outputs: Collection[str]
    group: str
    inputs: Collection[str]

    def unfinished(self) -> tuple[set[OpenTransaction], set[Partition]]:
        """The transactions that are open, and the partitions whose offsets one of them holds."""
        found = self.transactions.open_on(self.outputs)
        return found, self.transactions.pending_offsets(self.group, self.inputs)

    def end_again(self, name: str, last: LastTransaction, found: set[OpenTransaction]) -> None:
        partitions = _partitions_of(last.producer_id, found)
        self.transactions.end_again(name, partitions, self.group, last.is_committed)
        if partitions and not last.is_ongoing:
            message = "Ended a transaction of %s that Kafka had %s but left open on %s"
            outcome = "committed" if last.is_committed else "aborted"
            log.warning(message, name, outcome, _listed(partitions))


class GuardedProducer:
    """A transactional producer that keeps the two rules at the top of this file."""

    def __init__(self, producer: Producer, name: str, scope: Scope) -> None:
        self._producer, self._name = producer, name
        self._transactions, self._scope = scope.transactions, scope
        self._producer_id: int | None = None
        self._written: set[str] = set()
        self.flush, self.commit, self.close = producer.flush, producer.commit, producer.close

    def fence(self) -> None:
        # This waits for leaders, without which the markers would be left out once more.
        found, pending = self._scope.unfinished()
        last = self._transactions.last(self._name)
        if last and (pending or _partitions_of(last.producer_id, found)):
            self._scope.end_again(self._name, last, found)
        self._producer.fence()
        last = self._transactions.last(self._name)
        self._producer_id = last.producer_id if last else None
        self._written = set(self._scope.outputs)

    def refuse_others_on(self, topic: str) -> None:
        """Raise if another producer has a transaction open on our topic. Call after `fence`."""
        for (_, number), producer_id, offset in self._transactions.open_on([topic]):
            if producer_id != self._producer_id:
                raise UserError(
                    f"producer {producer_id}, which is not {self._name}, has left a transaction "
                    f"open on {topic}: stop what writes there, and end it with "
                    f"`kafka-transactions.sh --bootstrap-server ... abort --topic {topic} "
                    f"--partition {number} --start-offset {offset}`"
                )

    def begin(self) -> None:
        if self._still_open():  # Markers are written after a commit has returned.
            self._transactions.last(self._name)
            if partitions := self._still_open():
                raise TransportError(
                    f"a transaction of {self._name} is open on {_listed(partitions)}: another "
                    "process has taken over, or Kafka left out a marker"
                )
        self._written = set()
        self._producer.begin()

    def send(
        self,
        topic: str,
        keys: Sequence[bytes | None],
        values: Sequence[bytes],
        partition: int | None = None,
        headers: Sequence[Headers | None] | None = None,
    ) -> None:
        self._written.add(topic)
        self._producer.send(topic, keys, values, partition, headers)

    def _still_open(self) -> set[Partition]:
        return _partitions_of(self._producer_id, self._transactions.open_on(self._written))


class Watcher(threading.Thread):
    """Ends the hanging transactions of processes that are gone, whose ids nobody will fence.

    It is a thread, because such a transaction can hold up the loop of the process that watches.
    """

    def __init__(self, scope: Scope, own: str, prefix: str) -> None:
        """It looks after the ids that begin with `prefix`, until the scope's client is closed."""
        super().__init__(daemon=True)
        self._transactions, self._scope = scope.transactions, scope
        self._own, self._prefix = own, prefix

    def run(self) -> None:
        closed = self._transactions.closed
        while not closed.is_set():
            try:
                self._look()
            except Exception as error:  # Closing fails a running call in any of several ways.
                if not closed.is_set():
                    log.warning("Cannot look for hanging transactions: %s", error)
            closed.wait(_WATCH_SECONDS)

    def _look(self) -> None:
        found, pending = self._lasting()
        if not (found or pending):
            return
        ids = self._transactions.producer_ids()
        ours = [name for name in ids if name == self._own or name.startswith(self._prefix)]
        holders = [name for name in ours if _partitions_of(ids[name], found)]
        # Kafka does not say whose offsets are pending. To end a transaction again does no harm.
        for name in holders or (ours if pending else []):
            last = None if name == self._own else self._transactions.last(name)
            if last and not last.is_ongoing:
                self._scope.end_again(name, last, found)

    def _lasting(self) -> tuple[set[OpenTransaction], set[Partition]]:
        """What stays open for longer than a live process takes to end it."""
        found, pending = self._scope.unfinished()
        for _ in range(_SAMPLES):
            if not (found or pending) or self._transactions.closed.wait(_SAMPLE_SECONDS):
                return set(), set()
            still_found, still_pending = self._scope.unfinished()
            found, pending = found & still_found, pending & still_pending
        return found, pending


def _partitions_of(producer_id: int | None, found: set[OpenTransaction]) -> set[Partition]:
    return {each.partition for each in found if each.producer_id == producer_id}


def _listed(partitions: set[Partition]) -> str:
    return ", ".join(f"{topic}-{number}" for topic, number in sorted(partitions))
