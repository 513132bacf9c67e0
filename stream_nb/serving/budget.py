"""The limit on the bytes that all connections hold together, in requests and in replies."""

from collections.abc import Hashable

from stream_nb.serving.refusals import ErrorCode, RequestError

_WORKING_COPIES = 2
"""To answer a message takes up to this many copies of it. One large one is answered at a time."""
_SMALL_BYTES = 1 << 20
_SMALL_RESERVE_BYTES = 16 << 20
"""While large messages take up all the room, small ones can still use this much."""
_TINY_BYTES = 1 << 16
"""A message up to this size is never refused. The limit on connections bounds their total."""


class MemoryBudget:
    """Each connection has one share: its request until that is answered, and then its reply."""

    def __init__(self, message_bytes: int) -> None:
        self._limit = (1 + _WORKING_COPIES) * message_bytes
        self._shares: dict[Hashable, int] = {}

    def reserve(self, connection: Hashable, size: int) -> None:
        """Let a request grow to `size`, or refuse it."""
        self.record(connection, size)
        if size <= _TINY_BYTES:
            return
        shares = self._shares.values()
        limit = self._limit + (_SMALL_RESERVE_BYTES if size <= _SMALL_BYTES else 0)
        if sum(shares) + _WORKING_COPIES * max(shares) > limit:
            self.release(connection)
            raise RequestError(ErrorCode.BUSY, "too many large messages at once: try again")

    def record(self, connection: Hashable, size: int) -> None:
        """Set a share without a check, as for a reply, which takes the place of its request."""
        self._shares[connection] = size

    def release(self, connection: Hashable) -> None:
        self._shares.pop(connection, None)
