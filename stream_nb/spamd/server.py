"""spamd's connections. Each carries one request and its answer."""

import time
from functools import cached_property, partial
from typing import Any

from stream_nb.serving.batcher import Batcher
from stream_nb.serving.listener import ClientConnection, Listener
from stream_nb.serving.refusals import ErrorCode, RequestError
from stream_nb.spamd.handler import Call, RequestHandler
from stream_nb.spamd.replies import Reply, refusal
from stream_nb.spamd.requests import Command, RequestParser


class SpamdListener(Listener):
    section = "spamd"

    @cached_property
    def _calls(self) -> Batcher[Call]:
        return Batcher(RequestHandler(self.gateway))

    def new_client(self) -> ClientConnection:
        return SpamdConnection(self, self._calls)


class SpamdConnection(ClientConnection):
    def __init__(self, listener: Listener, calls: Batcher[Call]) -> None:
        super().__init__(listener)
        self.begun, self._calls = self.active, calls
        self._parser: RequestParser | None = RequestParser(
            listener.limits.max_bytes, partial(listener.budget.reserve, self)
        )
        """None once the request is whole or refused, which frees what was read."""
        self._command: Command | None = None
        self._asked: float | None = None
        self._has_answer = self._has_ended = False

    def connection_made(self, transport: Any) -> None:
        self._peer = (transport.get_extra_info("peername") or ["0.0.0.0"])[0]
        transport.set_write_buffer_limits(0)  # So `resume_writing` tells when all is sent.
        super().connection_made(transport)

    def receive(self, data: bytes) -> None:
        if not (parser := self._parser):
            return
        try:
            request = parser.feed(data)
        except RequestError as error:
            self.refuse(*error.args)
            return
        if request:
            self._asked, self._command, self._parser = time.monotonic(), request.command, None
            self._calls.add(Call(request, self._peer, self._reply), len(request.mail))

    def eof_received(self) -> bool:
        """Return whether to stay open for the answer."""
        if self._parser and self._parser.command is None:  # A probe of the port.
            return False
        self._has_ended = True
        self.receive(b"")
        return not self._has_answer

    def refuse(self, code: ErrorCode, sentence: str) -> None:
        self._reply(refusal(code, sentence))

    def resume_writing(self) -> None:
        self.listener.budget.release(self)

    def connection_lost(self, error: Exception | None) -> None:
        self._parser = None
        super().connection_lost(error)

    def _reply(self, reply: Reply) -> None:
        if self._has_answer or self.transport.is_closing():
            return
        if self._parser:
            self._command, self._parser = self._parser.command, None
        self._has_answer, self.active = True, time.monotonic()
        self.listener.count(self._command or "none", reply.outcome, self._asked)
        self.transport.write(reply.data)
        is_sent = not self.transport.get_write_buffer_size()
        self.listener.budget.record(self, 0 if is_sent else len(reply.data))
        # To close with input unread would reset the connection, and the answer could be lost.
        if self._has_ended or not reply.data:
            self.transport.close()
        elif not self.transport.is_closing():
            self.transport.write_eof()
