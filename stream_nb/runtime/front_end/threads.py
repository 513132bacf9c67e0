"""A front end's three threads: one follows the journal, one answers clients and one publishes.

Only the first and the last ever wait for Kafka. With `data_dir`, the first thread of `serve` is the
learner itself, and clients are answered from its model.
"""

import gc
import logging
import sys
import threading
from collections.abc import Callable
from functools import partial

from stream_nb.config.settings import Settings
from stream_nb.engine.factory import takes_text
from stream_nb.errors import UserError
from stream_nb.runtime.front_end.listeners import (
    beside_learner,
    every_listener,
    spamd_alone,
)
from stream_nb.runtime.front_end.publisher import publish
from stream_nb.runtime.learner import learn
from stream_nb.runtime.replication.follower import Follower
from stream_nb.runtime.replication.replica import Replica
from stream_nb.runtime.shared_state import SharedState
from stream_nb.runtime.single_machine import sole_learner
from stream_nb.runtime.supervisor import monitoring, start_process, supervise
from stream_nb.runtime.warm_up import warm_up
from stream_nb.serving.allocator import return_large_blocks
from stream_nb.serving.event_loop import answer_clients
from stream_nb.serving.gateway import Gateway
from stream_nb.serving.listener import Listener
from stream_nb.serving.outbox import Outbox
from stream_nb.spamd.handler import networks_of
from stream_nb.transport.cluster import Cluster
from stream_nb.transport.topics import json_topic

log = logging.getLogger(__name__)

_MEGABYTE = 1 << 20
_RESTORE_SECONDS = 5
"""At the start, clients wait so long for the model, so that a restart lets no spam through."""
_LAST_RECORDS_SECONDS = 3
_SWITCH_SECONDS = 0.0002
"""How long a client's answer waits for a busy Kafka thread. Python's default is 5 ms."""


def run_serve(settings: Settings) -> None:
    """Answer in every protocol until told to stop."""
    _check(settings)
    work = partial(learn, with_events=True) if settings.data_dir else _follow
    with sole_learner(settings):
        shared, registry = start_process(settings)
        _run_threads(
            settings, shared, lambda gateway: every_listener(gateway, shared, registry), work
        )


def run_spamd(settings: Settings) -> None:
    """Answer in spamd's protocol until told to stop."""
    _check(settings)
    if not takes_text(settings):
        raise UserError(f"a {settings.model.kind} model cannot read mail: change model.kind")
    shared, registry = start_process(settings)
    with monitoring(beside_learner(settings.http), shared, registry):
        _run_threads(settings, shared, lambda gateway: spamd_alone(gateway, shared), _follow)


def _check(settings: Settings) -> None:
    json_topic(settings)
    networks_of(settings.spamd.tell_from)


def _run_threads(
    settings: Settings,
    shared: SharedState,
    listen: Callable[[Gateway], list[Listener]],
    work: Callable[[Cluster, Settings, SharedState], Replica],
) -> None:
    """`work` keeps the engine up to date."""
    return_large_blocks()
    shared.has_clients = True
    outbox = Outbox(int(settings.spamd.backlog_megabytes * _MEGABYTE), shared.front_end)
    listeners = listen(Gateway(settings, shared.reading, outbox))
    closed, topic = threading.Event(), json_topic(settings)
    crashes: list[Exception] = []

    def is_ready() -> bool:
        return shared.role != "restoring" or shared.engine is not None

    answering = _start(lambda: answer_clients(listeners, is_ready, shared.stop), shared, crashes)
    _tune_process(settings)
    _start(lambda: _await_model(shared), shared, crashes)
    publishing = _start(lambda: publish(settings, topic, outbox, closed), shared, crashes)
    try:
        supervise(settings, shared, lambda cluster: work(cluster, settings, shared))
    finally:
        shared.stop.set()
        answering.join()
        closed.set()
        publishing.join(_LAST_RECORDS_SECONDS)
        if lost := shared.front_end.unpublished + len(outbox):
            log.warning("%d messages were answered but not published", lost)
    if crashes:
        raise crashes[0]


def _tune_process(settings: Settings) -> None:
    warm_up(settings)
    gc.freeze()  # Full collections, over all of numba's objects, would stall the clients.
    sys.setswitchinterval(_SWITCH_SECONDS)


def _start(
    work: Callable[[], None], shared: SharedState, crashes: list[Exception]
) -> threading.Thread:
    """A thread that fails takes the process with it, rather than leave clients hanging."""

    def run() -> None:
        try:
            work()
        except Exception as error:
            crashes.append(error)
            shared.stop.set()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread


def _await_model(shared: SharedState) -> None:
    """Clients are answered once the process has a role, so give it one if the restore is slow."""
    if not shared.stop.wait(_RESTORE_SECONDS) and shared.engine is None:
        log.warning("Letting all mail through until a learner has made a model")
        shared.role = "spamd"


def _follow(cluster: Cluster, settings: Settings, shared: SharedState) -> Replica:
    follower = Follower(cluster, settings, shared)
    follower.restore()
    shared.role = "spamd"
    while shared.running():
        follower.follow(0.25)
    return follower.replica
