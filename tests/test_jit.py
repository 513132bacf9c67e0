"""Kernels on disk."""

import os
import subprocess
import sys

PROGRAM = """
import sys
import numpy as np
from stream_nb.jit import kernel

@kernel
def doubled(values):
    result = np.empty(len(values))
    for i in range(len(values)):
        result[i] = 2 * values[i]
    return result

print(doubled(np.ones(1))[0], "numba.np.linalg" in sys.modules)
"""


def test_a_second_start_runs_a_kernel_without_loading_the_compiler(tmp_path):
    (path := tmp_path / "program.py").write_text(PROGRAM)
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    runs = [subprocess.check_output([sys.executable, path], env=environment) for _ in range(2)]
    assert [run.split() for run in runs] == [[b"2.0", b"True"], [b"2.0", b"False"]]
