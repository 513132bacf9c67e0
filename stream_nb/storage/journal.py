"""States laid out as records of the journal.

A state is cut into chunks. Their header reads `entry 1841 0/1` or `snapshot 1841 7/90`: the kind,
the sequence number, and the chunk's index out of so many. An entry has the number after the last.
A snapshot has the number of the entry that it follows, or a higher one if it starts a new model.

Later entries may lie between the chunks of a snapshot. Such a snapshot opens with the empty record
`snapshot 1841 0/0`, which comes before all of them.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from stream_nb.errors import StateError
from stream_nb.limits import SAFE_RECORD_BYTES
from stream_nb.storage import codec
from stream_nb.storage.state import State

Kind: TypeAlias = Literal["entry", "snapshot"]
HEADER = "chunk"

_NOTE = "stream-nb journal "
_LABEL = re.compile(rb"(entry|snapshot) (\d{1,19}) (\d{1,9})/(\d{1,9})")


class Chunk(NamedTuple):
    """One record of the journal."""

    header: bytes
    value: bytes


class Stored(NamedTuple):
    """A whole state, as it was read."""

    kind: str
    number: int
    offset: int
    size: int
    data: bytearray
    """Empty if the reader had no use for it."""


def note_for(number: int) -> str:
    """Goes with the group's offsets, so that a journal that has lost its end can be told."""
    return f"{_NOTE}{number}"


def number_in(note: str) -> int:
    match = re.fullmatch(rf"{_NOTE}(\d+)", note)
    return int(match[1]) if match else 0


def opening(number: int) -> Chunk:
    return Chunk(f"snapshot {number} 0/0".encode(), b"")


def records_of(kind: Kind, number: int, content: State) -> Iterator[Chunk]:
    pieces = [memoryview(piece) for piece in codec.pieces(content)]
    count = -(-sum(map(len, pieces)) // SAFE_RECORD_BYTES)
    for index, chunk in enumerate(_chunks(pieces)):
        yield Chunk(f"{kind} {number} {index}/{count}".encode(), chunk)


def _chunks(pieces: list[memoryview]) -> Iterator[bytes]:
    parts: list[memoryview] = []
    room = SAFE_RECORD_BYTES
    for piece in pieces:
        while len(piece) >= room:
            yield b"".join([*parts, piece[:room]])
            piece, parts, room = piece[room:], [], SAFE_RECORD_BYTES
        parts.append(piece)
        room -= len(piece)
    if room < SAFE_RECORD_BYTES:
        yield b"".join(parts)


@dataclass
class _Unfinished:
    number: int
    offset: int
    is_wanted: bool
    chunks: int = 0
    size: int = 0
    data: bytearray = field(default_factory=bytearray)
    later: list[Stored] = field(default_factory=list)
    """The entries that build on this snapshot, and came before its end."""


class Assembler:
    """Puts chunks together again, and gives out the states in the order of their numbers."""

    def __init__(self) -> None:
        self._open: dict[str, _Unfinished] = {}

    def add(self, header: bytes | None, value: object, offset: int, known: int) -> list[Stored]:
        """The states that this chunk makes usable. Those up to number `known` come empty."""
        match = _LABEL.fullmatch(header or b"")
        if not match or not isinstance(value, bytes):
            raise StateError(f"the record at offset {offset} was not written by stream-nb")
        kind, (number, index, count) = match[1].decode(), map(int, match.groups()[1:])
        state = self._open.pop(kind, None)
        if state is None or (state.number, state.chunks) != (number, index):
            if index:
                raise StateError(f"a part of {kind} {number} is missing")
            state = _Unfinished(number, offset, number > known)
        if state.is_wanted:
            state.data.extend(value)
        state.chunks, state.size = state.chunks + (count > 0), state.size + len(value)
        if state.chunks < max(count, 1):
            self._open[kind] = state
            return []
        whole = Stored(kind, number, state.offset, state.size, state.data)
        if kind == "entry":
            return self._unless_early(whole)
        # A reader may have lost its state since it began to pass over this snapshot.
        return [whole, *state.later] if state.is_wanted or number <= known else []

    def _unless_early(self, entry: Stored) -> list[Stored]:
        snapshot = self._open.get("snapshot")
        if snapshot and entry.number <= snapshot.number:  # Its writer was stopped.
            del self._open["snapshot"]
        elif snapshot and snapshot.is_wanted:
            snapshot.later.append(entry)
            return []
        return [entry]
