"""What the three SQLite clients share: the schema, a connection, and how they fail.

The database holds only committed records, so offsets have no gaps and a partition has one end.
"""

import logging
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from stream_nb.config.connection import Connection
from stream_nb.errors import LaterReleaseError, StateError, UserError
from stream_nb.transport.failures import TransportError
from stream_nb.transport.port import Partition
from stream_nb.transport.sqlite.data_dir import DATABASE, private_file, unusable

log = logging.getLogger(__name__)

_RETRY_SECONDS = 0.5
_OFFSET_BITS = 44
_VERSION = 1
_SCHEMA = f"""
PRAGMA page_size = 8192;
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE topics (name TEXT PRIMARY KEY, id TEXT NOT NULL, config TEXT NOT NULL);
CREATE TABLE partitions (
    id INTEGER PRIMARY KEY, topic TEXT NOT NULL, number INTEGER NOT NULL,
    first INTEGER NOT NULL DEFAULT 0, next INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE log (
    id INTEGER PRIMARY KEY, -- The partition's id, then {_OFFSET_BITS} bits of offset.
    timestamp INTEGER NOT NULL, key BLOB, headers BLOB, value BLOB
);
CREATE TABLE producers (name TEXT PRIMARY KEY, epoch INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE progress (
    name TEXT, topic TEXT, number INTEGER, next INTEGER NOT NULL, note TEXT NOT NULL,
    PRIMARY KEY (name, topic, number)
) WITHOUT ROWID;
CREATE VIEW records AS
    SELECT topic, number AS partition, log.id - (partitions.id << {_OFFSET_BITS}) AS offset,
        timestamp, CAST(key AS TEXT) AS key, CAST(value AS TEXT) AS value
    FROM partitions CROSS JOIN log
    ON log.id BETWEEN partitions.id << {_OFFSET_BITS} AND (partitions.id << {_OFFSET_BITS}) + next;
PRAGMA user_version = {_VERSION};
COMMIT;
"""
_EACH_CONNECTION = f"""
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA journal_size_limit = {16 << 20};
PRAGMA secure_delete = FAST;
PRAGMA cache_size = 64;
"""
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")
_BUSY = ("SQLITE_BUSY", "SQLITE_PROTOCOL")


class DiskError(TransportError, UserError):
    """The disk is full, failing or locked. The service waits, and a command gives up."""


class Extent(NamedTuple):
    """Where a partition's records are. A record's id in the log is `base` plus its offset."""

    base: int
    first: int
    next: int


class Client:
    """The base of the SQLite clients. Nothing is made on the disk until something is written."""

    def __init__(self, connection: Connection) -> None:
        assert connection.data_dir
        self._folder: Path = connection.data_dir
        self._path, self._timeout = self._folder / DATABASE, connection.timeout_seconds
        self._database: sqlite3.Connection | None = None

    def close(self) -> None:
        if self._database:
            self._database.close()

    def _extents(self, needed: Collection[Partition] = ()) -> dict[Partition, Extent]:
        """Those of all partitions, which must include the needed ones."""
        rows = self._select(
            f"SELECT topic, number, id << {_OFFSET_BITS}, first, next FROM partitions"
        )
        extents = {(topic, number): Extent(*extent) for topic, number, *extent in rows}
        for topic, number in set(needed) - extents.keys():
            raise TransportError(f"there is no partition {number} of {topic} in {self._path}")
        return extents

    def _select(self, query: str, *parameters: object) -> list[Any]:
        if not (self._database or self._exists()):
            return []
        with self._connected() as database:
            return database.execute(query, parameters).fetchall()

    def _exists(self) -> bool:
        try:
            return self._path.exists()
        except OSError as error:
            raise unusable(self._folder, error) from None

    def _with_retries(self, write: Callable[[], None]) -> None:
        """Wait for room on the disk as for a broker, since a learner that fails must restore."""
        deadline = time.monotonic() + self._timeout
        for attempt in count():
            try:
                write()
                return
            except DiskError as error:
                if time.monotonic() > deadline:
                    raise
                if not attempt:
                    log.warning("Waiting to write: %s", error)
                time.sleep(_RETRY_SECONDS)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        """All or nothing, and on the disk when it returns."""
        with self._connected() as database, database:
            database.execute("BEGIN IMMEDIATE")
            yield database

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            self._database = self._database or self._connect()
            yield self._database
        except sqlite3.DatabaseError as error:
            raise self._failure(error) from error

    def _connect(self) -> sqlite3.Connection:
        with private_file(self._folder, DATABASE) as path:
            database = sqlite3.connect(
                path, self._timeout, isolation_level=None, check_same_thread=False
            )
            [version] = database.execute("PRAGMA user_version").fetchone()
            if version > _VERSION:
                raise LaterReleaseError(f"{path} has the layout of version {version}")
            database.executescript(("" if version else _SCHEMA) + _EACH_CONNECTION)
        return database

    def _failure(self, error: sqlite3.DatabaseError) -> Exception:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(_DAMAGED):
            return StateError(
                f"{self._path} cannot be used ({error}): bring back a backup, or import an export "
                "into a new data_dir"
            )
        is_busy = name.startswith(_BUSY)
        remedy = "end the program that has locked it" if is_busy else "see that its disk has room"
        return DiskError(f"cannot use {self._path} ({error}): {remedy}")
