"""A transactional producer that has shut out its predecessors and ended what they left open."""

from stream_nb.config.settings import Settings
from stream_nb.transport.cluster import Cluster
from stream_nb.transport.port import Producer


def learner_id(settings: Settings) -> str:
    """The transactional id of every learner, by which each fences the one before."""
    return f"{settings.name}.learner"


def scorer_id(settings: Settings, process: str = "") -> str:
    """The transactional id of one scorer, or else what those of all scorers begin with."""
    return f"{settings.name}.scorer.{process}"


def fenced_producer(cluster: Cluster, settings: Settings, transactional_id: str) -> Producer:
    """The learner's producer also ends the transactions that dead scorers have left open."""
    producer, transactions = cluster.producer(transactional_id), cluster.transactions()
    if transactions is None:
        producer.fence()
        return producer
    # The import loads kafka-python, which a process on SQLite has no use for.
    from stream_nb.transport.hanging_transactions import GuardedProducer, Scope, Watcher

    topics, scorers = settings.topics, scorer_id(settings)
    is_scorer = transactional_id.startswith(scorers)
    outputs = [topics.predictions, topics.dead_letters, topics.handoff]
    outputs += [] if is_scorer else [topics.journal]
    scope = Scope(transactions, outputs, settings.name, topics.inputs)
    guarded = GuardedProducer(producer, transactional_id, scope)
    guarded.fence()
    if not is_scorer:
        guarded.refuse_others_on(topics.journal)
        Watcher(scope, transactional_id, scorers).start()
    return guarded
