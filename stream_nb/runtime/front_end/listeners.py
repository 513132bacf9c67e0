"""The ports of a front end, bound before anything slow is done."""

import logging
import socket
from contextlib import suppress

from prometheus_client import CollectorRegistry

from stream_nb.config.settings import HttpSettings, ListenerSettings
from stream_nb.engine.factory import takes_text
from stream_nb.errors import UserError
from stream_nb.milter.milter_server import MilterListener
from stream_nb.monitoring.status import Status
from stream_nb.serving.budget import MemoryBudget
from stream_nb.serving.gateway import Gateway
from stream_nb.serving.listener import Listener
from stream_nb.spamd.server import SpamdListener

log = logging.getLogger(__name__)

_SPARE_PORTS = 100


def spamd_alone(gateway: Gateway, status: Status) -> list[Listener]:
    own = gateway.settings.spamd
    return [
        SpamdListener(_listen(own, "spamd"), gateway, MemoryBudget(own.max_bytes), status.front_end)
    ]


def every_listener(gateway: Gateway, status: Status, metrics: CollectorRegistry) -> list[Listener]:
    """All share one budget of memory. A model that cannot read mail is served by HTTP alone."""
    # aiohttp takes 0.2 s and 15 MB, which `stream-nb spamd` does without.
    from stream_nb.http.access import check_exposure
    from stream_nb.http.http_server import HttpListener
    from stream_nb.http.monitoring_pages import pages_of

    settings = gateway.settings
    check_exposure(settings.http)
    largest = max(it.max_bytes for it in (settings.http, settings.spamd, settings.milter))
    common = gateway, MemoryBudget(largest), status.front_end
    http = HttpListener(_listen(settings.http, "http"), *common, pages_of(status, metrics))
    if not takes_text(settings):
        return [http]
    spamd = SpamdListener(_listen(settings.spamd, "spamd"), *common)
    return [http, spamd, MilterListener(_listen(settings.milter, "milter"), *common)]


def _listen(address: ListenerSettings, section: str) -> socket.socket:
    host, port = address.host, address.port
    try:
        listener = _bound(host, port)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]  # The rest repeats the address.
        raise UserError(
            f"cannot listen on {host}:{port} ({cause}): set {section}.host or {section}.port"
        ) from None
    log.info("Listening on %s:%d for %s", host, listener.getsockname()[1], section)
    return listener


def _bound(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server(
        (host, port), family=family, backlog=socket.SOMAXCONN, dualstack_ipv6=host == "::"
    )


def beside_learner(http: HttpSettings) -> HttpSettings:
    """A settings file that both share must not keep mail from being filtered.

    The default port is left to `stream-nb run`, which may start after us.
    """
    wanted = http.port + ("port" not in http.model_fields_set)
    for port in range(wanted, min(wanted + _SPARE_PORTS, 1 << 16)):
        with suppress(OSError), _bound(http.host, port):
            if port != wanted:
                log.warning("Port %d is busy: set http.port", wanted)
            return http.model_copy(update={"port": port})
    return http
