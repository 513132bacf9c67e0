"""The two decorators through which all compiled code goes."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile a function on first call, and keep the machine code on disk for later starts."""
    try:
        return cast(F, numba.njit(cache=True, error_model="numpy")(function))
    except RuntimeError:  # Neither the install nor the home folder is writable.
        return cast(F, numba.njit(error_model="numpy")(function))


def inline(function: F) -> F:
    """Compile a small function into the kernels that call it."""
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))
