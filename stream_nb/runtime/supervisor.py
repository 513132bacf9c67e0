"""The one way to recover: drop the clients and the state, and begin again from the journal."""

import logging
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from prometheus_client import CollectorRegistry

from stream_nb.config.settings import HttpSettings, Settings
from stream_nb.monitoring.endpoints import serve_endpoints
from stream_nb.monitoring.logs import start_logging
from stream_nb.monitoring.metrics import registry_for
from stream_nb.monitoring.status import Status
from stream_nb.runtime.replication.follower import StoppedError
from stream_nb.runtime.replication.replica import Replica
from stream_nb.runtime.shared_state import SharedState
from stream_nb.runtime.warm_up import warm_up
from stream_nb.transport.cluster import Cluster
from stream_nb.transport.failures import TransportError
from stream_nb.transport.topics import prepare_service

log = logging.getLogger(__name__)

_GRACE_SECONDS = 8
_RETRY_SECONDS = 0.5


def start_process(settings: Settings) -> tuple[SharedState, CollectorRegistry]:
    """Set up a long-running command's logs, signals and metrics."""
    start_logging(settings.log)
    shared = SharedState(settings.name)
    _stop_on_signals(shared.stop)
    return shared, registry_for(shared, shared.stats)


@contextmanager
def monitoring(http: HttpSettings, status: Status, registry: CollectorRegistry) -> Iterator[None]:
    """Give the HTTP port to the metrics and the probes alone."""
    with serve_endpoints(status, registry, http.host, http.port) as port:
        log.info("Metrics are at http://%s:%d/metrics", http.host, port)
        yield


@contextmanager
def monitored_process(settings: Settings) -> Iterator[SharedState]:
    """Start a process, with the HTTP endpoints of its monitoring and with warm kernels."""
    shared, registry = start_process(settings)
    with monitoring(settings.http, shared, registry):
        warm_up(settings)
        yield shared


def supervise(settings: Settings, shared: SharedState, work: Callable[[Cluster], Replica]) -> None:
    """Do the work until told to stop, waiting for Kafka whenever it fails."""
    replica = None
    while shared.running():
        try:
            with suppress(StoppedError), Cluster(settings.kafka) as cluster:
                prepare_service(cluster.admin, settings)
                replica = work(cluster)
        except TransportError as error:
            log.warning("%s; trying again", error)
            shared.await_restore()
            shared.stop.wait(_RETRY_SECONDS)
    state = {"entry": replica.number, "digest": replica.digest()} if replica else {}
    log.info("Stopped", extra=state)


def _stop_on_signals(stop: threading.Event) -> None:
    """Finish the batch and leave. To be cut off is as safe, so a stuck stop does not wait long."""

    def begin_to_stop(number: int, frame: object) -> None:
        if stop.is_set():
            os._exit(128 + number)
        stop.set()
        timer = threading.Timer(_GRACE_SECONDS, os._exit, [0])
        timer.daemon = True
        timer.start()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, begin_to_stop)
