"""Kernels that are cheap to call, for when a call handles one small example.

Counting references to a dozen arrays, and finding their types, would take longer than the work.
"""

from collections.abc import Callable
from typing import Any

import numba

from stream_nb.jit import F, kernel


def lean(function: F) -> F:
    """A kernel that counts no references to arrays, and so cannot allocate any."""
    compiled = kernel(function)
    getattr(compiled, "targetoptions", {})["_nrt"] = False
    return compiled


class Pinned:
    """A lean kernel whose `call` takes the types of its first arguments for those of all later.

    Nothing checks them again: every array must be C-contiguous, and always of one dtype and rank.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._kernel: Any = lean(function)
        self.call: Callable[..., Any] = function if self._kernel is function else self._first_call

    def _first_call(self, *arguments: Any) -> Any:
        self.call = self._kernel.compile(tuple(map(numba.typeof, arguments)))
        return self.call(*arguments)
