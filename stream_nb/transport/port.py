"""The interface that each Kafka client implements, and so does SQLite.

No call waits for ever. Each may raise TransportError, after which the client is only closed, or
UserError.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from stream_nb.engine.records.record import Record, new_tuple

Partition: TypeAlias = tuple[str, int]
Offsets: TypeAlias = dict[Partition, int]
Headers: TypeAlias = list[tuple[str, bytes]]
Edge: TypeAlias = Literal["first", "stable", "last"]
"""A partition's first offset; its end for readers of committed records; its very end."""

MAX_WRITE_BYTES = 8 << 20
CONNECT_SECONDS = 4
METADATA_AGE_MS = 5000
"""How soon a group notices new partitions."""

as_record: Callable[[tuple[Any, ...]], Record] = partial(new_tuple, Record)
"""Makes a record from a tuple, at half the cost of the constructor."""


class Topic(NamedTuple):
    id: str | None
    """Differs once a topic is deleted and made again. Old brokers have none."""
    partitions: int
    replicas: int


class Progress(NamedTuple):
    """Offsets to commit, on behalf of a member of a group."""

    offsets: Offsets
    member: Any
    note: str = ""


class Admin(Protocol):
    def brokers(self) -> int:
        """How many are up."""

    def members(self, group: str) -> int:
        """How many consumers a group has. This fails while no broker serves the group."""

    def topics(self, names: Collection[str]) -> dict[str, Topic]:
        """Describe those of the topics that exist."""

    def create(self, name: str, partitions: int, replicas: int, config: dict[str, str]) -> None:
        """Make a topic, unless it exists."""

    def config(self, topic: str) -> dict[str, str]:
        """A topic's settings. It raises RefusalError if the ACLs hide them."""

    def offsets(self, partitions: Collection[Partition], edge: Edge) -> Offsets: ...

    def trim(self, partition: Partition, before: int) -> None:
        """Delete the records before an offset."""

    def close(self) -> None: ...


class Consumer(Protocol):
    """Reads committed records, and never moves or commits an offset by itself."""

    def subscribe(self, topics: Sequence[str]) -> None:
        """Join the group. Being thrown out of it later is a TransportError."""

    def reassigned(self) -> list[Partition] | None:
        """Once after each change: the partitions that the group now gives to this consumer.

        Whatever was polled before is then void, and `seek` must say where to read them from.
        """

    def seek(self, offsets: Offsets) -> None:
        """Read these partitions from these offsets, and no others. None of them is paused."""

    def poll(self, seconds: float, limit: int) -> list[Record]:
        """Return as soon as there are records."""

    def pause(self, partitions: Collection[Partition], paused: bool) -> None: ...

    def positions(self) -> Offsets:
        """Where reading goes on: past what was polled, and past transaction markers."""

    def committed(self, partitions: Collection[Partition]) -> Mapping[Partition, tuple[int, str]]:
        """The group's offsets and their notes, once no open transaction could change them."""

    def member(self) -> Any:
        """This consumer's identity in its group, or None while the group is being rebalanced."""

    def close(self) -> None: ...


class Producer(Protocol):
    def fence(self) -> None:
        """Shut out every earlier producer with this transactional id, and settle its work."""

    def begin(self) -> None: ...

    def send(
        self,
        topic: str,
        keys: Sequence[bytes | None],
        values: Sequence[bytes],
        partition: int | None = None,
        headers: Sequence[Headers | None] | None = None,
    ) -> None:
        """Queue records, each with its own headers. Keys choose partitions as in Java's client."""

    def flush(self) -> None:
        """Return once Kafka has every record that was sent."""

    def commit(self, progress: Progress | None = None) -> None: ...

    def close(self) -> None: ...
