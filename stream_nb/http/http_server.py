"""The HTTP port: aiohttp's server, under the limits that every listener has."""

import asyncio
import io
import logging
import socket
import time
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import orjson
from aiohttp import HttpVersion11, web
from aiohttp.http import HttpProcessingError

from stream_nb.http.access import Access
from stream_nb.http.api import Api
from stream_nb.http.monitoring_pages import Page
from stream_nb.http.problems import STATUSES, ProblemError
from stream_nb.serving.budget import MemoryBudget
from stream_nb.serving.gateway import Gateway
from stream_nb.serving.listener import ClientConnection, Listener, ListenerMetrics
from stream_nb.serving.refusals import ErrorCode, RequestError

log = logging.getLogger(__name__)

_SILENT = logging.Logger("aiohttp", logging.CRITICAL + 1)
"""aiohttp would log the lines of a malformed request, which may hold the token."""


class HttpListener(Listener):
    section = "http"

    def __init__(
        self,
        bound: socket.socket,
        gateway: Gateway,
        budget: MemoryBudget,
        counts: ListenerMetrics,
        pages: Mapping[str, Page],
    ) -> None:
        """`pages` are the paths of the monitoring, which anyone may get."""
        super().__init__(bound, gateway, budget, counts)
        api = Api(gateway)
        self._actions = {"/predict": api.predict, "/feedback": api.feedback}
        self._pages, self._access = pages, Access(gateway.settings.http)

    async def listen(self, ready: asyncio.Event) -> None:
        """Probes are answered from the start. Only what is posted waits for the model."""
        self._ready = ready
        self._server = web.Server(
            self._handle, access_log=None, logger=_SILENT, auto_decompress=False
        )
        await self.accept()

    def new_client(self) -> ClientConnection:
        return HttpConnection(self, self._server())

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.transport is None:
            return web.Response()
        client: Any = request.transport.get_protocol()
        client.begun = client.begun or time.monotonic()
        try:
            if request.method in ("GET", "HEAD") and request.path in self._pages:
                return await self._pages[request.path](request)
            return await self._post(request, client)
        finally:
            client.begun, client.active = None, time.monotonic()
            self.budget.release(client)

    async def _post(self, request: web.BaseRequest, client: ClientConnection) -> web.Response:
        action, asked = self._actions.get(request.path), None
        try:
            if not action or request.method != "POST":
                status = HTTPStatus.METHOD_NOT_ALLOWED if action else HTTPStatus.NOT_FOUND
                sentence = f"POST to /predict or /feedback, or GET {', '.join(self._pages)}"
                raise ProblemError(ErrorCode.MALFORMED, sentence, status=status)
            self._access.check(request)
            body = await self._read(request, client)
            await self._ready.wait()
            asked = time.monotonic()
            outcome, response = "ok", _json(await action(body), HTTPStatus.OK)
        except ProblemError as problem:
            outcome, response = problem.code.value, _json(problem.body, problem.status)
        except Exception:
            log.exception("Cannot answer")
            failure = {"error": "an internal error: see the server's log", "field": None}
            outcome, response = "unavailable", _json(failure, HTTPStatus.INTERNAL_SERVER_ERROR)
        self.count(request.path[1:] if action else "none", outcome, asked)
        return response

    async def _read(self, request: web.BaseRequest, client: ClientConnection) -> bytes:
        body = io.BytesIO()
        try:
            self.check_size(request.content_length or 0)
            if "Expect" in request.headers and request.version >= HttpVersion11:
                client.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            while piece := await request.content.readany():
                self.reserve(client, body.tell() + len(piece))
                body.write(piece)
        except RequestError as error:
            raise ProblemError(*error.args) from None
        except (OSError, HttpProcessingError, web.RequestPayloadError):
            raise ProblemError(ErrorCode.MALFORMED, "the body is cut short") from None
        return body.getvalue()


class HttpConnection(ClientConnection):
    """Passes everything on to aiohttp's protocol."""

    def __init__(self, listener: Listener, inner: asyncio.Protocol) -> None:
        super().__init__(listener)
        self._inner = inner

    def connection_made(self, transport: Any) -> None:
        self._inner.connection_made(transport)
        super().connection_made(transport)

    def receive(self, data: bytes) -> None:
        self._inner.data_received(data)

    def refuse(self, code: ErrorCode, sentence: str) -> None:
        """A client that is between requests expects no answer."""
        if self.begun or code is ErrorCode.BUSY:
            status, body = STATUSES[code], orjson.dumps(ProblemError(code, sentence).body)
            head = f"HTTP/1.1 {status.value} {status.phrase}\r\nContent-Type: application/json\r\n"
            head += f"Content-Length: {len(body)}\r\nConnection: close\r\n\r\n"
            self.transport.write(head.encode() + body)
            self.listener.count("none", code.value)

    def pause_writing(self) -> None:
        self._inner.pause_writing()

    def resume_writing(self) -> None:
        self._inner.resume_writing()

    def connection_lost(self, error: Exception | None) -> None:
        self._inner.connection_lost(error)
        super().connection_lost(error)


_HEADERS = {
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    HTTPStatus.METHOD_NOT_ALLOWED: {"Allow": "POST"},
}


def _json(content: Any, status: HTTPStatus) -> web.Response:
    body = orjson.dumps(content, option=orjson.OPT_APPEND_NEWLINE)
    return web.Response(
        body=body, status=status, content_type="application/json", headers=_HEADERS.get(status)
    )
