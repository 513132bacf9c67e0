"""A port and its clients, held to limits on their number and their time."""

import asyncio
import socket
import time
from collections import Counter
from collections.abc import Callable
from typing import Any, Protocol

from stream_nb.config.settings import ListenerSettings
from stream_nb.serving.budget import MemoryBudget
from stream_nb.serving.gateway import Gateway
from stream_nb.serving.refusals import ErrorCode, RequestError

_MOST_IDLE_TIMES = 10
"""However steadily a client sends, one request lasts at most this many idle times."""


class ListenerMetrics(Protocol):
    requests: Counter[tuple[str, str]]
    connections: int

    @property
    def on_request(self) -> Callable[[float], None]: ...


class Listener:
    """Each protocol has a subclass, which makes its clients."""

    section: str
    """That of the settings which has its limits."""

    def __init__(
        self, bound: socket.socket, gateway: Gateway, budget: MemoryBudget, counts: ListenerMetrics
    ) -> None:
        self.gateway, self.budget, self.counts = gateway, budget, counts
        self.limits: ListenerSettings = getattr(gateway.settings, self.section)
        self.clients: set[ClientConnection] = set()
        self._bound = bound

    def new_client(self) -> "ClientConnection":
        raise NotImplementedError

    async def listen(self, ready: asyncio.Event) -> None:
        """Until cancelled. Clients wait in the system's queue until the model is `ready`."""
        await ready.wait()
        await self.accept()

    async def accept(self) -> None:
        loop = asyncio.get_running_loop()
        server = await loop.create_server(
            self.new_client, sock=self._bound, backlog=socket.SOMAXCONN
        )
        try:
            await loop.create_future()
        finally:
            server.close()

    def check_size(self, size: int) -> None:
        if size > self.limits.max_bytes:
            limit = f"{self.limits.max_bytes} bytes: raise {self.section}.max_megabytes"
            raise RequestError(ErrorCode.TOO_LARGE, f"the request is larger than {limit}")

    def reserve(self, client: "ClientConnection", size: int) -> None:
        """Let a client's request grow to `size`, or refuse it and release its share."""
        self.budget.release(client)
        self.check_size(size)
        self.budget.reserve(client, size)

    def count(self, command: str, outcome: str, asked: float | None = None) -> None:
        """Count an answer. `asked` is when its request was whole."""
        self.counts.requests[command, outcome] += 1
        if asked is not None:
            self.counts.on_request(time.monotonic() - asked)

    def close(self) -> None:
        self._bound.close()
        for client in list(self.clients):
            client.transport.abort()


class ClientConnection(asyncio.Protocol):
    """Its share of the listener's memory budget is released when it ends."""

    transport: asyncio.Transport

    def __init__(self, listener: Listener) -> None:
        self.listener = listener
        self.active = time.monotonic()
        self.begun: float | None = None
        """When the present request began; None between requests."""
        self._unsent = 0

    def receive(self, data: bytes) -> None:
        raise NotImplementedError

    def refuse(self, code: ErrorCode, sentence: str) -> None:
        """Say why the connection is about to end, if the protocol has a way to."""
        raise NotImplementedError

    def connection_made(self, transport: Any) -> None:
        self.transport, listener = transport, self.listener
        listener.clients.add(self)
        listener.counts.connections += 1
        if len(listener.clients) > listener.limits.connections:
            self._end(ErrorCode.BUSY, f"too many clients: see {listener.section}.connections")

    def data_received(self, data: bytes) -> None:
        self.active = time.monotonic()
        self.begun = self.begun or self.active
        self.receive(data)

    def connection_lost(self, error: Exception | None) -> None:
        self.listener.clients.discard(self)
        self.listener.counts.connections -= 1
        self.listener.budget.release(self)

    def expire(self, now: float) -> None:
        """End the connection if its time is up. A client that reads its answer is not idle."""
        if (unsent := self.transport.get_write_buffer_size()) != self._unsent:
            self._unsent, self.active = unsent, now
        idle = self.listener.limits.idle_seconds
        if now > min(self.active + idle, (self.begun or now) + _MOST_IDLE_TIMES * idle):
            self._end(ErrorCode.TIMEOUT, f"timed out: see {self.listener.section}.idle_seconds")

    def _end(self, code: ErrorCode, sentence: str) -> None:
        if not self.transport.is_closing():
            self.transport.set_write_buffer_limits(0)  # uvloop then writes at once.
            self.refuse(code, sentence)
        self.transport.abort()
