"""What the run loops know, kept where a scrape can read it."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

Role: TypeAlias = Literal["restoring", "learner", "standby", "scorer", "spamd"]


class Batch(NamedTuple):
    """One committed transaction that had input."""

    records: int
    commit_seconds: float
    oldest_seconds: float
    """From the timestamp of its oldest record to the commit."""


@dataclass
class FrontEndCounts:
    """Of spamd, the milter and HTTP together. Their metrics are all named `spamd_*`."""

    requests: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By command and outcome. They become metric labels, so neither may be a client's text."""
    connections: int = 0
    backlog_bytes: int = 0
    """What has been answered and waits to be published."""
    unpublished: int = 0
    """How many records were answered and then dropped instead of published."""
    on_request: Callable[[float], None] = lambda seconds: None


@dataclass
class Status:
    name: str
    role: Role = "restoring"
    """Any other role means ready."""
    stop: threading.Event = field(default_factory=threading.Event)
    alive_at: float = field(default_factory=time.monotonic)
    """When the run loop last came round."""
    restores: int = 0
    """How often the state has been read from the journal."""
    current_at: float | None = None
    """In a follower, the time up to which its replica is known to be complete."""
    journal_bytes: int = 0
    """The last snapshot and the entries since it ended."""
    lag: dict[str, int] = field(default_factory=dict)
    """In the learner, for each input topic, the offsets that have yet to reach it."""
    on_batch: Callable[[Batch], None] = lambda batch: None
    front_end: FrontEndCounts = field(default_factory=FrontEndCounts)

    def running(self) -> bool:
        """Note that the run loop is alive, and say whether it is to go on."""
        self.alive_at = time.monotonic()
        return not self.stop.is_set()
