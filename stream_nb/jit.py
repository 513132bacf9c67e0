"""The decorators through which all compiled code goes."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir  # type: ignore[import-untyped]
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

F = TypeVar("F", bound=Callable[..., Any])


@cache
def _stamps(folder: Path) -> list[tuple[float, int]]:
    found = (path.stat() for path in sorted(folder.glob("*.py")))
    return [(it.st_mtime, it.st_size) for it in found]


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's cache on disk, made safer and quicker to load from."""

    def __init__(self, function: Callable[..., Any]) -> None:
        """A kernel goes stale when any file beside it changes, for it may inline from those."""
        super().__init__(function)
        folders = Path(function.__code__.co_filename).parent, Path(__file__).parent
        self._cache_file._source_stamp = [_stamps(folder) for folder in folders]

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Machine code needs only the runtime. To ready the compiler is a third of a start-up."""
        rtsys.initialize(context)
        with suppress(OSError):
            return self._load_overload(signature, context)


def kernel(function: F) -> F:
    """Compile a function on first call, and keep the machine code on disk for later starts."""
    compiled: Any = numba.njit(error_model="numpy")(function)
    with suppress(RuntimeError):  # Neither the install nor the home folder is writable.
        compiled._cache = _Cache(function)
    return cast(F, compiled)


def inline(function: F) -> F:
    """Compile a small function into the kernels that call it."""
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))


def lean(function: F) -> F:
    """A kernel that counts no references to arrays, and so cannot allocate any.

    For one small example, counting those of a dozen arrays would take longer than the work.
    """
    compiled = kernel(function)
    compiled.targetoptions["_nrt"] = False  # type: ignore[attr-defined]
    return compiled


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Within a kernel, ask for `array[index]` to be brought to the cache. Any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address, flag = builder.gep(data, [arguments[1]]), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(hint, [address, flag(0), flag(3), flag(1)])  # A read of data, to be kept.

    return numba.void(array, numba.intp), generate


class Pinned:
    """A lean kernel whose `call` takes the types of its first arguments for those of all later.

    Nothing checks them again: every array must be C-contiguous, and always of one dtype and rank.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._kernel: Any = lean(function)
        self.call: Callable[..., Any] = self._first_call

    def _first_call(self, *arguments: Any) -> Any:
        self.call = self._kernel.compile(tuple(map(numba.typeof, arguments)))
        return self.call(*arguments)
