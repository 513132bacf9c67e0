"""What a check finds, whether it says so, logs a warning or raises an error."""

import logging
from collections.abc import Iterable, Iterator
from enum import StrEnum
from logging.handlers import BufferingHandler
from typing import NamedTuple, TypeAlias

from stream_nb.errors import UserError
from stream_nb.transport.failures import TransportError

_MOST_WARNINGS = 10_000


class Severity(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "FAILED"
    SAMPLE = ""


OK, WARNING, FAILED, SAMPLE = Severity
Notes: TypeAlias = Iterable[tuple[Severity, str]]


class Finding(NamedTuple):
    level: Severity
    subject: str
    text: str


def findings(subject: str, notes: Notes) -> Iterator[Finding]:
    """Run a check. It can thus call the service's own code, which logs and raises what it finds."""
    logger, warnings = logging.getLogger("stream_nb"), BufferingHandler(_MOST_WARNINGS)
    warnings.setLevel(logging.WARNING)
    logger.addHandler(warnings)
    found: list[tuple[Severity, str]] = []
    try:
        found.extend(notes)
    except UserError as error:
        found.append((FAILED, str(error)))
    except TransportError as error:
        found.append((FAILED, f"{error}; is Kafka running there? Check kafka.bootstrap_servers"))
    finally:
        logger.removeHandler(warnings)
    found += [(WARNING, record.getMessage()) for record in warnings.buffer]
    return (Finding(level, subject, text) for level, text in dict.fromkeys(found))
