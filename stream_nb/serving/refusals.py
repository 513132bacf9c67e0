"""Why a request is refused. Each protocol says so in its own way."""

from enum import StrEnum, auto


class ErrorCode(StrEnum):
    """The values are outcomes in the metrics."""

    TOO_LARGE = auto()
    UNKNOWN = auto()
    UNAVAILABLE = auto()
    BUSY = auto()
    MALFORMED = auto()
    FORBIDDEN = auto()
    TIMEOUT = auto()


class RequestError(Exception):
    """A refused request. The arguments are a code and a sentence free of the client's text."""
