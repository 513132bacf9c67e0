"""A process's share of the input topics, read in batches.

Learner, standbys and scorers are one consumer group. Those that may learn also subscribe to the
journal, and whoever is given its partition is the learner. That only spares wasted work: it is
the transactional id that keeps two learners from both committing.
"""

import logging
import time
from collections.abc import Collection, Iterable, Sequence

from stream_nb.config.settings import Settings
from stream_nb.engine.records.record import Record
from stream_nb.errors import StateError
from stream_nb.runtime.inputs.fetcher import Fetcher
from stream_nb.runtime.replication.replica import Replica
from stream_nb.storage import journal
from stream_nb.transport.cluster import Cluster
from stream_nb.transport.port import Offsets, Partition, Progress
from stream_nb.transport.topics import all_partitions

log = logging.getLogger(__name__)

_SKIP = "to go on without them, start once with STREAM_NB_KAFKA__SKIP_LOST_INPUT=true"


class Inputs:
    def __init__(self, cluster: Cluster, settings: Settings) -> None:
        self._admin, self._settings = cluster.admin, settings
        # A partition goes to the member whose id sorts first. That is the oldest, so a newcomer
        # never unseats the learner.
        self._consumer = cluster.consumer(f"{settings.name}-{time.time_ns():020}", settings.name)
        self._fetcher = Fetcher(self._consumer, self._admin, settings.kafka, {})
        self.is_elected: bool | None = None
        """None until the group has first decided."""

    def subscribe(self, topics: Iterable[str]) -> None:
        self._consumer.subscribe(list(dict.fromkeys(topics)))

    def gather(self, replica: Replica, seconds: float) -> list[Record]:
        """The next batch, after waiting at most about so long for its first record."""
        if (partitions := self._fetcher.fetch(seconds)) is not None:
            self._take_over(partitions, replica)
        return self._fetcher.take()

    def progress(self) -> Progress | None:
        """What to commit with the last batch. None in a rebalance, which voids the batch."""
        member = self._consumer.member()
        return None if member is None else Progress(self._fetcher.offsets(), member)

    def hold_back(self, topics: Collection[str]) -> None:
        """Read all but these topics, until the next call."""
        self._fetcher.hold_back(topics)

    def journal_number(self) -> int:
        """The highest entry of the journal that the group's offsets name."""
        partitions = all_partitions(self._admin.topics(self._settings.topics.inputs))
        notes = [note for _, note in self._consumer.committed(partitions).values()]
        return max(map(journal.number_in, notes), default=0)

    def recreated(self, replica: Replica) -> dict[str, str | None]:
        """The present id of each input topic that the replica knows by another, or not at all."""
        topics = self._admin.topics(self._settings.topics.inputs)
        changed = {n: t.id for n, t in topics.items() if replica.topic_ids.get(n) != t.id}
        for name, now in changed.items():
            if now and replica.topic_ids.get(name):
                self._lost(f"topic {name} was deleted and made again, with any unread records")
        return changed

    def _take_over(self, partitions: Sequence[Partition], replica: Replica) -> None:
        topics = self._settings.topics
        self.is_elected = (topics.journal, 0) in partitions
        owned = [partition for partition in partitions if partition[0] != topics.journal]
        starts = self.starts(owned, replica) if owned else {}
        self._consumer.seek(starts)
        self._fetcher = Fetcher(self._consumer, self._admin, self._settings.kafka, starts)

    def starts(self, owned: Sequence[Partition], replica: Replica) -> Offsets:
        """The group is ahead where scorers have read; the journal, where the group has expired."""
        committed = self._consumer.committed(owned)
        firsts = self._admin.offsets(owned, "first")
        ends = self._admin.offsets(owned, "last")
        renewed = self.recreated(replica).keys() & replica.topic_ids.keys()
        starts = dict(firsts)
        for at in owned:
            stored = -1 if at[0] in renewed else replica.offsets.get(at, -1)
            start = max(stored, committed.get(at, (-1, ""))[0])
            if firsts[at] <= start <= ends[at]:
                starts[at] = start
            elif start >= 0:
                self._lost(
                    f"unread records are gone from partition {at[1]} of {at[0]}, which holds "
                    f"offsets {firsts[at]} to {ends[at]} and had been read up to {start}"
                )
        return starts

    def _lost(self, problem: str) -> None:
        if not self._settings.kafka.skip_lost_input:
            raise StateError(f"{problem}; {_SKIP}")
        log.warning("Going on, although %s", problem)
