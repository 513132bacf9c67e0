"""The metrics of a process, read at scrape time. A run loop pays for three counts a batch."""

import threading
import time
from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, Metric, ProcessCollector
from prometheus_client.registry import Collector

from stream_nb.engine.stats import Stats
from stream_nb.evaluation.measures import Histogram
from stream_nb.monitoring.engine_metrics import samples_of
from stream_nb.monitoring.samples import Sample, families
from stream_nb.monitoring.status import Batch, Role, Status

_RECORDS = 1, 3, 10, 30, 100, 300, 1000, 3000, 10_000
_SECONDS = 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30
_BACKLOG_SECONDS = 60, 300, 1800, 7200, 86_400


def registry_for(status: Status, read_stats: Callable[[], Stats | None]) -> CollectorRegistry:
    """Also sets the status's callbacks, through which the loops report batches and requests."""
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_StatusCollector(status, read_stats))
    return registry


class _Buckets:
    def __init__(self, *edges: float) -> None:
        self._edges, self._counts, self._total = edges, [0] * (len(edges) + 1), 0.0
        self._lock = threading.Lock()

    def observe(self, value: float) -> None:
        with self._lock:
            self._counts[bisect_left(self._edges, value)] += 1
            self._total += value

    def read(self) -> Histogram:
        with self._lock:
            return Histogram(self._edges, tuple(self._counts), self._total)


class _StatusCollector(Collector):
    def __init__(self, status: Status, read_stats: Callable[[], Stats | None]) -> None:
        self._status, self._read_stats = status, read_stats
        self._records, self._commits = _Buckets(*_RECORDS), _Buckets(*_SECONDS)
        self._ages, self._requests = _Buckets(*_SECONDS, *_BACKLOG_SECONDS), _Buckets(*_SECONDS)
        status.on_batch, status.front_end.on_request = self._count, self._requests.observe

    def collect(self) -> list[Metric]:
        stats = self._read_stats()
        samples = [*(samples_of(stats) if stats else ()), *self._process(), *self._front_end()]
        return families(self._status.name, samples)

    def _count(self, batch: Batch) -> None:
        self._records.observe(batch.records)
        self._commits.observe(batch.commit_seconds)
        self._ages.observe(batch.oldest_seconds)

    def _process(self) -> Iterator[Sample]:
        status = self._status
        present, current_at = status.role, status.current_at
        for role in get_args(Role):
            yield Sample("role", int(role == present), (role,))
        yield Sample("loop_age_seconds", max(0, time.monotonic() - status.alive_at))
        yield Sample("restores_total", status.restores)
        if current_at is not None:
            yield Sample("replica_staleness_seconds", max(0, time.time() - current_at))
        yield Sample("journal_bytes", status.journal_bytes or None)
        for topic, lag in status.lag.items():
            yield Sample("consumer_lag_offsets", lag, (topic,))
        yield Sample("batch_records", self._records.read())
        yield Sample("commit_seconds", self._commits.read())
        yield Sample("end_to_end_seconds", self._ages.read())

    def _front_end(self) -> Iterator[Sample]:
        counts = self._status.front_end
        requests = dict(counts.requests)
        gauges = {
            "spamd_connections": counts.connections,
            "spamd_backlog_bytes": counts.backlog_bytes,
            "spamd_unpublished_total": counts.unpublished,
        }
        if self._status.role == "spamd" or any([*requests.values(), *gauges.values()]):
            yield from (Sample("spamd_requests_total", n, key) for key, n in requests.items())
            yield from (Sample(name, value) for name, value in gauges.items())
            yield Sample("spamd_request_seconds", self._requests.read())
