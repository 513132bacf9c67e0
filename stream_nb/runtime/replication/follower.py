"""Reading the journal into a replica: at the start, and from then on as it grows."""

import logging
import time

from stream_nb.config.settings import Settings
from stream_nb.engine.engine import Engine
from stream_nb.errors import LaterReleaseError, StateError, UserError
from stream_nb.runtime.replication.replica import Replica
from stream_nb.runtime.shared_state import SharedState
from stream_nb.storage import journal
from stream_nb.transport.cluster import Cluster
from stream_nb.transport.failures import TransportError
from stream_nb.transport.port import Edge

log = logging.getLogger(__name__)

REMEDY = (
    "bring back an export with `stream-nb model import --replace FILE`, or start an empty model "
    "under another name"
)
_FOREIGN = "Passing over offset %d of %s, which stream-nb did not write: stop what writes there"
_BEFORE_RESTART = "change the setting before this process is next started"
_CHECK_SECONDS = 2


class StoppedError(Exception):
    """The process was told to stop in the middle of a long task."""


def require_whole_journal(settings: Settings, replica: Replica, last_seen: int) -> None:
    """`last_seen` is the last entry that the group's offsets name."""
    if last_seen > replica.number:
        raise StateError(
            f"the journal {settings.topics.journal} has been deleted or cut short: it ends at "
            f"entry {replica.number}, but group {settings.name} has seen {last_seen}; {REMEDY}"
        )


class Follower:
    """Once `catch_up` has returned, `shared.engine` is the replica's."""

    def __init__(
        self, cluster: Cluster, settings: Settings, shared: SharedState, any_settings: bool = False
    ) -> None:
        """With `any_settings`, a model is accepted even if it was made with other settings."""
        self.replica = Replica(settings)
        self.partition = settings.topics.journal, 0
        self._admin, self._settings, self._shared = cluster.admin, settings, shared
        self._cluster, self._any_settings, self._checked = cluster, any_settings, 0.0
        self._begin()

    def _begin(self) -> None:
        self._assembler = journal.Assembler()
        self._position = self.offset("first")
        self._damage = StateError("its beginning has been deleted") if self._position else None
        self._consumer = self._cluster.consumer(f"{self._settings.name}.follower")
        self._consumer.seek({self.partition: self._position})

    def restore(self) -> None:
        started = time.monotonic()
        self.read_all()
        self._shared.restores += 1
        if self.replica.engine:
            seconds = round(time.monotonic() - started, 3)
            log.info("Restored entry %d", self.replica.number, extra={"seconds": seconds})

    def read_all(self) -> None:
        """Catch up from the start, and begin again if the learner deletes what is still unread."""
        while True:
            try:
                return self.catch_up("stable")
            except TransportError:
                if self._position >= self.offset("first"):
                    raise
            self._begin()

    def catch_up(self, edge: Edge) -> None:
        """Read up to the journal's present end. Damage counts unless a later snapshot mends it.

        The edge "stable" stops at an open transaction, and "last" waits for its outcome.
        """
        now, end, patience = time.time(), self.offset(edge), self._settings.kafka.timeout_seconds
        moved = time.monotonic()
        while self._position < end:
            if not self._shared.running():
                raise StoppedError
            if self._read(0.1):
                moved = time.monotonic()
            elif time.monotonic() - moved > patience:
                raise TransportError(f"{self.partition[0]} cannot be read to its end")
        self._publish()
        self._shared.current_at, self._checked = now, time.monotonic()

    def follow(self, seconds: float) -> None:
        """Take in what has come, waiting at most so long for it."""
        while self._read(seconds) and self._damage is None and self._is_fresh():
            seconds = 0
        if self._damage or not self._is_fresh():
            self.catch_up("stable")  # It also shows that Kafka is still there.
        self._publish()

    def leave(self) -> None:
        """Stop reading: from now on this process writes the journal."""
        self._consumer.seek({})  # No partition at all.
        self._shared.current_at = None

    def _is_fresh(self) -> bool:
        return time.monotonic() - self._checked < _CHECK_SECONDS

    def offset(self, edge: Edge) -> int:
        return self._admin.offsets([self.partition], edge)[self.partition]

    def _read(self, seconds: float) -> bool:
        """Whether the position moved."""
        for record in self._consumer.poll(seconds, 16):
            header = dict(record.headers or ()).get(journal.HEADER)
            chunk = header, record.value, record.offset
            try:
                if self.replica.engine and header is None:
                    log.warning(_FOREIGN, record.offset, record.topic)
                    continue
                for stored in self._assembler.add(*chunk, self.replica.number):
                    with self._shared.changing():
                        self.replica.take(stored)
                    self._damage = None
            except StateError as error:
                self._damage = self._damage or error
                self.replica = Replica(self._settings)
        before = self._position
        self._position = self._consumer.positions().get(self.partition, before)
        return self._position > before

    def _publish(self) -> None:
        topic = self.partition[0]
        if self._damage:
            remedy = "" if isinstance(self._damage, LaterReleaseError) else f"; {REMEDY}"
            raise StateError(f"the journal {topic} cannot be used: {self._damage}{remedy}")
        if self.replica.settings_mismatch and self._shared.restores:
            log.warning(
                "Serving an imported model, but %s: %s",
                self.replica.settings_mismatch,
                _BEFORE_RESTART,
            )
            self.replica.settings_mismatch = None
        if self.replica.settings_mismatch and not self._any_settings:
            raise StateError(
                f"the settings do not fit the model in {topic}: {self.replica.settings_mismatch}; "
                "change the setting back, or start a new model under another name"
            )
        self._shared.engine = self.replica.engine
        self._shared.note_serving()
        self._shared.journal_bytes = self.replica.journal_bytes


def read_journal(
    cluster: Cluster, settings: Settings, empty: Replica | None = None
) -> tuple[Follower, Engine]:
    """For a command: the state as last committed, whatever models the settings ask for."""
    topic = settings.topics.journal
    if cluster.admin.topics([topic]):
        follower = Follower(cluster, settings, SharedState(settings.name), any_settings=True)
        follower.replica = empty or follower.replica
        follower.read_all()
        if follower.replica.engine:
            return follower, follower.replica.engine
    raise UserError(f"there is no model in {topic}: check the name, or start `stream-nb run`")
