"""Requests that come together go through the model together, which is far faster."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

_BATCH_BYTES = 1 << 20
"""To answer a batch takes several times its size, so a batch ends once it holds this much."""
_MOST_PASSES = 16

Item = TypeVar("Item")


class Batcher(Generic[Item]):
    """Hands over its items once a pass of the event loop adds none, so it never waits idly.

    The loop accepts one connection in each pass, and would otherwise make batches of one.
    """

    def __init__(self, handle: Callable[[Sequence[Item]], None]) -> None:
        self._handle = handle
        self._waiting: deque[tuple[Item, int]] = deque()

    def add(self, item: Item, size: int) -> None:
        if not self._waiting:
            asyncio.get_running_loop().call_soon(self._gather, 0, _MOST_PASSES)
        self._waiting.append((item, size))

    def _gather(self, seen: int, passes: int) -> None:
        if len(self._waiting) > seen and passes:
            asyncio.get_running_loop().call_soon(self._gather, len(self._waiting), passes - 1)
        else:
            self._flush()

    def _flush(self) -> None:
        batch, room = [], _BATCH_BYTES
        while self._waiting and room > 0:
            item, size = self._waiting.popleft()
            batch.append(item)
            room -= size
        if self._waiting:
            asyncio.get_running_loop().call_soon(self._flush)
        self._handle(batch)
