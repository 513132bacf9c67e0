"""The learner's loop, and the standby's wait before it."""

import logging
import time
from collections.abc import Sequence
from contextlib import closing
from functools import partial

from stream_nb.config.settings import Settings
from stream_nb.engine.challengers.reconciling import plan_changes
from stream_nb.engine.engine import Engine
from stream_nb.engine.factory import build_engine
from stream_nb.engine.records.decoder import Decoder
from stream_nb.engine.records.record import Record
from stream_nb.runtime.inputs.backlog import Backlog
from stream_nb.runtime.inputs.group import Inputs
from stream_nb.runtime.model_changes import reconcile_models
from stream_nb.runtime.outputs import Outputs
from stream_nb.runtime.replication.follower import Follower, require_whole_journal
from stream_nb.runtime.replication.replica import Replica
from stream_nb.runtime.replication.snapshots import SnapshotWriter
from stream_nb.runtime.scorer import offsets_handed_over
from stream_nb.runtime.shared_state import SharedState
from stream_nb.runtime.single_machine import expire_records
from stream_nb.storage.migrations import VERSION
from stream_nb.transport.cluster import Cluster
from stream_nb.transport.event_store import TopicEventStore
from stream_nb.transport.fencing import learner_id
from stream_nb.transport.port import Progress
from stream_nb.transport.schema_registry import schemas_for

log = logging.getLogger(__name__)

_MAINTENANCE_SECONDS = 3


def learn(cluster: Cluster, settings: Settings, shared: SharedState, with_events: bool) -> Replica:
    """Stand by until elected, then learn until told to stop."""
    topics, decoder = settings.topics, Decoder(settings, schemas_for(settings, shared.stop))
    follower, inputs = Follower(cluster, settings, shared), Inputs(cluster, settings)
    follower.restore()
    if shared.models_at_start is None:
        shared.models_at_start = [*shared.engine.executors] if shared.engine else []
        if shared.engine:  # A standby is to refuse now, and not on the day that it is needed.
            plan_changes(settings, shared.engine, shared.models_at_start)
    inputs.subscribe([topics.journal])
    while shared.running() and not inputs.is_elected:
        if inputs.is_elected is not None and shared.role != "standby":
            shared.role = "standby"
            log.info("Standing by: another process is the learner")
        follower.follow(0)
        inputs.gather(follower.replica, 0.2)
    if shared.running():
        outputs = Outputs(cluster, settings, shared, learner_id(settings))
        follower.catch_up("last")
        follower.leave()
        learner = Learner(cluster, settings, shared, follower.replica, inputs, outputs, decoder)
        events = topics.events if with_events else []
        inputs.subscribe([topics.journal, topics.handoff, *topics.labels, *events])
        learner.run()
    return follower.replica


class Learner:
    """Made from a replica that holds all of the journal, once earlier learners are fenced."""

    def __init__(
        self,
        cluster: Cluster,
        settings: Settings,
        shared: SharedState,
        replica: Replica,
        inputs: Inputs,
        outputs: Outputs,
        decoder: Decoder,
    ) -> None:
        self._admin, self._settings, self._shared = cluster.admin, settings, shared
        self._replica, self._inputs, self._outputs = replica, inputs, outputs
        self._decoder, self._journal = decoder, (settings.topics.journal, 0)
        self._backlog = Backlog(cluster.admin, settings.topics)
        self._maintenance_at = 0.0
        self._trimmed = self._trimmable = 0
        self._engine = shared.engine = self._stored_or_new()
        self._store = TopicEventStore(
            cluster, f"{settings.name}.event-store", settings.kafka.timeout_seconds
        )

    def run(self) -> None:
        """Go on until told to stop, or until a successor's fence makes a commit fail."""
        snapshots = SnapshotWriter(
            self._replica, self._outputs.producer, self._shared, self._journal_end
        )
        with closing(snapshots):
            while self._shared.running():
                records = self._inputs.gather(self._replica, 0.01 if snapshots.is_writing else 0.25)
                if progress := self._inputs.progress():
                    self._step(records, progress)
                    snapshots.write_next_part()
                    self._hold_back_early_feedback()

    def _stored_or_new(self) -> Engine:
        replica = self._replica
        require_whole_journal(self._settings, replica, self._inputs.journal_number())
        engine = replica.engine or build_engine(self._settings)
        is_current, at_start = replica.version == VERSION, self._shared.models_at_start or ()
        if not is_current:
            done = "Upgraded the journal of a" if replica.engine else "Started an empty"
            log.info("%s %s model", done, self._settings.model.kind)
        with self._shared.changing():
            has_changed = reconcile_models(self._settings, engine, at_start)
        # A snapshot in this version also tells scorers that their handoffs will be understood.
        if has_changed or not is_current:
            replica.begin_anew(engine)
            replica.write_snapshot(self._outputs.producer, self._journal_end())
        return engine

    def _step(self, records: Sequence[Record], progress: Progress) -> None:
        replica, shared = self._replica, self._shared
        before = replica.offsets.copy(), replica.topic_ids.copy()
        is_maintenance_due = time.monotonic() >= self._maintenance_at
        if is_maintenance_due:
            self._maintenance()
        for at, offset in offsets_handed_over(records, self._settings.topics.handoff).items():
            replica.offsets[at] = max(offset, replica.offsets.get(at, 0))
        replica.offsets.update(progress.offsets)
        with shared.transaction():
            with shared.changing():
                result = self._engine.step(
                    records, time.time(), self._store, self._backlog.settled, self._decoder
                )
            if result.change or (replica.offsets, replica.topic_ids) != before:
                write_entry = partial(replica.write_entry, change=result.change)
                self._outputs.commit(records, result, progress, write_entry)
            elif is_maintenance_due:  # An idle learner must also find out that it was fenced.
                self._outputs.commit(records, result, progress, lambda _: replica.number)
        self._backlog.advance(replica.offsets)
        shared.journal_bytes = replica.journal_bytes
        shared.note_serving()
        if shared.role != "learner":
            shared.role = "learner"
            log.info("Learning, from entry %d", replica.number)

    def _maintenance(self) -> None:
        replica = self._replica
        for topic, new_id in self._inputs.recreated(replica).items():
            if replica.topic_ids.get(topic):
                replica.offsets = {at: o for at, o in replica.offsets.items() if at[0] != topic}
            replica.topic_ids[topic] = new_id
        self._shared.lag = self._backlog.measure(replica.offsets)
        # Trimming lags by one round, so that followers have got past the snapshot.
        if self._trimmable > self._trimmed and self._settings.topics.manage:
            self._admin.trim(self._journal, self._trimmable)
        self._trimmed, self._trimmable = self._trimmable, replica.snapshot_offset
        expire_records(self._admin, self._settings)
        self._maintenance_at = time.monotonic() + _MAINTENANCE_SECONDS

    def _journal_end(self) -> int:
        return self._admin.offsets([self._journal], "last")[self._journal]

    def _hold_back_early_feedback(self) -> None:
        topics, batch = self._settings.topics, self._settings.kafka.batch_records
        must_hold = self._backlog.must_hold_back_labels(self._engine, batch)
        self._inputs.hold_back({*topics.labels} - {*topics.events} if must_hold else ())
