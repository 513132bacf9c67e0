"""Whether the events that `send --forget` names are there to be forgotten."""

import time
from collections.abc import Iterable, Iterator

from stream_nb.config.settings import Settings
from stream_nb.engine.engine import Engine
from stream_nb.errors import UserError
from stream_nb.runtime.commands.sender import Outgoing
from stream_nb.runtime.inputs.backlog import Backlog
from stream_nb.runtime.replication.follower import read_journal
from stream_nb.transport.cluster import Cluster

_PATIENCE_SECONDS = 5


class UnknownEvents:
    """Made before anything is sent, so that it needs no learner unless events are waiting."""

    def __init__(self, settings: Settings) -> None:
        self._engine = _current_engine(settings)
        self.count = 0
        self.is_certain = self._engine is not None
        """False if the events may be among those that no learner has read yet."""

    def counting(self, records: Iterable[Outgoing]) -> Iterator[Outgoing]:
        for record in records:
            if self._engine and (event := record[2]):
                self.count += not self._engine.ledger.knows(event.get("id"))
            yield record


def _current_engine(settings: Settings) -> Engine | None:
    """None unless a learner has read all events, or soon does."""
    with Cluster(settings.kafka) as cluster:
        try:
            follower, _ = read_journal(cluster, settings)
        except UserError:
            return None
        backlog, started = Backlog(cluster.admin, settings.topics), time.monotonic()
        backlog.measure(follower.replica.offsets)
        while not backlog.settled and time.monotonic() < started + _PATIENCE_SECONDS:
            follower.follow(0.1)
            backlog.advance(follower.replica.offsets)
    return follower.replica.engine if backlog.settled else None
