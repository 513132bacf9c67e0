"""Whether the events that `send --forget` has named were there to be forgotten."""

import time
from array import array
from collections.abc import Iterable, Iterator

from xxhash import xxh3_64_intdigest

from stream_nb.config.settings import Settings
from stream_nb.engine.feedback.event_index import UNKNOWN
from stream_nb.errors import UserError
from stream_nb.runtime.follower import following
from stream_nb.runtime.inputs.backlog import Backlog
from stream_nb.runtime.replica import Replica
from stream_nb.runtime.sender import Outgoing
from stream_nb.transport.cluster import Cluster

_PATIENCE_SECONDS = 5


class Forgotten:
    def __init__(self) -> None:
        self._keys = array("Q")

    def noting(self, records: Iterable[Outgoing]) -> Iterator[Outgoing]:
        for record in records:
            if event := record[2]:
                self._keys.append(xxh3_64_intdigest(str(event.get("id")).encode()))
            yield record

    def count_unknown(self, settings: Settings) -> int | None:
        """None if no learner reads all that was sent in time, since it may hold the events."""
        with Cluster(settings.kafka) as cluster:
            try:
                follower, _ = following(cluster, settings, Replica(settings))
            except UserError:
                return None
            backlog, started = Backlog(cluster.admin, settings.topics), time.monotonic()
            backlog.measure(follower.replica.offsets)
            while not backlog.settled and time.monotonic() < started + _PATIENCE_SECONDS:
                follower.follow(0.1)
                backlog.advance(follower.replica.offsets)
        if not (backlog.settled and (engine := follower.replica.engine)):
            return None
        return sum(engine.ledger.events.serial_of(key) == UNKNOWN for key in self._keys)
