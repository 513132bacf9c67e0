"""Requests to undo and to promote, sent through the topic on which scorers hand over."""

import time
from collections.abc import Sequence

from stream_nb.config.settings import Settings
from stream_nb.engine.challengers.promotion import PROMOTE_HEADER, objection_to
from stream_nb.engine.records import handoff
from stream_nb.engine.records.message import Message
from stream_nb.errors import UserError
from stream_nb.runtime.replication.follower import read_journal
from stream_nb.transport.cluster import Cluster

_PER_RECORD = 1000


def send_undoing(settings: Settings, messages: Sequence[Message]) -> None:
    """Return once Kafka has them. To send one twice does no harm."""
    with Cluster(settings.kafka) as cluster:
        producer = cluster.producer()
        for start in range(0, len(messages), _PER_RECORD):
            for packed in handoff.pack(messages[start : start + _PER_RECORD], {}):
                producer.send(settings.topics.handoff, [None], [packed], 0)
            producer.flush()


def promote(settings: Settings, name: str, seconds: float) -> str:
    """Ask the learner to let a model serve, and wait for it. Return the one that served before."""
    with Cluster(settings.kafka) as cluster:
        follower, engine = read_journal(cluster, settings)
        before = engine.serving
        if problem := objection_to(engine.models, name):
            raise UserError(problem)
        producer, headers = cluster.producer(), [[(PROMOTE_HEADER, name.encode())]]
        producer.send(settings.topics.handoff, [None], [*handoff.pack([], {})], 0, headers)
        producer.flush()
        deadline = time.monotonic() + seconds
        while (follower.replica.engine or engine).serving != name:
            if time.monotonic() > deadline:
                raise UserError(
                    f"the learner is stopped or behind, so {before} still serves: {name} takes "
                    f"over once it gets to the request, unless you now promote {before}"
                )
            follower.follow(0.1)
    return before
