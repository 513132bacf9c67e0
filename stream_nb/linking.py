"""numba's compiler, arranged so that a kernel and all that it calls are optimised together, once.

Left alone, numba optimises each function and makes machine code of it, and does both again in each
of its callers. For calls that are nested ten deep, that takes most of the time of compiling.
"""

import copy
import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite.binding import Linkage  # type: ignore[import-untyped]
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher
from numba.core.typed_passes import NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes

_OWN_SYMBOLS = f"_ZN{len(__package__)}{__package__}"
_ONLY_FOR_ALLOCATING = NopythonRewrites, InlineClosureLikes
"""The passes for array expressions and comprehensions."""
_OBJECTS_PER_COLLECTION = 100_000


class _Library(JITCodeLibrary):  # type: ignore[misc]
    counts_references = True

    def _optimize_functions(self, module: Any) -> None:
        """References must be pruned before loops are vectorised. All else can wait."""
        if self.counts_references:
            super()._optimize_functions(module)


class _KernelLibrary(_Library):
    def _optimize_final_module(self) -> None:
        """Nothing else calls these copies, so LLVM may inline them and drop their arguments."""
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr and function.name.startswith(_OWN_SYMBOLS):
                function.linkage = Linkage.internal
        super()._optimize_final_module()


class _CalleeLibrary(_Library):
    """Code that is optimised and translated only as part of the kernel that links it."""

    _shared_module: Any

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """This function with all that it calls, each linked once."""
        if self._shared_module is None:
            reached = [self]
            for library in reached:
                if isinstance(library, _CalleeLibrary):
                    reached += dict.fromkeys(
                        it for it in library._linking_libraries if it not in reached
                    )
            # A function of numba's own is dropped unless its callers have been linked before it.
            module = self._final_module.clone()
            for library in sorted(reached[1:], key=lambda it: not isinstance(it, _CalleeLibrary)):
                is_ours = isinstance(library, _CalleeLibrary)
                part = library._final_module if is_ours else library._get_module_for_linking()
                module.link_in(part, preserve=True)
            for function in module.functions:
                if function.linkage == Linkage.external and not function.is_declaration:
                    function.linkage = Linkage.linkonce_odr
            self._shared_module = module
        return self._shared_module


@contextmanager
def _rare_collections() -> Iterator[None]:
    """The compiler makes millions of objects, and would spend a seventh of its time on garbage."""
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


class _Compiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        [pipeline] = super().define_pipelines()
        if not self.state.flags.nrt:
            pipeline.passes = [it for it in pipeline.passes if it[0] not in _ONLY_FOR_ALLOCATING]
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self._library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.counts_references = self.state.flags.nrt
        with _rare_collections():
            return super().compile_extra(function)

    def _library(self, codegen: Any, name: str) -> _Library:
        library = _KernelLibrary(codegen, name)
        library.enable_object_caching()
        return library


class CalleeCompiler(_Compiler):
    def _library(self, codegen: Any, name: str) -> _Library:
        codegen = copy.copy(codegen)
        codegen.set_env = lambda *_: None  # It would write to machine code, and there is none.
        return _CalleeLibrary(codegen, name)


OPTIONS = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class Callee(CPUDispatcher):  # type: ignore[misc]
    """A function as kernels call it."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        options = {**OPTIONS, **options, "no_cpython_wrapper": True}
        super().__init__(function, targetoptions=options, pipeline_class=CalleeCompiler)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """numba would compile the function anew for each constant that it is called with."""
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)


class Kernel(CPUDispatcher):  # type: ignore[misc]
    """A function as Python calls it. Other kernels call it as a `Callee`."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        super().__init__(function, targetoptions={**OPTIONS, **options}, pipeline_class=_Compiler)
        self._options = options
        self._callee: Callee | None = None

    @property
    def _numba_type_(self) -> Any:
        self._callee = self._callee or Callee(self.py_func, **self._options)
        return types.Dispatcher(self._callee)
