"""The file of `send --state`, which notes what has been sent so that it is not sent again."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import orjson
from xxhash import xxh3_128_digest

from stream_nb.errors import UserError
from stream_nb.features.message.identity import identity

_SCHEMA = "CREATE TABLE IF NOT EXISTS sent (event BLOB PRIMARY KEY, content BLOB) WITHOUT ROWID"


class SentLog:
    """For each user and id, a digest of the record last sent. It holds no mail and no names."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def has(self, event: dict[str, Any]) -> bool:
        query = "SELECT 1 FROM sent WHERE event = ? AND content = ?"
        return self._database.execute(query, _digests(event)).fetchone() is not None

    def add(self, event: dict[str, Any]) -> None:
        """Note a record that is on its way. One with no id cannot be known again."""
        if event.get("id") is not None:
            self._database.execute("REPLACE INTO sent VALUES (?, ?)", _digests(event))

    def remove(self, event: dict[str, Any]) -> None:
        """Take back the note of a record that could not be sent."""
        self._database.execute("DELETE FROM sent WHERE event = ? AND content = ?", _digests(event))


def _digests(event: dict[str, Any]) -> tuple[bytes, bytes]:
    name = orjson.dumps([event.get("user"), event.get("id")])
    # Mail is the only value in bytes. Its identity leaves out the fields that a client rewrites.
    content = orjson.dumps(event, identity, orjson.OPT_SORT_KEYS)
    return xxh3_128_digest(name), xxh3_128_digest(content)


@contextmanager
def open_sent_log(path: Path, is_dry_run: bool) -> Iterator[SentLog]:
    """What is added is kept only if the context ends with no error, and never in a dry run."""
    place = ":memory:" if is_dry_run and not path.exists() else path.absolute()
    try:
        with closing(sqlite3.connect(place, isolation_level=None)) as database:
            database.execute("BEGIN IMMEDIATE")
            database.execute(_SCHEMA)
            yield SentLog(database)
            database.execute("ROLLBACK" if is_dry_run else "COMMIT")
    except sqlite3.Error as error:
        raise UserError(
            f"cannot keep the state in {path} ({error}): "
            "name a file that you may write, and that no other command is using"
        ) from None
