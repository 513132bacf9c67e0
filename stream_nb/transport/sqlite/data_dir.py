"""The folder that `data_dir` names: its private files, and the lock of each model's learner."""

import errno
import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from stream_nb.errors import UserError

DATABASE = "stream-nb.sqlite"

_PRIVATE_FOLDER, _PRIVATE_FILE = 0o700, 0o600
_LOCK_SECONDS = 1
"""A learner waits so long for its lock, which `has_learner` also takes for a moment."""


@contextmanager
def private_file(folder: Path, name: str) -> Iterator[Path]:
    """Make the file and its folder if need be. Only one thread or process is in here at a time.

    SQLite gives its other files the mode and the owner of the database.
    """
    path = folder / name
    try:
        _make_private(folder)
        with _opened(folder) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            # An existing file is never opened, since closing it would drop SQLite's locks.
            with suppress(FileExistsError), _opened(path, os.O_CREAT | os.O_EXCL) as created:
                os.fchmod(created, _PRIVATE_FILE)
                if os.geteuid() == 0:  # A command under sudo must not lock the service out.
                    os.fchown(created, folder.stat().st_uid, folder.stat().st_gid)
            if path.lstat().st_uid == os.geteuid():
                path.chmod(_PRIVATE_FILE)
            yield path
    except OSError as error:
        raise unusable(folder, error) from None


def check_folder(folder: Path) -> None:
    """Raise what `private_file` would, but make nothing."""
    try:
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        if not nearest.is_dir():
            raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR))
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        if nearest == folder and folder.stat().st_mode & 0o777 != _PRIVATE_FOLDER:
            _require_ours(folder)
    except OSError as error:
        raise unusable(folder, error) from None


def unusable(folder: Path, error: OSError) -> UserError:
    return UserError(
        f"cannot use {folder} ({error.strerror}): set data_dir to a folder of your own on a disk "
        "with room, or run this as the folder's owner"
    )


@contextmanager
def learner_lock(folder: Path, name: str) -> Iterator[None]:
    """Refuse a second learner. The system frees the lock however the process ends."""
    with private_file(folder, f"{name}.lock") as path:
        deadline = time.monotonic() + _LOCK_SECONDS
    with _opened(path) as descriptor:
        while not _try_lock(descriptor, fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                raise UserError(
                    f"another process is already learning {name} in {folder}, and data_dir allows "
                    "only one: stop that `serve` or `run`, or move to Kafka for a standby"
                )
            time.sleep(0.05)
        yield


def has_learner(folder: Path, name: str) -> bool:
    with suppress(FileNotFoundError), _opened(folder / f"{name}.lock") as descriptor:
        return not _try_lock(descriptor, fcntl.LOCK_SH)
    return False


def _make_private(folder: Path) -> None:
    """A folder that serves something else, such as /tmp, is not ours to close."""
    folder.mkdir(_PRIVATE_FOLDER, parents=True, exist_ok=True)
    if folder.stat().st_mode & 0o777 != _PRIVATE_FOLDER:
        _require_ours(folder)
        folder.chmod(_PRIVATE_FOLDER)


def _require_ours(folder: Path) -> None:
    names = {path.name for path in folder.iterdir()}
    if DATABASE not in names and any(not name.startswith("stream-nb.") for name in names):
        raise UserError(
            f"{folder} holds other files and is open to other users: "
            f"set data_dir to a new folder, such as {folder / 'stream-nb'}"
        )


def _try_lock(descriptor: int, kind: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        return True
    return False


@contextmanager
def _opened(path: Path, flags: int = 0) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY | flags, _PRIVATE_FILE)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
