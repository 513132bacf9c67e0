"""The decorators through which all compiled code goes."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, ClassVar, TypeVar, cast

import numba
from llvmlite import ir  # type: ignore[import-untyped]

from stream_nb.kernel_cache import KernelCache
from stream_nb.linking import Callee, CalleeCompiler, Kernel

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F, **options: bool) -> F:
    """Compile a function on first call, and keep the machine code on disk for later starts."""
    compiled = Kernel(function, **options)
    with suppress(OSError):  # There is no cache if the source cannot be read.
        compiled._cache = KernelCache(function)
    return cast(F, compiled)


def is_compiled(function: Any) -> bool:
    """Whether a kernel is loaded, or was on disk when this process first asked."""
    return bool(function.overloads) or _is_on_disk(function)


@cache
def _is_on_disk(function: Any) -> bool:
    return isinstance(function._cache, KernelCache) and function._cache.has_code()


def has_cache(function: Any) -> bool:
    """Whether a kernel can be kept on disk, and so be compiled by another process."""
    return isinstance(function._cache, KernelCache) and function._cache.is_writable


def nogil(function: F) -> F:
    """A kernel that lets other threads run Python meanwhile."""
    return kernel(function, nogil=True)


def inline(function: F) -> F:
    """Compile a small function into the kernels that call it."""
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))


def jitable(function: F) -> F:
    """Let kernels call a function that stays plain Python for all other callers."""
    options = {"error_model": "numpy", "no_cfunc_wrapper": True, "pipeline_class": CalleeCompiler}
    return cast(F, numba.extending.register_jitable(**options)(function))


def subroutine(function: F) -> F:
    """The same for a function that counts no references, and so cannot allocate arrays."""
    callee = Callee(function, _nrt=False)
    vars(function).update(callee=callee, _numba_type_=numba.types.Dispatcher(callee))
    return function


def no_refcount(function: F) -> F:
    """A kernel that counts no references to arrays, and so cannot allocate any.

    For one small example, counting those of a dozen arrays would take longer than the work.
    """
    return kernel(function, _nrt=False)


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


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def rarely(_: Any, condition: Any) -> Any:
    """Within a kernel, a condition whose branch is to be laid out away from the usual path."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flag = ir.IntType(1)
        hint = builder.module.declare_intrinsic(
            "llvm.expect", [flag], ir.FunctionType(flag, [flag] * 2)
        )
        return builder.call(hint, [arguments[0], flag(0)])

    return numba.boolean(numba.boolean), generate


class UncheckedKernel:
    """A `no_refcount` kernel that is compiled for the arguments of its first `call`.

    Later calls skip numba's check of their types, which costs more than scoring a small example.
    Every array must therefore be C-contiguous and writable, and always of one dtype and rank.
    It releases the GIL, so callers hold a lock on whatever it changes.
    """

    check_types: ClassVar[bool] = False
    """Set this before any kernel is called, and arguments of other types raise TypeError."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._kernel: Any = kernel(function, _nrt=False, nogil=True)
        self.call: Callable[..., Any] = self._first_call

    def _first_call(self, *arguments: Any) -> Any:
        self.call = self._kernel.compile(tuple(map(numba.typeof, arguments)))
        if self.check_types:
            self._kernel.disable_compile()
            self.call = self._kernel
        return self.call(*arguments)
