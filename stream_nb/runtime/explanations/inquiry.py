"""One pass over the journal, which gives the model as it was at an event and as it is now."""

import threading

from stream_nb.config.settings import Settings
from stream_nb.engine.records.decoder import Decoder
from stream_nb.runtime.explanations.explanation import Explainer, Explanation
from stream_nb.runtime.explanations.question import Question
from stream_nb.runtime.replication.follower import read_journal
from stream_nb.runtime.replication.replica import Replica
from stream_nb.storage import codec, journal
from stream_nb.transport.cluster import Cluster
from stream_nb.transport.event_store import TopicEventStore
from stream_nb.transport.schema_registry import schemas_for


class WatchedReplica(Replica):
    def __init__(self, settings: Settings, explainer: Explainer) -> None:
        super().__init__(settings)
        self._explainer = explainer

    def take(self, stored: journal.Stored) -> None:
        is_entry = stored.kind == "entry"
        if is_entry and self.engine and (change := codec.decode(stored.data)["change"]):
            self._explainer.before_entry(self.engine, change)
        super().take(stored)


def ask(settings: Settings, question: Question) -> Explanation:
    """The ledger knows where the event lies, so no topic but the journal is searched."""
    with Cluster(settings.kafka) as cluster:
        store = TopicEventStore(cluster, f"{settings.name}.explain", settings.kafka.timeout_seconds)
        decoder = Decoder(settings, schemas_for(settings, threading.Event()))
        explainer = Explainer(question, store, decoder)
        _, engine = read_journal(cluster, settings, WatchedReplica(settings, explainer))
        return explainer.explain(engine)
