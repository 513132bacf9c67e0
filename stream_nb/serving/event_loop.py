"""The one thread that answers all clients. It never waits for a client, nor for Kafka."""

import asyncio
import threading
import time
from collections.abc import Callable, Sequence

import uvloop

from stream_nb.serving.listener import ClientConnection, Listener

_TICK_SECONDS = 0.05
_LAST_ANSWERS_SECONDS = 2


def answer_clients(
    listeners: Sequence[Listener], is_ready: Callable[[], bool], stop: threading.Event
) -> None:
    """Once told to stop, give the requests that are under way a moment to finish."""
    uvloop.run(_answer(listeners, is_ready, stop))


async def _answer(
    listeners: Sequence[Listener], is_ready: Callable[[], bool], stop: threading.Event
) -> None:
    ready = asyncio.Event()
    listening = [asyncio.create_task(listener.listen(ready)) for listener in listeners]
    while not stop.is_set():
        if is_ready():
            ready.set()
        for client in _clients(listeners):
            client.expire(time.monotonic())
        for failed in (await asyncio.wait(listening, timeout=_TICK_SECONDS))[0]:
            failed.result()
    for task in listening:
        task.cancel()
    deadline = time.monotonic() + _LAST_ANSWERS_SECONDS
    while any(client.begun for client in _clients(listeners)) and time.monotonic() < deadline:
        await asyncio.sleep(_TICK_SECONDS)
    for listener in listeners:
        listener.close()


def _clients(listeners: Sequence[Listener]) -> list[ClientConnection]:
    return [client for listener in listeners for client in listener.clients]
