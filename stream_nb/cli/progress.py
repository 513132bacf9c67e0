"""A progress bar over the records of a reading."""

import sys
import time
from collections.abc import Iterator

from stream_nb.sources.reader import Reading, Record

_REFRESH_SECONDS = 0.1


def with_progress(reading: Reading, description: str = "Reading") -> Iterator[Record]:
    """The reading's records, with a bar on stderr if that is a terminal."""
    return _shown(reading, description) if sys.stderr.isatty() else iter(reading)


def _shown(reading: Reading, description: str) -> Iterator[Record]:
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
    task = bar.add_task(description, total=None if reading.fraction is None else 1, records=0)
    due = time.monotonic() + _REFRESH_SECONDS
    try:
        for count, record in enumerate(reading):
            if time.monotonic() >= due:
                bar.update(task, completed=reading.fraction, records=count)
                bar.start()
                bar.refresh()
                due = time.monotonic() + _REFRESH_SECONDS
            yield record
    finally:
        if bar.live.is_started:
            bar.stop()
