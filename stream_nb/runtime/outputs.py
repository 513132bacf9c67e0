"""One transaction for each batch."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Sequence

from stream_nb.config.settings import Settings
from stream_nb.engine.engine import StepResult
from stream_nb.engine.records.passed_headers import MOST_HEADER_BYTES, passed_headers
from stream_nb.engine.records.record import Record
from stream_nb.monitoring.status import Batch, Status
from stream_nb.storage import journal
from stream_nb.transport.cluster import Cluster
from stream_nb.transport.fencing import fenced_producer
from stream_nb.transport.port import Producer, Progress
from stream_nb.transport.topics import record_limit

log = logging.getLogger(__name__)


class Outputs:
    def __init__(
        self, cluster: Cluster, settings: Settings, status: Status, transactional_id: str
    ) -> None:
        """From here on, no earlier holder of the transactional id can commit."""
        self._topics, self._mapped, self._status = settings.topics, settings.input, status
        limit = record_limit(cluster.admin, self._topics, self._topics.dead_letters)
        self._letter_limit = max(limit - MOST_HEADER_BYTES, limit // 2)
        self.producer = fenced_producer(cluster, settings, transactional_id)

    def commit(
        self,
        records: Sequence[Record],
        result: StepResult,
        progress: Progress,
        add_own: Callable[[Producer], int],
    ) -> None:
        """Commit predictions, dead letters, the offsets that were reached, and more: all or none.

        `add_own` sends the learner's entry or a scorer's handoff. It returns the number of the
        journal's last entry, which is noted with the offsets so that a lost journal can be told.
        """
        started = time.time()
        self.producer.begin()
        self._send(result)
        note = journal.note_for(add_own(self.producer))
        self.producer.commit(progress._replace(note=note))
        if records:
            now, oldest = time.time(), min([record.timestamp for record in records]) / 1000
            self._status.on_batch(Batch(len(records), now - started, max(0.0, now - oldest)))
        if result.dead_letters:
            reasons = Counter(letter.reason.value for letter in result.dead_letters)
            log.warning("Sent to %s: %s", self._topics.dead_letters, dict(reasons))

    def _send(self, result: StepResult) -> None:
        for predictions in result.predictions:
            keys, values = predictions.encoded()
            if keys:
                records = [it.record for it in predictions.events if it.record.value is not None]
                headers = passed_headers(records, keys, self._mapped)
                self.producer.send(self._topics.predictions, keys, values, headers=headers)
        if letters := [letter.encode(self._letter_limit) for letter in result.dead_letters]:
            no_keys = [None] * len(letters)
            headers = passed_headers([it.record for it in result.dead_letters], no_keys, ())
            self.producer.send(self._topics.dead_letters, no_keys, letters, headers=headers)
