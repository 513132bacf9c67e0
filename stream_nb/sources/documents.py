"""Files that are one message or text each, or an mbox of them."""

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from stream_nb.sources.mail import split_mbox
from stream_nb.sources.streams import Event, Stream, reporting

log = logging.getLogger(__name__)


def content(path: Path) -> bytes:
    """The whole of a file, decompressed."""
    with reporting(str(path)), path.open("rb") as file:
        return Stream(str(path), file).whole()


def message(raw: bytes) -> Event:
    """A message, under the id that a later report of it will have."""
    from stream_nb.features.identity import identity

    return {"id": identity(raw), "mail": raw}


def mbox(stream: Stream) -> Iterator[Event]:
    """Each message of an mbox."""
    return map(message, split_mbox(stream.name, iter(partial(stream.body.read1, 1 << 16), b"")))


def text(name: str, raw: bytes, encoding: str) -> Event:
    """A plain text. Corpora have stray bytes, which cost a word at most, so they stop nothing."""
    from stream_nb.features.identity import identity

    return {"id": identity(raw), "text": raw.decode(encoding, "replace")}
