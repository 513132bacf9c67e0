"""Kernels on disk."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from stream_nb import jit, kernel_cache, linking
from stream_nb.models._kernels.log_space import normalise

PROGRAM = """
import sys
import numpy as np
from stream_nb.jit import kernel

@kernel
def doubled(values):
    result = np.empty(len(values))
    for i in range(len(values)):
        result[i] = 2 * values[i]
    return result.sum()

print(doubled(np.ones(1)), "numba.np.linalg" in sys.modules)
"""


def test_a_second_start_runs_a_kernel_without_loading_the_compiler(tmp_path):
    (path := tmp_path / "program.py").write_text(PROGRAM)
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    runs = [subprocess.check_output([sys.executable, path], env=environment) for _ in range(2)]
    assert [run.split() for run in runs] == [[b"2.0", b"True"], [b"2.0", b"False"]]


CALLER = """
from stream_nb.jit import kernel
{statement}

@kernel
def answer():
    return {call}()

print(answer(), "compiled" if answer.stats.cache_misses else "cached")
"""
CALLEE = """
from stream_nb.jit import inline
from stream_nb.constants import VALUE

@inline
def value():
    return VALUE
"""


def install(root, statement="from stream_nb.two.callee import value", call="value"):
    """A package in which a kernel inlines from another folder, and that from a third."""
    files = {
        "__init__.py": "",
        "jit.py": Path(jit.__file__).read_text(),
        "kernel_cache.py": Path(kernel_cache.__file__).read_text(),
        "linking.py": Path(linking.__file__).read_text(),
        "constants.py": "VALUE = 1\n",
        "one/__init__.py": "",
        "one/caller.py": CALLER.format(statement=statement, call=call),
        "one/unrelated.py": "",
        "two/__init__.py": "from .callee import value\n",
        "two/callee.py": CALLEE,
    }
    for name, text in files.items():
        (path := root / "stream_nb" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def start(root, prefix=(), **variables):
    environment = {**os.environ, "PYTHONPATH": str(root), "NUMBA_CACHE_DIR": "", **variables}
    command = [*prefix, sys.executable, "-B", "-m", "stream_nb.one.caller"]
    return subprocess.check_output(command, env=environment, cwd=root, text=True).strip()


def test_neither_modification_times_nor_unrelated_modules_make_a_kernel_stale(tmp_path):
    install(original := tmp_path / "original")
    assert start(original) == "1 compiled"
    copy = shutil.copytree(original, tmp_path / "copy")
    for path in copy.rglob("*"):
        os.utime(path, (1e9, 1e9))
    assert start(copy) == "1 cached"
    (copy / "stream_nb/one/unrelated.py").write_text("CHANGED = True\n")
    assert start(copy) == "1 cached"


def test_a_read_only_install_that_was_compiled_once_does_not_compile_again(tmp_path):
    install(root := tmp_path / "install")
    assert start(root) == "1 compiled"
    for path in root, *root.rglob("*"):
        path.chmod(0o555)
    # Root writes anywhere unless it gives up that capability.
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    assert start(root, unprivileged, XDG_CACHE_HOME=str(root / "unwritable")) == "1 cached"
    assert start(root, unprivileged, NUMBA_CACHE_DIR=str(tmp_path / "empty")) == "1 cached"
    assert not (root / "unwritable").exists()


@pytest.mark.parametrize(
    ("statement", "call"),
    [
        ("from stream_nb.two.callee import value", "value"),
        ("from stream_nb.two import (  # A comment (with brackets).\n callee,\n)", "callee.value"),
        ("import stream_nb.two.callee as callee", "callee.value"),
        ("from ..two import value", "value"),
    ],
)
def test_a_change_to_what_a_kernel_inlines_from_makes_it_stale(tmp_path, statement, call):
    install(tmp_path, statement, call)
    assert start(tmp_path) == "1 compiled"
    constants = tmp_path / "stream_nb/constants.py"
    before = constants.stat()
    constants.write_text("VALUE = 2\n")
    os.utime(constants, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert start(tmp_path) == "2 compiled"


def test_the_tests_run_with_the_types_of_unchecked_kernels_checked():
    normalise.call(np.zeros((2, 3)))
    read_only = np.zeros((2, 3))
    read_only.flags.writeable = False
    for misfit in np.zeros((2, 3), order="F"), np.zeros((2, 3), np.float32), read_only:
        with pytest.raises(TypeError, match="No matching definition"):
            normalise.call(misfit)
