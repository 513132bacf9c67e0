"""The scorer's loop: predictions from a replica, and everything else handed to the learner."""

import logging
import uuid
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import orjson

from stream_nb.config.settings import Settings
from stream_nb.engine.engine import StepResult
from stream_nb.engine.records.decoder import Decoder
from stream_nb.engine.records.record import Record
from stream_nb.runtime.inputs.group import Inputs
from stream_nb.runtime.outputs import Outputs
from stream_nb.runtime.replication.follower import Follower
from stream_nb.runtime.replication.replica import Replica, offset_rows, offsets_from
from stream_nb.runtime.shared_state import SharedState
from stream_nb.storage.migrations import VERSION
from stream_nb.transport.cluster import Cluster
from stream_nb.transport.fencing import scorer_id
from stream_nb.transport.port import Offsets, Producer, Progress
from stream_nb.transport.schema_registry import schemas_for

log = logging.getLogger(__name__)

_OFFSETS_HEADER = "offsets"
_PROCESS = uuid.uuid4().hex
"""Outlives a failure, so that the next producer ends the transaction that the last left open."""


def score(cluster: Cluster, settings: Settings, shared: SharedState) -> Replica:
    """Score until told to stop."""
    decoder = Decoder(settings, schemas_for(settings, shared.stop))
    outputs = Outputs(cluster, settings, shared, scorer_id(settings, _PROCESS))
    follower, inputs = Follower(cluster, settings, shared), Inputs(cluster, settings)
    follower.restore()
    if follower.replica.version < VERSION:
        log.info("Waiting for a learner of this release to start")
    while shared.running() and follower.replica.version < VERSION:
        follower.follow(0.25)
    inputs.subscribe(settings.topics.events)
    committed: Offsets = {}
    while shared.running() and shared.engine:
        records = inputs.gather(follower.replica, 0.25)
        follower.follow(0)
        progress = inputs.progress()
        if progress and (records or progress.offsets != committed):
            result = shared.engine.score(records, decoder)
            hand_over = partial(_hand_over, settings, result, progress, follower.replica.number)
            outputs.commit(records, result, progress, hand_over)
            committed = progress.offsets
        if progress and shared.role != "scorer":
            shared.role = "scorer"
            log.info("Scoring, from entry %d", follower.replica.number)
    return follower.replica


def _hand_over(
    settings: Settings, result: StepResult, progress: Progress, number: int, producer: Producer
) -> int:
    *earlier, last = result.handoffs
    reached = [(_OFFSETS_HEADER, orjson.dumps(offset_rows(progress.offsets)))]
    producer.send(settings.topics.handoff, [None] * len(earlier), earlier, 0)
    producer.send(settings.topics.handoff, [None], [last], 0, [reached])
    return number


def offsets_handed_over(records: Sequence[Record], handoff_topic: str) -> Offsets:
    """How far scorers had read the event topics when they wrote these records."""
    reached: Offsets = {}
    for record in [record for record in records if record.topic == handoff_topic]:
        with suppress(ValueError, TypeError):  # The engine dead-letters what is not a handoff.
            rows = dict(record.headers or ()).get(_OFFSETS_HEADER) or b"[]"
            reached |= offsets_from(orjson.loads(rows))
    return reached
