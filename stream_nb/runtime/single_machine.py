"""What a learner does under `data_dir` that a broker would otherwise do for it."""

from contextlib import AbstractContextManager, nullcontext

from stream_nb.config.settings import Settings
from stream_nb.transport import sqlite
from stream_nb.transport.port import Admin
from stream_nb.transport.sqlite.data_dir import learner_lock

_DAY = 86_400
_OUTPUT_DAYS = 7
"""Kafka's default retention."""


def sole_learner(settings: Settings) -> AbstractContextManager[None]:
    """Refuse to learn beside another process. On Kafka, the group elects one of them."""
    return learner_lock(settings.data_dir, settings.name) if settings.data_dir else nullcontext()


def expire_records(admin: Admin, settings: Settings) -> None:
    """Inputs are kept for as long as they can get feedback, and until the learner has read them."""
    if isinstance(admin, sqlite.Admin):
        topics, days = settings.topics, settings.feedback.ledger_days
        for topic in topics.inputs:
            admin.expire(topic, days * _DAY, settings.name)
        for topic in (topics.predictions, topics.dead_letters):
            admin.expire(topic, min(days, _OUTPUT_DAYS) * _DAY)
