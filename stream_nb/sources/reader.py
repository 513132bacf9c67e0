"""Every kind of SOURCE as one stream of records, for `send`, `evaluate` and `demo`."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

from stream_nb.engine.records.labels import parse_label
from stream_nb.errors import UserError
from stream_nb.sources.files import STDIN, File, open_file
from stream_nb.sources.folders import Folder, data_files
from stream_nb.sources.mail.index import Index
from stream_nb.sources.options import Folders, Format, Options
from stream_nb.sources.streams import Event, SourceRecord, read_errors
from stream_nb.sources.summary import ReadingSummary
from stream_nb.sources.tables.row_ids import RowIds
from stream_nb.sources.tables.table import Events

__all__ = ["Event", "Events", "Folders", "Format", "Options", "SourceRecord", "parse_label", "read"]

log = logging.getLogger(__name__)

Part: TypeAlias = SourceRecord | Events
"""One record, or a block of a table's events."""


_Source: TypeAlias = File | Folder | Index


class SourceReader:
    """The records of some sources, in order. Unless one is a pipe, they can be read again.

    A record is an event (`id`, perhaps `label`, `user` and `time`, and either `mail` in bytes or
    `text`, `features` or both), or the bytes of a line of JSON Lines, which the engine is to parse.
    """

    def __init__(
        self, paths: Sequence[str], options: Options, summary: ReadingSummary | None
    ) -> None:
        self._options, self._row_ids = options, RowIds()
        self._summary, self._warns = summary or ReadingSummary(), summary is None
        named = [it for path in paths for it in self._open(str(path))]
        self._names = [name for name, _ in named]
        self._sources = sources = [source for _, source in named]
        self._sizes = [source.size or 0 for source in sources]
        self._measurable = all(source.size is not None for source in sources)
        self._finished = 0

    def _open(self, path: str) -> list[tuple[str, _Source]]:
        if not path:
            raise UserError("A source's name is empty. Name a file or folder, or - for stdin.")
        with read_errors(path):
            files = data_files(Path(path)) if path != STDIN and Path(path).is_dir() else [path]
            if not files:
                return [(path, Folder(Path(path), self._options, self._summary))]
            return [
                (it, open_file(it, self._options, self._summary, self._row_ids)) for it in files
            ]

    @property
    def fraction(self) -> float | None:
        """How much has been read, from 0 to 1; None if a source is a pipe."""
        if not self._measurable:
            return None
        current = self._finished
        if current == len(self._sources):
            return 1.0
        done = sum(self._sizes[:current]) + self._sizes[current] * self._sources[current].fraction
        return done / max(sum(self._sizes), 1)

    @property
    def has_unique_ids(self) -> bool:
        """Whether each record is an event with an id of its own. Ask after the first is read."""
        return len(self._sources) == 1 and self._sources[0].has_unique_ids

    def __iter__(self) -> Iterator[SourceRecord]:
        return records_of(self.parts())

    def parts(self) -> Iterator[Part]:
        """The records, with those of tables left in their blocks."""
        self._finished = 0
        self._summary.left_out.clear()
        for name, source in zip(self._names, self._sources, strict=True):
            self._summary.place = "stdin" if name == STDIN else name
            yield from source
            self._finished += 1
        if self._warns and (count := self._summary.left_out.total()):
            log.warning("Left out %d of the messages. `send --dry-run` says which.", count)


def records_of(parts: Iterable[Part]) -> Iterator[SourceRecord]:
    """The records, with each block of a table's events taken apart."""
    for part in parts:
        if isinstance(part, Events):
            yield from part
        else:
            yield part


def read(
    paths: Sequence[str],
    options: Options = Options(),  # noqa: B008
    summary: ReadingSummary | None = None,
) -> SourceReader:
    """Open files and folders, or stdin for `-`. A path that cannot be read is reported at once.

    What is left out is counted in `summary`. Without one, a warning gives the total.
    """
    return SourceReader(paths, options, summary)
