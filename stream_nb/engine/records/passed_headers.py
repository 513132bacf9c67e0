"""The headers that a prediction or a dead letter takes over from its record."""

from collections.abc import Container, Sequence
from itertools import compress, count
from operator import attrgetter

from stream_nb.engine.records.record import Record

KEY_HEADER = "stream-nb-key"

_W3C = ("traceparent", "tracestate", "baggage")
_B3 = ("b3", *(f"x-b3-{it}" for it in ("traceid", "spanid", "parentspanid", "sampled", "flags")))
_TRACING = frozenset({*_W3C, *_B3})
_MAX_BYTES = 8192
"""W3C's limit for baggage. Larger ones could make a record too large for its topic."""
MOST_HEADER_BYTES = (len(_TRACING) + 1) * (_MAX_BYTES + 32)

_Headers = list[tuple[str, bytes]]


def passed_headers(
    records: Sequence[Record], keys: Sequence[bytes | None], mapped: Container[str]
) -> list[_Headers | None] | None:
    """The headers of what is published under these keys, or None if there are none at all.

    Our own producers key a record by its id, and then the header would only repeat the key.
    """
    passed: list[_Headers | None] = [
        [(KEY_HEADER, key)]
        if (key := record.key) and (record.topic in mapped or key != own) and len(key) <= _MAX_BYTES
        else None
        for record, own in zip(records, keys, strict=True)
    ]
    for i in compress(count(), map(attrgetter("headers"), records)):
        if tracing := _tracing(records[i].headers or ()):
            passed[i] = [*(passed[i] or ()), *tracing]
    return passed if any(passed) else None


def _tracing(headers: Sequence[tuple[str, bytes | None]]) -> _Headers:
    """Of several with one name the last counts, as in Kafka's own clients."""
    kept = {
        lower: (name, value)
        for name, value in headers
        if (lower := name.lower()) in _TRACING and value and len(value) <= _MAX_BYTES
    }
    return list(kept.values())
