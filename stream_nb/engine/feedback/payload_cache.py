"""The payloads of recent events, so that most feedback needs no second read from Kafka."""

from bisect import bisect_right
from collections.abc import Sequence
from sys import getsizeof

import orjson

from stream_nb.engine.records.hashed_features import Hashed
from stream_nb.engine.records.message import Payload

_OVERHEAD = 100  # About what Python spends on one feature of a dict, or on a batch.


def size_of(payloads: Sequence[Payload | None]) -> int:
    """About the bytes of memory that some payloads take."""
    tables = [payload for payload in payloads if type(payload) is dict]
    size = sum(map(getsizeof, payloads)) + _OVERHEAD * sum(map(len, tables))
    size += sum(4 * len(it.ids) + 3 * _OVERHEAD for it in payloads if type(it) is Hashed)
    text = orjson.dumps(tables, str, orjson.OPT_NON_STR_KEYS)
    return size + len(text) * (1 if text.isascii() else 4)  # Python's widest characters take 4.


class PayloadCache:
    """Payloads by serial. The oldest go once they take more than about `limit` bytes."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._size = 0
        self._firsts: list[int] = []
        self._batches: list[tuple[list[Payload | None], int]] = []

    def add(self, first: int, payloads: list[Payload | None]) -> None:
        """Keep the payloads of a run of serials. The latest run stays, whatever its size."""
        while self._size > self._limit:
            self._firsts.pop(0)
            self._size -= self._batches.pop(0)[1]
        if payloads:
            size = size_of(payloads) + 2 * _OVERHEAD
            self._firsts.append(first)
            self._batches.append((payloads, size))
            self._size += size

    def get(self, serial: int) -> Payload | None:
        batch = bisect_right(self._firsts, serial) - 1
        if batch < 0:
            return None
        payloads, position = self._batches[batch][0], serial - self._firsts[batch]
        return payloads[position] if position < len(payloads) else None
