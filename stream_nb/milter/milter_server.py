"""The milter's connections. Each lasts as long as an SMTP session, and may carry many messages."""

import logging
import socket
import time
from functools import cached_property, partial

from stream_nb.milter.conversation import Conversation, Transaction
from stream_nb.milter.milter_handler import MilterCall, MilterHandler
from stream_nb.serving.batcher import Batcher
from stream_nb.serving.listener import ClientConnection, Listener
from stream_nb.serving.refusals import ErrorCode, RequestError
from stream_nb.spamd.replies import Reply

log = logging.getLogger(__name__)


class MilterListener(Listener):
    section = "milter"

    @cached_property
    def _calls(self) -> Batcher[MilterCall]:
        return Batcher(MilterHandler(self.gateway))

    def new_client(self) -> ClientConnection:
        return MilterConnection(self, self._calls)


class MilterConnection(ClientConnection):
    def __init__(self, listener: Listener, calls: Batcher[MilterCall]) -> None:
        super().__init__(listener)
        self._calls, self._conversation = calls, Conversation()
        self._is_waiting = False

    def receive(self, data: bytes) -> None:
        is_answered = False
        try:
            for result in self._conversation.feed(data):
                is_answered = True
                if isinstance(result, Transaction):
                    self._submit(result)
                elif not self.transport.is_closing():
                    self.transport.write(result)
        except RequestError as error:
            self.refuse(*error.args)
            self.transport.abort()
        self._settle()
        if self._conversation.is_open and not (is_answered or self.transport.is_closing()):
            self._acknowledge()

    def refuse(self, code: ErrorCode, sentence: str) -> None:
        """The protocol has no errors. A mail server that loses its milter takes its default."""
        log.warning("Closing a milter connection: %s", sentence)
        self.listener.count("milter", code.value)

    def pause_writing(self) -> None:
        self.transport.pause_reading()

    def resume_writing(self) -> None:
        self.transport.resume_reading()

    def _acknowledge(self) -> None:
        """Postfix holds back its next packet until TCP confirms the last, which takes 40 ms.

        A reply confirms it too.
        """
        if hasattr(socket, "TCP_QUICKACK"):
            own = self.transport.get_extra_info("socket")
            own.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)

    def _submit(self, message: Transaction) -> None:
        self._is_waiting = True
        call = MilterCall(message, partial(self._reply, time.monotonic()))
        self._calls.add(call, self._make_room(message))

    def _reply(self, asked: float, reply: Reply) -> None:
        self._is_waiting = False
        if not self.transport.is_closing():
            self.listener.count("milter", reply.outcome, asked)
            self.transport.write(reply.data)
        self._settle()

    def _settle(self) -> None:
        """Hold the message that is arriving to the limits, or note that there is none."""
        if self._is_waiting:
            return
        if (message := self._conversation.transaction) and not self.transport.is_closing():
            self._make_room(message)
        else:
            self.listener.budget.release(self)
            self.begun = None if self._conversation.is_idle else self.begun

    def _make_room(self, message: Transaction) -> int:
        """Return the size of what is kept. A message that has no room goes through unjudged."""
        size = message.content.tell()
        try:
            self.listener.reserve(self, size)
        except RequestError as error:
            message.drop_content(error.args[0])
            return 0
        return size
