"""Kernels that are cheap to call, for when a call handles one small example.

Counting references to a dozen arrays, and finding their types, would take longer than the work.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir  # type: ignore[import-untyped]

from stream_nb.jit import F, kernel


def lean(function: F) -> F:
    """A kernel that counts no references to arrays, and so cannot allocate any."""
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
