"""An index in the layout of the TREC spam track: a label and a path on each line."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from stream_nb.engine.records.labels import parse_label
from stream_nb.sources.options import Options
from stream_nb.sources.streams import Event, Stream, line_error, opened


class Index:
    """The messages that an index lists, by paths from its folder. All are checked at once."""

    def __init__(self, folder: Path, stream: Stream, options: Options) -> None:
        self._folder = "" if folder == Path() else f"{folder}{os.sep}"
        self._lines: list[str] = []
        self.size, self.fraction = 0, 0.0
        for number, line in enumerate(map(str.strip, stream.lines(options.encoding)), 1):
            if line:
                self.size += self._size(stream.name, number, line)
                self._lines.append(line)

    @property
    def has_unique_ids(self) -> bool:
        """The paths are the ids, so this is whether none is listed twice."""
        paths = {line.split(maxsplit=1)[1] for line in self._lines}
        return len(paths) == len(self._lines)

    def _size(self, name: str, number: int, line: str) -> int:
        if len(fields := line.split(maxsplit=1)) != 2:
            raise line_error(name, number, "expected a label and a path, as in: spam data/inmail.1")
        path = self._path(fields[1])
        with suppress(OSError, ValueError):
            status = os.stat(path)  # noqa: PTH116
            if stat.S_ISREG(status.st_mode) and os.access(path, os.R_OK):
                return status.st_size
        remedy = "Give paths from the index's own folder."
        raise line_error(name, number, f"cannot read {path!r}. {remedy}")

    def _path(self, listed: str) -> str:
        """A string, since a `Path` for each message would double the time of reading."""
        return listed if listed.startswith(os.sep) else self._folder + listed

    def __iter__(self) -> Iterator[Event]:
        for done, line in enumerate(self._lines):
            self.fraction = done / len(self._lines)
            label, listed = line.split(maxsplit=1)
            with opened(self._path(listed)) as stream:
                mail = stream.whole()
            yield {"id": listed, "mail": mail, "label": parse_label(label)}
