"""`/metrics`, `/healthz` and `/readyz`."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from prometheus_client import CollectorRegistry, make_wsgi_app, start_http_server

from stream_nb.errors import UserError
from stream_nb.monitoring.status import Status

_STUCK_SECONDS = 300


@contextmanager
def serve_endpoints(
    status: Status, registry: CollectorRegistry, host: str, port: int
) -> Iterator[int]:
    """Answer from other threads. Yields the port, which the system chooses if it was 0."""
    metrics = make_wsgi_app(registry)

    def answer(environ: dict[str, Any], respond: Any) -> Iterable[bytes]:
        if environ["PATH_INFO"] == "/metrics":
            body: Iterable[bytes] = metrics(environ, respond)
            return body
        code, text = probe(status, environ["PATH_INFO"])
        respond(code, [("Content-Type", "text/plain")])
        return [f"{text}\n".encode()]

    try:
        server, _ = start_http_server(port, host, registry)
    except OSError as error:
        raise UserError(
            f"cannot listen on {host}:{port} ({error.strerror}): set http.port, "
            "for example with STREAM_NB_HTTP__PORT=8001"
        ) from None
    server.set_app(answer)
    try:
        yield server.server_port
    finally:
        server.shutdown()
        server.server_close()


def probe(status: Status, path: str) -> tuple[str, str]:
    verdicts = {
        "/healthz": time.monotonic() - status.alive_at < _STUCK_SECONDS,
        "/readyz": status.role != "restoring",
    }
    if path not in verdicts:
        return "404 Not Found", "try /metrics, /healthz or /readyz"
    return "200 OK" if verdicts[path] else "503 Service Unavailable", status.role
