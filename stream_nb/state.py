"""The one format of journal entries, snapshots and exported models.

A state is a tree of dicts whose leaves are JSON values or numpy arrays. It is stored as

    magic (4 bytes) | format version (u16) | length of the JSON (u32) | JSON | arrays | XXH3-64

in little-endian order. The JSON holds the tree without its arrays, and each array's path, type
and shape. Nothing in it is executed on reading.
"""

import math
import struct
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np
import orjson
import xxhash

from stream_nb.errors import StateError

State: TypeAlias = dict[str, Any]
"""Arrays may be values of dicts, at any depth, but not items of lists.

As in JSON, tuples come back as lists, and floats that are not finite belong in arrays.
"""

VERSION = 1
_MAGIC = b"SNB\x00"
_HEAD = struct.Struct("<4sHI")
_CHECKSUM_BYTES = 8


def numbered(states: Iterable[State]) -> State:
    """A list of states in the form of a dict, since arrays cannot be stored inside lists."""
    return {str(number): state for number, state in enumerate(states)}


def encode(state: State) -> bytes:
    """Return the stored form of a state."""
    return b"".join(pieces(state))


def pieces(state: State) -> Iterator[bytes | memoryview]:
    """Yield the stored form piece by piece, without copying the arrays."""
    arrays: list[tuple[list[str], np.ndarray]] = []
    tree = _without_arrays(state, [], arrays)
    layout = [(path, _describe(array.dtype), array.shape) for path, array in arrays]
    text = orjson.dumps({"tree": tree, "arrays": layout}, option=orjson.OPT_SERIALIZE_NUMPY)
    head = _HEAD.pack(_MAGIC, VERSION, len(text)) + text
    checksum = xxhash.xxh3_64(head)
    yield head
    for _, array in arrays:
        piece = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
        checksum.update(piece)
        yield piece
    yield checksum.digest()


def decode(data: bytes | bytearray) -> State:
    """Read a stored state. Its arrays are read-only views of `data`: copy what you keep."""
    if len(data) < _HEAD.size + _CHECKSUM_BYTES or data[: len(_MAGIC)] != _MAGIC:
        raise StateError("the data is not in stream-nb's state format")
    _, version, length = _HEAD.unpack_from(data)
    if version > VERSION:
        raise StateError(
            f"the state has format version {version} and this release reads up to {VERSION}: "
            "upgrade stream-nb"
        )
    body = memoryview(data).toreadonly()[:-_CHECKSUM_BYTES]
    if xxhash.xxh3_64_digest(body) != data[-_CHECKSUM_BYTES:]:
        raise StateError("the state is damaged or cut short (its checksum does not match)")
    try:
        return _assemble(body[_HEAD.size :], length)
    except (ValueError, TypeError, LookupError, OverflowError) as error:
        raise StateError(f"the state is malformed ({error})") from error


def _without_arrays(state: State, path: list[str], found: list[Any]) -> State:
    tree = {}
    for name, value in state.items():
        if isinstance(value, np.ndarray):
            found.append(([*path, name], value))
        elif isinstance(value, dict):
            tree[name] = _without_arrays(value, [*path, name], found)
        else:
            tree[name] = value
    return tree


def _describe(dtype: np.dtype[Any]) -> Any:
    return dtype.descr if dtype.names else dtype.str


def _assemble(body: memoryview, position: int) -> State:
    head = orjson.loads(body[:position])
    state: State = head["tree"]
    for (*parents, name), kind, shape in head["arrays"]:
        dtype = np.dtype(kind if isinstance(kind, str) else [tuple(field) for field in kind])
        array = np.frombuffer(body, dtype, math.prod(shape), position).reshape(shape)
        position += array.nbytes
        node = state
        for parent in parents:
            node = node[parent]
        node[name] = array
    return state
