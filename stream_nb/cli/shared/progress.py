"""A progress bar for the commands that read sources."""

import sys
import time
from collections.abc import Iterator

from stream_nb.sources.reader import Events, Part, SourceReader

_REFRESH_SECONDS = 0.1


def with_progress(reader: SourceReader, description: str) -> Iterator[Part]:
    """The reader's records and blocks of records, with a bar on stderr if that is a terminal."""
    return _with_bar(reader, description) if sys.stderr.isatty() else reader.parts()


def _with_bar(reader: SourceReader, description: str) -> Iterator[Part]:
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    bar = Progress(
        *Progress.get_default_columns(),
        TextColumn("{task.fields[records]:,} records"),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task(description, total=None if reader.fraction is None else 1, records=0)
    count, due = 0, time.monotonic() + _REFRESH_SECONDS
    try:
        for part in reader.parts():
            if time.monotonic() >= due:
                bar.update(task, completed=reader.fraction, records=count)
                bar.start()
                bar.refresh()
                due = time.monotonic() + _REFRESH_SECONDS
            count += len(part) if isinstance(part, Events) else 1
            yield part
    finally:
        if bar.live.is_started:
            bar.stop()
