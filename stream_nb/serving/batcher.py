"""Requests that come together go through the model together, which is far faster."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

_BATCH_BYTES = 1 << 20
"""To answer a batch takes several times its size, so a batch ends once it holds this much."""

Item = TypeVar("Item")


class Batcher(Generic[Item]):
    """Hands over what one pass of the event loop has added. No item waits for others to come."""

    def __init__(self, handle: Callable[[Sequence[Item]], None]) -> None:
        self._handle = handle
        self._waiting: deque[tuple[Item, int]] = deque()

    def add(self, item: Item, size: int) -> None:
        if not self._waiting:
            asyncio.get_running_loop().call_soon(self._flush)
        self._waiting.append((item, size))

    def _flush(self) -> None:
        batch, room = [], _BATCH_BYTES
        while self._waiting and room > 0:
            item, size = self._waiting.popleft()
            batch.append(item)
            room -= size
        if self._waiting:
            asyncio.get_running_loop().call_soon(self._flush)
        self._handle(batch)
