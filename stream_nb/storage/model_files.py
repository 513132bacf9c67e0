"""Models in files."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from stream_nb.errors import StateError, UserError
from stream_nb.storage import codec
from stream_nb.storage.state import State

_PRIVATE = 0o600
"""A model tells which words it has seen, and the mail model holds recent mail as hashes."""


def write(path: str | os.PathLike[str], stored: State) -> None:
    """Write a state to a file, a pipe or a device. A file is replaced once the new one is whole."""
    target = Path(path)
    try:
        with target.open("wb") if _is_stream(target) else _replacing(target.resolve()) as file:
            file.writelines(codec.pieces(stored))
    except TypeError as error:
        raise UserError(
            f"the model cannot be saved ({error}): name features by strings, integers or tuples"
        ) from error


def _is_stream(path: Path) -> bool:
    """Whether a path names a pipe, a device or an open descriptor, as /dev/stdout does."""
    if not path.exists():
        return False
    if not path.is_file() or path.parent.resolve() == Path("/dev/fd").resolve():
        return True
    return path.is_symlink() and _is_stream(path.parent / path.readlink())


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    draft = target.with_name(f"{target.name}.{os.getpid()}.{threading.get_native_id()}.part")
    try:
        draft.touch(_PRIVATE)
        with draft.open("wb") as file:
            yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def read(path: str | os.PathLike[str]) -> State:
    """Read a state that holds a model, and the settings of its features if they are known."""
    stored = codec.decode(Path(path).read_bytes())
    if "model" not in stored:
        raise StateError(f"{path} holds no model")
    if features := stored["model"].get("learned", {}).get("feature_settings"):
        stored.setdefault("features", features)
    return stored
