"""The code and docs of the first release, from this repository's history."""

import fcntl
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.servers.broker import CACHE

COMMIT = "fcfdaa2"


def checkout():
    """A folder with that commit's files. It is kept, so that its kernels compile only once."""
    folder = CACHE / f"release-{COMMIT}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "release-lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            command = ["git", "archive", COMMIT]
            archive = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True)
            if archive.returncode:
                pytest.skip(f"commit {COMMIT} is not in this clone's history")
            draft = tempfile.mkdtemp(dir=CACHE)
            subprocess.run(["tar", "-x", "-C", draft], input=archive.stdout, check=True)
            Path(draft).rename(folder)
    return folder


def command():
    """That release's `stream-nb`."""
    return ["env", f"PYTHONPATH={checkout()}", sys.executable, "-P", "-m", "stream_nb"]
