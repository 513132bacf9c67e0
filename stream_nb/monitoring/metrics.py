"""The metrics of a process."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Metric, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from stream_nb.monitoring.status import Status


class _Accuracy(Collector):
    def __init__(self, status: Status) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        with self._status.lock:
            engine = self._status.engine if self._status.role == "learner" else None
            accuracy = engine.measures().cumulative.accuracy if engine else None
        if accuracy is not None:
            yield GaugeMetricFamily("stream_nb_accuracy", "Share of right predictions.", accuracy)


def registry_for(status: Status) -> CollectorRegistry:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_Accuracy(status))
    return registry
